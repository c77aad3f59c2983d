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

  // Only a tile's last row can reach past its first kChunk nonzeros. If it reaches far, the rest of it is cut into
  // pieces of that length, which a GPU sums side by side beforehand.
  static constexpr Index kChunk = 1792;
  static constexpr Index kUncutChunks = 3;

  CsrView csr;
  Index tiles = 0;
  const Index* first_row = nullptr;  // tiles + 1 entries
  const Index* target = nullptr;  // where each row's result goes; null for its own place. Only with an empty program.
  Index pieces = 0;
  const Index* first_piece = nullptr;  // tiles + 1 entries
  const Index* tile_of_piece = nullptr;
  Scalar* piece_sum = nullptr;

  GRAFT_BODY Index first_nonzero(Index tile) const { return csr.row_start[first_row[tile]]; }
  GRAFT_BODY static Index pieces_of(Index nonzeros) {
    return nonzeros > kUncutChunks * kChunk ? ceil_div(nonzeros, kChunk) - 1 : 0;
  }
};

GRAFT_BODY Scalar csr_row_sum(const CsrView& matrix, Index row, const Scalar* x) {
  Scalar sum = 0;
  for (Index e = matrix.row_start[row]; e < matrix.row_start[row + 1]; ++e)
    sum += matrix.value[e] * x[matrix.column[e]];
  return sum;
}

// The first place from `low` up to `end` whose column is not before `wanted`.
GRAFT_BODY Index place_among(const Index* column, Index low, Index end, Index wanted) {
  for (Index high = end; low < high;) {
    const Index middle = low + (high - low) / 2;
    if (column[middle] < wanted) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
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

struct CountPieces {
  TiledView matrix;
  Index* pieces;

  GRAFT_BODY void operator()(Index tile) const {
    pieces[tile] = TiledView::pieces_of(matrix.first_nonzero(tile + 1) - matrix.first_nonzero(tile));
  }
};

struct ListPieces {
  const Index* first_piece;
  Index* tile_of_piece;

  GRAFT_BODY void operator()(Index tile) const {
    for (Index piece = first_piece[tile]; piece < first_piece[tile + 1]; ++piece) tile_of_piece[piece] = tile;
  }
};

struct CsrDiagonal {
  CsrView csr;
  Scalar* diagonal;

  GRAFT_BODY void operator()(Index row) const {
    const Index end = csr.row_start[row + 1];
    const Index low = place_among(csr.column, csr.row_start[row], end, row);
    diagonal[row] = low < end && csr.column[low] == row ? csr.value[low] : Scalar(0);
  }
};

}  // namespace graft
