// The elimination of a tile on a front's diagonal.
//
// It finds G and H for which G*T*H is a diagonal D. They take the tile's place, H on side 0 and the transpose of G on
// side 1, so that all later work is products, with no record of interchanges. The next diagonal entry is the pivot if
// it is large enough for its row and column. Otherwise the largest entry that is left is, as in Bunch and Parlett,
// "Direct methods for solving symmetric indefinite systems of linear equations" (1971). Where that lies off the
// diagonal, one row is added to another, and likewise the columns if the symmetry must be kept. This is Lagrange's
// reduction, which needs no pivots of two rows.
#pragma once

#include "backend/kernels/fronts.hpp"

namespace graft::direct {

struct PivotRule {
  Real tiny;         // A smaller pivot is not used.
  Real replacement;  // It gets this magnitude instead; or if this is 0, it counts as null.
};

struct PivotCounts {
  Index negative, tiny;
  Greatest inverse;       // of the others
  Greatest null_columns;  // of the entries in the rows and columns of null pivots
};

template <class T>
struct EliminateTiles {
  static constexpr bool kTakesBlock = true;

  FactorsView<T> factors;
  const Tile* tile;
  PivotRule rule;
  PivotCounts* counts;

  static std::size_t scratch_bytes(Index size, int sides) { return sizeof(T) * size * size * (1 + sides); }

  template <class Team>
  GRAFT_BODY void operator()(Index item, const Team& team) const {
    const Front front = factors.fronts.front[tile[item].front];
    const Index first = tile[item].column;
    Elimination<Team> elimination(team, front.end_of_tile(first) - first, factors);
    T* const corner[2] = {factors.at(0, front, first, first), factors.at(1, front, first, first)};
    T* inverse_pivot = factors.inverse_pivot + front.first_pivot + first;

    elimination.load(corner, front.size);
    Index negative = 0;
    Index tiny = 0;
    auto least_pivot = static_cast<RealOf<T>>(infinity());
    const auto bound = static_cast<RealOf<T>>(rule.tiny);
    const auto replacement = static_cast<RealOf<T>>(rule.replacement);
    for (Index step = 0; step < elimination.size; ++step) {
      const Index place = elimination.choose(bound);
      const Index k = place / kTile;
      const bool is_tiny = magnitude(elimination.entry(place % kTile, k)) < bound;
      if (place % kTile != k && !is_tiny) elimination.bring_to_diagonal(place % kTile, k);
      T pivot = factors.is_hermitian ? T(real_part(elimination.entry(k, k))) : elimination.entry(k, k);
      if (is_tiny) pivot = real_part(pivot) < 0 ? -replacement : replacement;
      const T inverse = pivot == T(0) ? T(0) : T(1) / pivot;
      if (team.lane() == 0) inverse_pivot[k] = inverse;
      negative += real_part(pivot) < 0 ? 1 : 0;
      tiny += is_tiny ? 1 : 0;
      if (!is_tiny && !(magnitude(pivot) >= least_pivot)) least_pivot = magnitude(pivot);
      elimination.eliminate(k, inverse);
    }
    team.sync();
    elimination.store(corner, front.size);
    if (team.lane() != 0) return;
    if (negative > 0) atomic_add(&counts->negative, negative);
    if (tiny > 0) atomic_add(&counts->tiny, tiny);
    counts->inverse.include(1 / least_pivot);
  }

 private:
  // The parts of the scratch are the tile, then G, and for two sides the transpose of H. Each is stored by columns.
  template <class Team>
  struct Elimination {
    GRAFT_BODY Elimination(const Team& team, Index size, const FactorsView<T>& factors)
        : team(team),
          size(size),
          sides(factors.sides),
          is_hermitian(factors.is_hermitian),
          rows_at_once(least(team.lanes(), size > kTile / 2   ? kTile
                                           : size > kTile / 4 ? kTile / 2
                                                              : kTile / 4)),
          first_row(team.lane() % rows_at_once),
          first_column(team.lane() / rows_at_once),
          columns_at_once(team.lanes() / rows_at_once),
          t(static_cast<T*>(team.scratch())) {}

    GRAFT_BODY T& entry(Index i, Index j) const { return t[i + j * size]; }
    GRAFT_BODY T& operation(int which, Index i, Index j) const { return t[i + (j + (1 + which) * size) * size]; }
    GRAFT_BODY static std::uint64_t bit(Index i) { return std::uint64_t{1} << static_cast<unsigned>(i); }
    GRAFT_BODY bool is_done(Index i) const { return (done & bit(i)) != 0; }
    GRAFT_BODY T mirrored(T value) const { return is_hermitian ? conjugate(value) : value; }

    // An entry off the diagonal wins only if it is twice as large as all on it.
    GRAFT_BODY static std::uint64_t offer_of(T value, Index i, Index j) {
      return Offer::of(magnitude(value) * (i == j ? 2 : 1), i + j * kTile);
    }

