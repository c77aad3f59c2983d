#include "direct/estimate.hpp"

#include <cmath>
#include <utility>

#include "direct/pattern.hpp"

namespace graft::direct {

namespace {

// From the rows in each level of a connected part, and in the levels before it.
void add_part(const std::vector<double>& rows_up_to, Estimate& total) {
  const std::size_t levels = rows_up_to.size() - 1;
  const double rows = rows_up_to.back();
  const double width = rows / static_cast<double>(levels);
  // Twice as many levels hold four times the rows of a plane, and eight times those of a solid.
  const std::size_t early = greatest<std::size_t>(1, levels / 6);
  const bool is_solid = levels > 2 && rows_up_to[2 * early] > 5.5 * rows_up_to[early] && width * width > 2 * rows;
  const double dissected = is_solid ? 6 * rows * rows : 10 * rows * width + 3 * width * width * width;
  total.flops += std::min({dissected, 2 * rows * width * width, 10 * rows * rows});
  total.separator = greatest(total.separator, width);
}

// Gives the share of the rows that pass a test, from a sample of them.
template <class Test>
double share_of_rows(const HostCsr& matrix, Test test) {
  // The sample follows no period of the rows.
  constexpr Index kSample = 2000;
  const Index count = least(kSample, matrix.rows);
  Index passed = 0;
  for (Index k = 0; k < count; ++k)
    passed += test(count == matrix.rows ? k : static_cast<Index>(scrambled(k) % matrix.rows)) ? 1 : 0;
  return passed / greatest(1.0, 1.0 * count);
}

}  // namespace

double unknowns_a_point(const HostCsr& matrix) {
  const auto begins_point = [&](Index row) {
    const auto columns = [&](Index of) { return matrix.column + matrix.row_start[of]; };
    return row == 0 || !std::equal(columns(row - 1), columns(row), columns(row), columns(row + 1));
  };
  constexpr double kMost = 16;
  return 1 / greatest(1 / kMost, share_of_rows(matrix, begins_point));
}

// Each level of a breadth-first search is a separator. Their widths tell a band from a plane, and that from a solid.
Estimate estimate_work(const HostCsr& matrix) {
  // A wider level leaves no doubt of a gain.
  constexpr Index kWideEnough = 10000;
  // A row that reaches this many others would be eliminated last, and would put them all into one level.
  const double dense = 10 * std::sqrt(matrix.rows);
  std::vector<char> is_seen(matrix.rows);
  Uncleared<Index> queue(matrix.rows);
  std::vector<double> rows_up_to;
  Estimate total{1.0 * matrix.rows, 1.0 * matrix.nonzeros()};
  total.unknowns_a_point = unknowns_a_point(matrix);
  for (Index root = 0, next = 0, end = 0; root < matrix.rows; ++root) {
    const auto reach = [&](HostIndex row) {
      if (std::exchange(is_seen[row], 1) == 0) queue[end++] = static_cast<Index>(row);
    };
    if (is_seen[root] != 0) continue;
    rows_up_to.assign(1, 0);
    for (reach(root); next < end;) {
      if (end - next >= kWideEnough)
        return {total.rows, total.nonzeros, std::pow(kWideEnough, 3) / 30, kWideEnough, total.unknowns_a_point};
      rows_up_to.push_back(rows_up_to.back() + end - next);
      for (const Index level_end = end; next < level_end; ++next) {
        const HostIndex* column = matrix.column + matrix.row_start[queue[next]];
        if (matrix.length(queue[next]) <= dense) std::for_each(column, column + matrix.length(queue[next]), reach);
      }
    }
    add_part(rows_up_to, total);
  }
  // The work grows with the third power of the unknowns at a point, and the formulas have only the second.
  total.flops = least(total.flops * total.unknowns_a_point, std::pow(matrix.rows, 3) / 3);
  return total;
}

bool needs_matching(const HostCsr& matrix) {
  const auto has_entry = [&](HostIndex row, HostIndex column) {
    return std::binary_search(matrix.column + matrix.row_start[row], matrix.column + matrix.row_start[row + 1], column);
  };
  const auto is_stray = [&](Index row) {
    const HostIndex* first = matrix.column + matrix.row_start[row];
    const HostIndex* last = matrix.column + matrix.row_start[row + 1];
    return first != last && std::none_of(first, last, [&](HostIndex column) { return has_entry(column, row); });
  };
  return share_of_rows(matrix, is_stray) > 0.05;
}

}  // namespace graft::direct
