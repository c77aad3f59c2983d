// The one kernel of a multigrid cycle: it smooths, takes residuals, restricts and interpolates. Vectors and sums have
// full precision whatever the matrix has, so the cycle is a linear operator, as GMRES needs.
#pragma once

#include "backend/kernels/amg_level.hpp"

namespace graft {

// With t = b + sign * A x: residual = t, and y = base + omega * weight * t. Any array may be null.
struct RowUpdate {
  const Scalar* x = nullptr;
  Real sign = 1;
  const Scalar* b = nullptr;
  Scalar* residual = nullptr;
  Scalar* y = nullptr;
  const Scalar* base = nullptr;
  Real omega = 1;
  const Scalar* weight = nullptr;
};

template <class Value>
struct LevelEntries {
  static constexpr int kInFlight = 4;

  const Index* column;
  const Value* value;

  // This lane's part of the sum.
  template <class Team>
  GRAFT_BODY Scalar times(const Scalar* x, Index begin, Index end, const Team& team) const {
    Scalar sum = 0;
    for (Index first = begin + team.lane(); first < end; first += kInFlight * team.lanes()) {
      Index at[kInFlight];
      Value factor[kInFlight];
      GRAFT_UNROLL
      for (int k = 0; k < kInFlight; ++k) {
        const Index e = first + k * team.lanes();
        at[k] = e < end ? column[e] : -1;
        factor[k] = e < end ? value[e] : Value{};
      }
      Scalar term[kInFlight];
      GRAFT_UNROLL
      for (int k = 0; k < kInFlight; ++k) term[k] = at[k] >= 0 ? x[at[k]] : Scalar(0);
      GRAFT_UNROLL
      for (int k = 0; k < kInFlight; ++k) sum += widened(factor[k]) * term[k];
    }
    return sum;
  }
};

// A matrix with very long rows has its entries cut into pieces. Those that lie within a row are summed beforehand.
struct Pieces {
  int bits = 0;  // of their length
  Scalar* sum = nullptr;
};

// For each piece: lists it, in no set order, if it lies within a row. The count comes first.
struct ListWholePieces {
  CsrView matrix;
  int bits;
  Index* list;

  template <class Team>
  GRAFT_BODY void operator()(Index piece, const Team& /*team*/) const {
    const Index row = row_of_entry(matrix.row_start, 0, matrix.rows, piece << bits);
    if (matrix.row_start[row + 1] >> bits > piece) list[1 + atomic_add(list, 1)] = piece;
  }
};

// For each listed piece.
template <class Value>
struct SumPieces {
  LevelEntries<Value> entries;
  const Index* list;
  Pieces pieces;
  const Scalar* x;

  template <class Team>
  GRAFT_BODY void operator()(Index i, const Team& team) const {
    const Index piece = list[i];
    const Scalar sum = team.sum(entries.times(x, piece << pieces.bits, (piece + 1) << pieces.bits, team));
    if (team.lane() == 0) pieces.sum[piece] = sum;
  }
};

// For each row: marks it if it has a ghost's column, and then lists it too, in no set order. The count comes first.
struct FindBoundaryRows {
  CsrView matrix;
  Index owned_columns;
  bool* is_boundary;
  Index* list;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& /*team*/) const {
    const Index end = matrix.row_start[row + 1];
    is_boundary[row] = end > matrix.row_start[row] && matrix.column[end - 1] >= owned_columns;
    if (is_boundary[row]) list[1 + atomic_add(list, 1)] = row;
  }
};

// The rows of a list, or else all that are not left out. Both may be null.
struct ChosenRows {
  const Index* listed = nullptr;
  const bool* is_left_out = nullptr;
};

// For each chosen row.
template <class Value, bool HasPieces>
struct UpdateRows {
  const Index* row_start;
  LevelEntries<Value> entries;
  Pieces pieces;
  RowUpdate update;
  ChosenRows rows;

  template <class Team>
  GRAFT_BODY void operator()(Index item, const Team& team) const {
    if (rows.is_left_out != nullptr && rows.is_left_out[item]) return;
    const Index row = rows.listed != nullptr ? rows.listed[item] : item;
    // Loaded first, so that they arrive along with the row.
    const Scalar b = update.b != nullptr ? update.b[row] : Scalar(0);
    const Scalar base = update.base != nullptr ? update.base[row] : Scalar(0);
    const Scalar weight = update.weight != nullptr ? update.weight[row] : Scalar(1);
    const Scalar sum = update.x != nullptr ? team.sum(part_of(row, team)) : Scalar(0);
    if (team.lane() != 0) return;
    const Scalar t = b + Scalar(update.sign) * sum;
    if (update.residual != nullptr) update.residual[row] = t;
    if (update.y != nullptr) update.y[row] = base + Scalar(update.omega) * weight * t;
  }

  template <class Team>
  GRAFT_BODY Scalar part_of(Index row, const Team& team) const {
    const Index begin = row_start[row];
    const Index end = row_start[row + 1];
    if constexpr (HasPieces) {
      const Index first = ceil_div(begin, Index{1} << pieces.bits);
      const Index last = end >> pieces.bits;
      if (first < last) {
        Scalar sum = entries.times(update.x, begin, first << pieces.bits, team);
        for (Index piece = first + team.lane(); piece < last; piece += team.lanes()) sum += pieces.sum[piece];
        return sum + entries.times(update.x, last << pieces.bits, end, team);
      }
    }
    return entries.times(update.x, begin, end, team);
  }
};

}  // namespace graft
