#include "direct/pattern.hpp"

#include <numeric>

#include "backend/error.hpp"

namespace graft::direct {
namespace {

// An entry and its mirror image cancel in the sum. This is wrong once in 2^64 times.
bool has_symmetric_pattern(const HostCsr& matrix, HostTasks& tasks) {
  std::atomic<std::uint64_t> total = 0;
  tasks.for_ranges(matrix.rows, kRowsOfTask, [&](Index first, Index end) {
    std::uint64_t sum = 0;
    for (HostIndex row = first; row < end; ++row) {
      for (HostIndex e = matrix.row_start[row]; e < matrix.row_start[row + 1]; ++e) {
        const HostIndex column = matrix.column[e];
        const std::uint64_t hash =
            scrambled(static_cast<std::uint64_t>(least(row, column)) << 32U | greatest(row, column));
        sum += row < column ? hash : row > column ? -hash : 0;
      }
    }
    total += sum;
  });
  return total == 0;
}

// Calls visit(column, source) for each entry of a row of the symmetric pattern.
template <class Visit>
void merge_row(const HostCsr& matrix, const HostTranspose& transpose, Index row, Visit visit) {
  HostIndex own = matrix.row_start[row];
  HostIndex mirrored = transpose.row_start[row];
  const HostIndex own_end = matrix.row_start[row + 1];
  const HostIndex mirrored_end = transpose.row_start[row + 1];
  while (own < own_end || mirrored < mirrored_end) {
    const HostIndex own_column = own < own_end ? matrix.column[own] : kMaxIndex;
    const HostIndex mirrored_column = mirrored < mirrored_end ? transpose.column[mirrored] : kMaxIndex;
    const auto column = static_cast<Index>(least(own_column, mirrored_column));
    if (mirrored_column == column) ++mirrored;
    visit(column, own_column == column ? static_cast<Index>(own++) : SymmetricPattern::kAbsent);
  }
}

void copy_pattern(const HostCsr& matrix, HostTasks& tasks, SymmetricPattern& pattern) {
  pattern.row_start.assign(matrix.row_start, matrix.row_start + matrix.rows + 1);
  pattern.column.resize(matrix.nonzeros());
  for_rows(tasks, matrix.rows, [&](Index row) {
    const Index start = pattern.row_start[row];
    std::copy_n(matrix.column + start, matrix.length(row), pattern.column.data() + start);
  });
}

void add_transpose(const HostCsr& matrix, const HostTranspose& transpose, HostTasks& tasks, SymmetricPattern& pattern) {
  Uncleared<Index>& start = pattern.row_start;
  start.assign(matrix.rows + 1, 0);
  for_rows(tasks, matrix.rows,
           [&](Index row) { merge_row(matrix, transpose, row, [&](Index, Index) { ++start[row + 1]; }); });
  if (std::accumulate(start.begin(), start.end(), std::int64_t{0}) > kMaxIndex - kRowsOfTask)
    throw Error(Cause::too_large, "the matrix and its transpose together have more than 2^31 nonzeros");
  std::partial_sum(start.begin(), start.end(), start.begin());
  pattern.column.resize(pattern.nonzeros());
  pattern.source.resize(pattern.nonzeros());
  for_rows(tasks, matrix.rows, [&](Index row) {
    Index entry = start[row];
    merge_row(matrix, transpose, row, [&](Index column, Index source) {
      pattern.column[entry] = column;
      pattern.source[entry++] = source;
    });
  });
}

}  // namespace

SymmetricPattern::SymmetricPattern(const HostCsr& matrix, int threads) {
  HostTasks::run(threads, [&](HostTasks& tasks) {
    if (has_symmetric_pattern(matrix, tasks)) copy_pattern(matrix, tasks, *this);
  });
  if (!row_start.empty()) return;
  const HostTranspose transpose(matrix);
  HostTasks::run(threads, [&](HostTasks& tasks) { add_transpose(matrix, transpose, tasks, *this); });
}

}  // namespace graft::direct
