// Kernels that multiply a sparse matrix by another matrix. No result depends on the order in which threads run.
#pragma once

#include "backend/kernels/csr.hpp"

namespace graft {

// For each row of a product: the size of a hash table that its columns cannot fill, or else a slot for every column.
struct SizeTables {
  CsrView left, right;
  Index* slots;

  GRAFT_BODY void operator()(Index row) const {
    std::int64_t terms = 0;
    for (Index e = left.row_start[row]; e < left.row_start[row + 1]; ++e) {
      terms += right.row_start[left.column[e] + 1] - right.row_start[left.column[e]];
    }
    slots[row] = static_cast<Index>(least<std::int64_t>(terms + ceil_div<std::int64_t>(terms, 2), right.columns));
  }
};

// Consecutive rows, whose tables fit the workspace together.
struct RowBatch {
  Index first_row, end_row;
  Index first_entry;  // of the left factor
};

// For each entry of the left factor in a batch: enters the columns that it reaches in its row's table, and counts those
// that are new there. With `found`, the counts start at the rows' starts, and the columns are listed in no set order.
struct CollectColumns {
  static constexpr Index kEmpty = -1;

  CsrView left, right;
  RowBatch batch;
  const Index* table_end;  // within the row's batch
  Index* tables;
  Index* count;
  Index* found = nullptr;

  GRAFT_BODY void operator()(Index i) const {
    const Index entry = batch.first_entry + i;
    const Index row = row_of_entry(left.row_start, batch.first_row, batch.end_row, entry);
    const Index start = row == batch.first_row ? 0 : table_end[row - 1];
    const Index slots = table_end[row] - start;
    const Index middle = left.column[entry];
    for (Index e = right.row_start[middle]; e < right.row_start[middle + 1]; ++e) {
      if (!enter(tables + start, slots, right.column[e])) continue;
      const Index place = atomic_add(count + row, 1);
      if (found != nullptr) found[place] = right.column[e];
    }
  }

  GRAFT_BODY bool enter(Index* table, Index slots, Index column) const {
    const std::uint64_t hash = mix_hash(0, static_cast<std::uint64_t>(column)) >> 32U;
    Index at = slots == right.columns ? column : static_cast<Index>(hash * static_cast<std::uint64_t>(slots) >> 32U);
    for (;; at = at + 1 == slots ? 0 : at + 1) {
      // A slot is written once, so a stale look is at worst empty, and the claim then tells.
      Index holder = atomic_load(table + at);
      if (holder == kEmpty) holder = atomic_replace_if(table + at, kEmpty, column);
      if (holder == kEmpty || holder == column) return holder == kEmpty;
    }
  }
};

// For each entry of the product. It gathers its own terms, so there are no atomics and no workspace.
struct SumProductTerms {
  CsrView left, right, product;
  Scalar* value;

  GRAFT_BODY void operator()(Index entry) const {
    const Index row = row_of_entry(product.row_start, 0, product.rows, entry);
    const Index column = product.column[entry];
    Scalar sum = 0;
    for (Index e = left.row_start[row]; e < left.row_start[row + 1]; ++e) {
      const Index end = right.row_start[left.column[e] + 1];
      const Index at = first_at_least(right.column, right.row_start[left.column[e]], end, column);
      if (at < end && right.column[at] == column) sum += left.value[e] * right.value[at];
    }
    value[entry] = sum;
  }
};

// For each row of Y = A*X. X and Y are stored by columns, with no gaps.
struct MultiplyDense {
  static constexpr int kAtOnce = 4;

  CsrView matrix;
  Index width;
  const Scalar* x;
  Scalar* y;

  GRAFT_BODY void operator()(Index row) const {
    for (std::int64_t first = 0; first < width; first += kAtOnce) {
      Scalar sum[kAtOnce] = {0, 0, 0, 0};
      for (Index e = matrix.row_start[row]; e < matrix.row_start[row + 1]; ++e) {
        const Scalar value = matrix.value[e];
        const Scalar* from = x + first * matrix.columns + matrix.column[e];
        GRAFT_UNROLL
        for (int c = 0; c < kAtOnce; ++c) {
          if (first + c < width) sum[c] += value * from[std::int64_t{c} * matrix.columns];
        }
      }
      GRAFT_UNROLL
      for (int c = 0; c < kAtOnce; ++c) {
        if (first + c < width) y[(first + c) * matrix.rows + row] = sum[c];
      }
    }
  }
};

}  // namespace graft
