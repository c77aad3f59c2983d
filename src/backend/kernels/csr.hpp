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

// The first place in [low, high) of an ascending list that holds `value` or more.
GRAFT_BODY Index first_at_least(const Index* list, Index low, Index high, Index value) {
  while (low < high) {
    const Index middle = low + (high - low) / 2;
    if (list[middle] < value) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// Of the rows in [low, high), the one that holds this entry.
GRAFT_BODY Index row_of_entry(const Index* row_start, Index low, Index high, Index entry) {
  return first_at_least(row_start, low, high, entry + 1) - 1;
}

// Zero where the pattern has no entry.
GRAFT_BODY Scalar value_at(const CsrView& matrix, Index row, Index column) {
  const Index end = matrix.row_start[row + 1];
  const Index place = first_at_least(matrix.column, matrix.row_start[row], end, column);
  return place < end && matrix.column[place] == column ? matrix.value[place] : Scalar(0);
}

// Whether a row consists of whole, aligned blocks, and has the columns of the first row of its own.
template <class AnyIndex>
GRAFT_BODY bool is_row_of_blocks(const AnyIndex* row_start, const AnyIndex* column, Index row, Index size) {
  const AnyIndex* model = row_start + row / size * size;
  const AnyIndex length = model[1] - model[0];
  if (row_start[row + 1] - row_start[row] != length || length % size != 0) return false;
  bool same = true;
  for (AnyIndex k = 0; k < length; k += size) {
    const AnyIndex first = column[model[0] + k];
    const AnyIndex* own = column + row_start[row] + k;
    same = same && own[0] == first && own[size - 1] == first + size - 1 && (row % size != 0 || first % size == 0);
  }
  return same;
}

// A reducer.
struct LongestRow {
  using Value = Index;

  const Index* row_start;

  GRAFT_BODY static Value identity() { return 0; }
  GRAFT_BODY static Value join(Value a, Value b) { return greatest(a, b); }
  GRAFT_BODY Value operator()(Index row) const { return row_start[row + 1] - row_start[row]; }
};

// For each row and one more: where it starts, given the ascending rows of all entries.
struct FindRowStarts {
  const Index* row;
  Index nonzeros;
  Index* row_start;

  GRAFT_BODY void operator()(Index r) const { row_start[r] = first_at_least(row, 0, nonzeros, r); }
};

// For each of some entries: its row.
struct FindRows {
  CsrView csr;
  const Index* entry;
  Index* row;

  GRAFT_BODY void operator()(Index i) const { row[i] = row_of_entry(csr.row_start, 0, csr.rows, entry[i]); }
};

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

  GRAFT_BODY void operator()(Index row) const { diagonal[row] = value_at(csr, row, row); }
};

}  // namespace graft
