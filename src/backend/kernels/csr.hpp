// Compressed sparse rows, and the kernels on them.
#pragma once

#include "backend/scalar.hpp"

namespace graft {

struct CsrView {
  Index rows = 0;
  Index columns = 0;
  Index nonzeros = 0;
  const Index* row_start = nullptr;
  const Index* column = nullptr;
  const Scalar* value = nullptr;
};

// CSR cut into tiles of consecutive rows with about equal work, whatever the rows' lengths.
struct TiledView {
  // A row counts as kRowWeight nonzeros, so a tile has at most kRows rows.
  static constexpr Index kRows = 256;
  static constexpr Index kRowWeight = 7;
  static constexpr Index kWeight = kRows * kRowWeight;

  CsrView csr;
  Index tiles = 0;
  const Index* first_row = nullptr;  // tiles + 1 entries
  const Index* target = nullptr;  // where each row's result goes; null for its own place. Only with an empty program.
};

GRAFT_BODY Scalar csr_row_sum(const CsrView& matrix, Index row, const Scalar* x) {
  Scalar sum = 0;
  for (Index e = matrix.row_start[row]; e < matrix.row_start[row + 1]; ++e)
    sum += matrix.value[e] * x[matrix.column[e]];
  return sum;
}

struct CutTiles {
  CsrView csr;
  Index* first_row;

  GRAFT_BODY void operator()(Index tile) const {
    const std::int64_t weight = std::int64_t{tile} * TiledView::kWeight;
    Index low = 0;
    Index high = csr.rows;
    while (low < high) {
      const Index middle = low + (high - low) / 2;
      if (csr.row_start[middle] + std::int64_t{middle} * TiledView::kRowWeight < weight) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    first_row[tile] = low;
  }
};

struct CsrDiagonal {
  CsrView csr;
  Scalar* diagonal;

  GRAFT_BODY void operator()(Index row) const {
    Index low = csr.row_start[row];
    const Index end = csr.row_start[row + 1];
    for (Index high = end; low < high;) {
      const Index middle = low + (high - low) / 2;
      if (csr.column[middle] < row) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    diagonal[row] = low < end && csr.column[low] == row ? csr.value[low] : Scalar(0);
  }
};

}  // namespace graft
