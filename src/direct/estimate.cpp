#include "direct/estimate.hpp"

#include <cmath>
#include <utility>

namespace graft::direct {

// Each level of a breadth-first search is a separator. Their widths tell a band from a plane, and that from a solid.
Estimate estimate_work(const HostCsr& matrix) {
  // A wider level leaves no doubt of a gain.
  constexpr double kWideEnough = 4000;
  // A row that reaches this many others would be eliminated last, and would put them all into one level.
  const double dense = 10 * std::sqrt(matrix.rows);
  std::vector<char> is_seen(matrix.rows);
  Uncleared<Index> queue(matrix.rows);
  double as_band = 0;
  double as_plane = 0;
  double widest = 0;
  for (Index root = 0, next = 0, end = 0; root < matrix.rows && widest < kWideEnough; ++root) {
    const auto reach = [&](HostIndex row) {
      if (std::exchange(is_seen[row], 1) == 0) queue[end++] = static_cast<Index>(row);
    };
    for (reach(root); next < end && widest < kWideEnough;) {
      const double width = end - next;
      as_band += width * width * width;
      as_plane += 15 * width * width;
      widest = greatest(widest, width);
      for (const Index level_end = end; next < level_end; ++next) {
        const HostIndex* column = matrix.column + matrix.row_start[queue[next]];
        if (matrix.length(queue[next]) <= dense) std::for_each(column, column + matrix.length(queue[next]), reach);
      }
    }
  }
  return {least(as_band, as_plane + widest * widest * widest), widest};
}

}  // namespace graft::direct
