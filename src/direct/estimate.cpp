#include "direct/estimate.hpp"

#include <cmath>
#include <utility>

namespace graft::direct {

namespace {

// From the rows in each level of a connected part, and in the levels before it.
Estimate estimate_part(const std::vector<double>& rows_up_to) {
  const std::size_t levels = rows_up_to.size() - 1;
  const double rows = rows_up_to.back();
  const double width = rows / static_cast<double>(levels);
  // Twice as many levels hold four times the rows of a plane, and eight times those of a solid.
  const std::size_t early = greatest<std::size_t>(1, levels / 6);
  const bool is_solid = levels > 2 && rows_up_to[2 * early] > 5.5 * rows_up_to[early] && width * width > 2 * rows;
  const double dissected = is_solid ? 6 * rows * rows : 10 * rows * width + 3 * width * width * width;
  return {std::min({dissected, 2 * rows * width * width, 10 * rows * rows}), width};
}

}  // namespace

// Each level of a breadth-first search is a separator. Their widths tell a band from a plane, and that from a solid.
Estimate estimate_work(const HostCsr& matrix) {
  // A wider level leaves no doubt of a gain.
  constexpr Index kWideEnough = 10000;
  // A row that reaches this many others would be eliminated last, and would put them all into one level.
  const double dense = 10 * std::sqrt(matrix.rows);
  std::vector<char> is_seen(matrix.rows);
  Uncleared<Index> queue(matrix.rows);
  std::vector<double> rows_up_to;
  Estimate total;
  for (Index root = 0, next = 0, end = 0; root < matrix.rows; ++root) {
    const auto reach = [&](HostIndex row) {
      if (std::exchange(is_seen[row], 1) == 0) queue[end++] = static_cast<Index>(row);
    };
    if (is_seen[root] != 0) continue;
    rows_up_to.assign(1, 0);
    for (reach(root); next < end;) {
      if (end - next >= kWideEnough) return {std::pow(kWideEnough, 3) / 30, kWideEnough};
      rows_up_to.push_back(rows_up_to.back() + end - next);
      for (const Index level_end = end; next < level_end; ++next) {
        const HostIndex* column = matrix.column + matrix.row_start[queue[next]];
        if (matrix.length(queue[next]) <= dense) std::for_each(column, column + matrix.length(queue[next]), reach);
      }
    }
    const Estimate part = estimate_part(rows_up_to);
    total = {total.flops + part.flops, greatest(total.separator, part.separator)};
  }
  return total;
}

bool needs_matching(const HostCsr& matrix) {
  const auto has_entry = [&](HostIndex row, HostIndex column) {
    return std::binary_search(matrix.column + matrix.row_start[row], matrix.column + matrix.row_start[row + 1], column);
  };
  // A sample of the rows is enough.
  const Index stride = 1 + matrix.rows / 1999;
  Index stray = 0;
  for (std::int64_t next = 0; next < matrix.rows; next += stride) {
    const auto row = static_cast<HostIndex>(next);
    const HostIndex* first = matrix.column + matrix.row_start[row];
    const HostIndex* last = matrix.column + matrix.row_start[row + 1];
    if (first != last && std::none_of(first, last, [&](HostIndex column) { return has_entry(column, row); })) ++stray;
  }
  return std::int64_t{20} * stray * stride > matrix.rows;
}

}  // namespace graft::direct