    GRAFT_BODY void load(T* const* corner, std::int64_t ld) const {
      for (Index i = first_row; i < size; i += rows_at_once) {
        for (Index j = first_column; j < size; j += columns_at_once) {
          entry(i, j) = i >= j ? corner[0][i + j * ld] : mirrored(corner[1][j + i * ld]);
          for (int which = 0; which < sides; ++which) operation(which, i, j) = i == j ? 1 : 0;
        }
      }
    }

    // Gives the pivot's row, plus kTile times its column.
    GRAFT_BODY Index choose(RealOf<T> tiny) {
      while (is_done(next)) ++next;
      team.sync();
      std::uint64_t best = Offer::kNone;
      for (Index i = next + team.lane(); i < size; i += team.lanes()) {
        if (is_done(i)) continue;
        best = greatest(best, offer_of(entry(i, next), i, next));
        if (sides == 2) best = greatest(best, offer_of(entry(next, i), next, i));
      }
      const Index in_order = next + next * kTile;
      if (Offer::place(team.max(best)) == in_order && magnitude(entry(next, next)) >= tiny) return in_order;
      for (Index i = first_row; i < size; i += rows_at_once) {
        for (Index j = first_column; j < size && !is_done(i); j += columns_at_once) {
          if (!is_done(j)) best = greatest(best, offer_of(entry(i, j), i, j));
        }
      }
      return Offer::place(team.max(best));
    }

    GRAFT_BODY void store(T* const* corner, std::int64_t ld) const {
      for (Index i = first_row; i < size; i += rows_at_once) {
        for (Index j = first_column; j < size; j += columns_at_once) {
          corner[0][i + j * ld] = mirrored(operation(sides - 1, j, i));
          if (sides == 2) corner[1][i + j * ld] = operation(0, j, i);
        }
      }
    }

    // Adds row `from` to row k, which puts at least half of the entry (from, k) on the diagonal.
    GRAFT_BODY void bring_to_diagonal(Index from, Index k) {
      added |= bit(from);
      const T largest = entry(from, k);
      const T phase = is_hermitian ? conjugate(largest) / T(magnitude(largest)) : T(1);
      team.sync();
      for (Index j = team.lane(); j < size; j += team.lanes()) {
        entry(k, j) += phase * entry(from, j);
        operation(0, k, j) += phase * operation(0, from, j);
      }
      team.sync();
      if (sides == 2) return;
      for (Index i = team.lane(); i < size; i += team.lanes()) entry(i, k) += mirrored(phase) * entry(i, from);
      team.sync();
    }

    // Subtracts a multiple of row k from row i, in this lane's columns. Those that are done come from `done_part`, and
    // the others from `other_part`, if that is not negative. Loads come before stores, so that they overlap.
    GRAFT_BODY void subtract(Index i, Index k, T numerator, T inverse, int done_part, int other_part) const {
      constexpr int kAtOnce = 4;
      for (Index first = first_column; first < size; first += kAtOnce * columns_at_once) {
        Index column[kAtOnce];
        T rest[kAtOnce];
        GRAFT_UNROLL
        for (int c = 0; c < kAtOnce; ++c) {
          const Index j = first + c * columns_at_once;
          const int part = j >= size ? -1 : is_done(j) ? done_part : other_part;
          column[c] = part < 0 ? -1 : (j + part * size) * size;
          // In this order of the factors, a symmetric tile stays exactly so.
          rest[c] = part < 0 ? T(0) : t[column[c] + i] - numerator * t[column[c] + k] * inverse;
        }
        GRAFT_UNROLL
        for (int c = 0; c < kAtOnce; ++c) {
          if (column[c] >= 0) t[column[c] + i] = rest[c];
        }
      }
    }

    // A row of G or H has entries in the columns that are done, and in those of rows that were added to others.
    GRAFT_BODY void eliminate(Index k, T inverse) {
      done |= bit(k);
      for (Index i = first_row; i < size; i += rows_at_once) {
        if (is_done(i)) continue;
        const T below = entry(i, k);
        subtract(i, k, below, inverse, 1, 0);
        if ((added & ~done) != 0) subtract(i, k, below, inverse, -1, 1);
        if (sides == 2) subtract(i, k, entry(k, i), inverse, 2, -1);
      }
    }

    const Team& team;
    Index size;
    int sides;
    bool is_hermitian;
    Index rows_at_once, first_row, first_column, columns_at_once;
    T* t;
    std::uint64_t done = 0, added = 0;  // These have a bit for each row.
    Index next = 0;                     // No row before this one is left.
  };
};

// A tiny pivot shows a singular matrix only if the rest of its row and column is tiny too. An item is a position.
struct MeasureNullColumns {
  FactorsView<Scalar> factors;
  PivotCounts* counts;

  template <class Team>
  GRAFT_BODY void operator()(Index position, const Team& team) const {
    if (factors.inverse_pivot[position] != Scalar(0)) return;
    const Front front = factors.fronts.front[factors.fronts.front_at[position]];
    const Index column = position - front.first_pivot;
    for (int side = 0; side < factors.sides; ++side) {
      for (Index row = front.end_of_tile(column) + team.lane(); row < front.size; row += team.lanes())
        counts->null_columns.include(magnitude(*factors.at(side, front, row, column)));
    }
  }
};

}  // namespace graft::direct
