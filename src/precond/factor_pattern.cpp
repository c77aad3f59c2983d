#include "precond/factor_pattern.hpp"

#include <utility>

#include "backend/error.hpp"
#include "sparse/blocks.hpp"

namespace graft {
namespace {

void require_room(std::size_t entries) {
  if (entries < static_cast<std::size_t>(kMaxIndex)) return;
  throw Error(Cause::unsupported, "the factors have more than " + std::to_string(kMaxIndex - 1) +
                                      " nonzeros on one rank; use more ranks or less fill");
}

// The matrix's entries that count, in the factors' numbering.
HostPattern reordered(const HostCsr& matrix, const FactorPlan& plan) {
  const bool natural = plan.rows.empty();
  std::vector<Index> renumbered(plan.columns.size());
  for (std::size_t j = 0; j < renumbered.size(); ++j) renumbered[plan.columns[j]] = static_cast<Index>(j);
  HostPattern result;
  result.column.reserve(static_cast<std::size_t>(matrix.nonzeros()));
  for (Index i = 0; i < matrix.rows; ++i) {
    const Index row = natural ? i : plan.rows[i];
    for (HostIndex e = matrix.row_start[row]; e < matrix.row_start[row + 1]; ++e) {
      const Index j = natural ? static_cast<Index>(matrix.column[e]) : renumbered[matrix.column[e]];
      if (!plan.symmetric || j >= i) result.column.push_back(j);
    }
    if (!natural) std::sort(result.column.begin() + result.row_start.back(), result.column.end());
    result.end_row();
  }
  return result;
}

HostPattern mirrored(const HostPattern& upper) {
  const HostCsr source = upper.view();
  require_room(2 * upper.column.size() - static_cast<std::size_t>(source.rows));
  const HostTranspose lower(source);
  HostPattern result;
  result.column.reserve(2 * upper.column.size());
  for (Index i = 0; i < source.rows; ++i) {
    for (HostIndex e = lower.row_start[i]; e < lower.row_start[i + 1] && lower.column[e] < i; ++e) {
      result.column.push_back(lower.column[e]);
    }
    result.column.insert(result.column.end(), source.column + source.row_start[i],
                         source.column + source.row_start[i + 1]);
    result.end_row();
  }
  return result;
}

// An entry made by eliminating with one of level a from a row's entry of level b has the level a + b + 1.
HostPattern with_fill(const HostCsr& matrix, Index most) {
  const Index rows = matrix.rows;
  HostPattern result;
  std::vector<Index> entry_level;
  std::vector<HostIndex> upper_start(static_cast<std::size_t>(rows));
  // The row at hand is a sorted, circular list of columns through `rows`.
  std::vector<Index> next(static_cast<std::size_t>(rows) + 1);
  std::vector<Index> level(static_cast<std::size_t>(rows));
  const auto eliminate_with = [&](Index k) {
    Index before = k;
    for (HostIndex e = upper_start[k]; e < result.row_start[k + 1]; ++e) {
      if (entry_level[e] >= most - level[k]) continue;
      const auto j = static_cast<Index>(result.column[e]);
      const Index made = level[k] + entry_level[e] + 1;
      while (next[before] < j) before = next[before];
      if (next[before] == j) {
        level[j] = least(level[j], made);
      } else {
        next[j] = std::exchange(next[before], j);
        level[j] = made;
      }
    }
  };
  for (Index i = 0; i < rows; ++i) {
    Index last = rows;
    for (HostIndex e = matrix.row_start[i]; e < matrix.row_start[i + 1]; ++e) {
      last = next[last] = static_cast<Index>(matrix.column[e]);
      level[last] = 0;
    }
    next[last] = rows;
    for (Index k = next[rows]; k < i; k = next[k]) eliminate_with(k);
    upper_start[i] = result.row_start.back();
    for (Index j = next[rows]; j < rows; j = next[j]) {
      result.column.push_back(j);
      entry_level.push_back(level[j]);
      if (j <= i) ++upper_start[i];
    }
    require_room(result.column.size());
    result.end_row();
  }
  return result;
}

HostPattern pattern_by_rows(const HostCsr& matrix, const FactorPlan& plan) {
  HostPattern pattern = reordered(matrix, plan);
  if (plan.symmetric) pattern = mirrored(pattern);
  if (plan.fill_levels > 0) pattern = with_fill(pattern.view(), plan.fill_levels);
  return pattern;
}

// False unless the order keeps each node's rows together.
bool compress(std::vector<Index>& order, Index size) {
  std::vector<Index> nodes;
  for (std::size_t i = 0; i < order.size(); i += size) nodes.push_back(order[i] / size);
  return expanded(nodes, size) == std::exchange(order, nodes);
}

}  // namespace

// The entries of a block have one level of fill, so the pattern of the nodes tells all.
HostPattern factor_pattern(const HostCsr& matrix, const FactorPlan& plan) {
  const Index size = whole_block_size(matrix);
  if (size == 1) return pattern_by_rows(matrix, plan);
  FactorPlan by_nodes = plan;
  if (!compress(by_nodes.rows, size) || !compress(by_nodes.columns, size)) return pattern_by_rows(matrix, plan);
  const HostPattern nodes = pattern_by_rows(pattern_of_nodes(matrix, size).view(), by_nodes);
  require_room(nodes.column.size() * size * size);
  return pattern_of_rows(nodes.view(), size);
}

}  // namespace graft
