#include "sparse/host_csr.hpp"

#include <numeric>

namespace graft {

std::uint64_t HostCsr::pattern_hash() const {
  const std::uint64_t shape =
      mix_hash(static_cast<std::uint64_t>(columns), hash_bytes(row_start, sizeof(HostIndex) * (rows + 1)));
  return mix_hash(shape, hash_bytes(column, sizeof(HostIndex) * nonzeros()));
}

void append_dense_blocks(OwnedCsr& matrix, const std::vector<HostIndex>& sizes, const Scalar* values) {
  for (const HostIndex size : sizes) {
    const auto first = static_cast<HostIndex>(matrix.row_start.size()) - 1;
    for (HostIndex i = 0; i < size; ++i) {
      for (HostIndex j = 0; j < size; ++j) {
        matrix.column.push_back(first + j);
        matrix.value.push_back(values[j * size + i]);
      }
      matrix.end_row();
    }
    values += static_cast<std::ptrdiff_t>(size) * size;
  }
}

HostTranspose::HostTranspose(const HostCsr& source)
    : row_start(static_cast<std::size_t>(source.columns) + 1),
      column(static_cast<std::size_t>(source.nonzeros())),
      origin(column.size()) {
  // Each thread reads all the entries, and takes those in its own range of columns.
  const int shares = shares_for(source.nonzeros());
  const auto for_entries_backwards = [&](auto take) {
    for_each_share(shares, [&](int share) {
      const std::int64_t first = std::int64_t{source.columns} * share / shares;
      const std::int64_t end = std::int64_t{source.columns} * (share + 1) / shares;
      for (Index row = source.rows - 1; row >= 0; --row) {
        for (HostIndex e = source.row_start[row + 1] - 1, stop = source.row_start[row]; e >= stop; --e) {
          if (first <= source.column[e] && source.column[e] < end) take(row, static_cast<Index>(e));
        }
      }
    });
  };
  for_entries_backwards([&](Index /*row*/, Index e) { ++row_start[source.column[e]]; });
  std::partial_sum(row_start.begin(), row_start.end(), row_start.begin());
  // Filling from the back moves each end down to its start.
  for_entries_backwards([&](Index row, Index e) {
    const HostIndex to = --row_start[source.column[e]];
    column[to] = row;
    origin[to] = e;
  });
}

}  // namespace graft
