// CSR arrays on the host.
#pragma once

#include <algorithm>
#include <vector>

#include "backend/scalar.hpp"
#include "device/hash.hpp"
#include "device/host_threads.hpp"

namespace graft {

struct HostCsr {
  Index rows = 0;
  Index columns = 0;
  Index block_size = 1;  // as declared
  const HostIndex* row_start = nullptr;
  const HostIndex* column = nullptr;
  const Scalar* value = nullptr;
  Index column_block_size = 1;

  Index nonzeros() const { return static_cast<Index>(row_start[rows]); }
  Index length(Index row) const { return static_cast<Index>(row_start[row + 1] - row_start[row]); }

  // Tells two patterns apart, short of one chance in 2^64.
  std::uint64_t pattern_hash() const;
};

// Calls work(row) for each row, on the host's threads. It does not throw.
template <class Work>
void share_rows(const HostCsr& matrix, Work work) {
  const int shares = shares_for(matrix.nonzeros());
  for_each_share(shares, [&](int share) {
    const auto end = static_cast<Index>(std::int64_t{matrix.rows} * (share + 1) / shares);
    for (auto row = static_cast<Index>(std::int64_t{matrix.rows} * share / shares); row < end; ++row) work(row);
  });
}

// The pattern of a square matrix, in arrays of its own.
struct HostPattern {
  std::vector<HostIndex> row_start{0};
  Uncleared<HostIndex> column;

  void end_row() { row_start.push_back(static_cast<HostIndex>(column.size())); }
  HostCsr view(const Scalar* value = nullptr) const {
    const auto rows = static_cast<Index>(row_start.size()) - 1;
    return {rows, rows, 1, row_start.data(), column.data(), value};
  }
};

// The same with values.
struct OwnedCsr : HostPattern {
  std::vector<Scalar> value;

  HostCsr view() const { return HostPattern::view(value.data()); }
};

// Adds square blocks along the diagonal. Their values come block after block, each by columns.
void append_dense_blocks(OwnedCsr& matrix, const std::vector<HostIndex>& sizes, const Scalar* values);

// A transpose, made on the host. `origin` says where each value came from.
struct HostTranspose {
  explicit HostTranspose(const HostCsr& source);

  std::vector<HostIndex> row_start;
  Uncleared<HostIndex> column;
  Uncleared<Index> origin;
};

}  // namespace graft
