// The elimination of a tile on a front's diagonal.
//
// It finds G and H for which G*T*H is a diagonal D. They take the tile's place, H on side 0 and the transpose of G on
// side 1, so that all later work is products, with no record of interchanges. The pivot is the largest entry that is
// left, as in Bunch and Parlett, "Direct methods for solving symmetric indefinite systems of linear equations" (1971).
// Where that lies off the diagonal, one row is added to another, and likewise the columns if the symmetry must be kept.
// This is Lagrange's reduction, which needs no pivots of two rows.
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

struct EliminateTiles {
  static constexpr bool kTakesBlock = true;

  FactorsView factors;
  const Tile* tile;
  PivotRule rule;
  PivotCounts* counts;

  static std::size_t scratch_bytes(Index size, int sides) { return sizeof(Scalar) * size * size * (1 + sides); }

  template <class Team>
  GRAFT_BODY void operator()(Index item, const Team& team) const {
    const Front front = factors.fronts.front[tile[item].front];
    const Index first = tile[item].column;
    Elimination<Team> elimination(team, front.end_of_tile(first) - first, factors);
    Scalar* const corner[2] = {factors.at(0, front, first, first), factors.at(1, front, first, first)};
    Scalar* inverse_pivot = factors.inverse_pivot + front.first_pivot + first;

    std::uint64_t offer = elimination.load(corner, front.size);
    Index negative = 0;
    Index tiny = 0;
    Real least_pivot = infinity();
    for (Index step = 0; step < elimination.size; ++step) {
      const Index place = Offer::place(team.max(offer));
      const Index k = place / kTile;
      const bool is_tiny = magnitude(elimination.entry(place % kTile, k)) < rule.tiny;
      if (place % kTile != k && !is_tiny) elimination.bring_to_diagonal(place % kTile, k);
      Scalar pivot = factors.is_hermitian ? Scalar(real_part(elimination.entry(k, k))) : elimination.entry(k, k);
      if (is_tiny) pivot = real_part(pivot) < 0 ? -rule.replacement : rule.replacement;
      const Scalar inverse = pivot == Scalar(0) ? Scalar(0) : Scalar(1) / pivot;
      if (team.lane() == 0) inverse_pivot[k] = inverse;
      negative += real_part(pivot) < 0 ? 1 : 0;
      tiny += is_tiny ? 1 : 0;
      if (!is_tiny && !(magnitude(pivot) >= least_pivot)) least_pivot = magnitude(pivot);
      offer = elimination.eliminate(k, inverse);
    }
    team.sync();
    elimination.store(corner, front.size);
    if (team.lane() != 0) return;
    if (negative > 0) atomic_add(&counts->negative, negative);
    if (tiny > 0) atomic_add(&counts->tiny, tiny);
    counts->inverse.include(1 / least_pivot);
  }

 private:
  // The scratch holds the tile, then G, and for two sides the transpose of H; each by columns.
  template <class Team>
  struct Elimination {
    GRAFT_BODY Elimination(const Team& team, Index size, const FactorsView& factors)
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
          t(static_cast<Scalar*>(team.scratch())) {}

    GRAFT_BODY Scalar& entry(Index i, Index j) const { return t[i + j * size]; }
    GRAFT_BODY Scalar& operation(int which, Index i, Index j) const { return t[i + (j + (1 + which) * size) * size]; }
    GRAFT_BODY bool is_done(Index i) const { return (done >> static_cast<unsigned>(i) & 1U) != 0; }
    GRAFT_BODY Scalar mirrored(Scalar value) const { return is_hermitian ? conjugate(value) : value; }

    // An entry off the diagonal wins only if it is twice as large as all on it.
    GRAFT_BODY static std::uint64_t offer_of(Scalar value, Index i, Index j) {
      return Offer::of(magnitude(value) * (i == j ? 2 : 1), i + j * kTile);
    }

    GRAFT_BODY std::uint64_t load(Scalar* const* corner, std::int64_t ld) const {
      std::uint64_t best = Offer::kNone;
      for (Index i = first_row; i < size; i += rows_at_once) {
        for (Index j = first_column; j < size; j += columns_at_once) {
          entry(i, j) = i >= j ? corner[0][i + j * ld] : mirrored(corner[1][j + i * ld]);
          for (int which = 0; which < sides; ++which) operation(which, i, j) = i == j ? 1 : 0;
          best = greatest(best, offer_of(entry(i, j), i, j));
        }
      }
      return best;
    }

    GRAFT_BODY void store(Scalar* const* corner, std::int64_t ld) const {
      for (Index i = first_row; i < size; i += rows_at_once) {
        for (Index j = first_column; j < size; j += columns_at_once) {
          corner[0][i + j * ld] = mirrored(operation(sides - 1, j, i));
          if (sides == 2) corner[1][i + j * ld] = operation(0, j, i);
        }
      }
    }

    // Adds row `from` to row k, which puts at least half of the entry (from, k) on the diagonal.
    GRAFT_BODY void bring_to_diagonal(Index from, Index k) const {
      const Scalar largest = entry(from, k);
      const Scalar phase = is_hermitian ? conjugate(largest) / Scalar(magnitude(largest)) : Scalar(1);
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

    // Returns this lane's offer for the next pivot.
    GRAFT_BODY std::uint64_t eliminate(Index k, Scalar inverse) {
      done |= std::uint64_t{1} << static_cast<unsigned>(k);
      std::uint64_t best = Offer::kNone;
      for (Index i = first_row; i < size; i += rows_at_once) {
        if (is_done(i)) continue;
        const Scalar below = entry(i, k);
        const Scalar row_multiplier = below * inverse;
        const Scalar column_multiplier = sides == 2 ? entry(k, i) * inverse : Scalar(0);
        for (Index j = first_column; j < size; j += columns_at_once) {
          if (operation(0, k, j) != Scalar(0)) operation(0, i, j) -= row_multiplier * operation(0, k, j);
          if (sides == 2 && is_done(j)) operation(1, i, j) -= column_multiplier * operation(1, k, j);
          if (is_done(j)) continue;
          // In this order of the factors, a symmetric tile stays exactly so.
          const Scalar rest = entry(i, j) - below * entry(k, j) * inverse;
          entry(i, j) = rest;
          best = greatest(best, offer_of(rest, i, j));
        }
      }
      return best;
    }

    const Team& team;
    Index size;
    int sides;
    bool is_hermitian;
    Index rows_at_once, first_row, first_column, columns_at_once;
    Scalar* t;
    std::uint64_t done = 0;  // a bit for each pivot
  };
};

// A tiny pivot shows a singular matrix only if the rest of its row and column is tiny too. An item is a position.
struct MeasureNullColumns {
  FactorsView factors;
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
