// The steps of front_solves.hpp for many right-hand sides at once, as products of tiles. A tile's rows are the
// right-hand sides. Here z is kept without its factor inv(D), which the products with it apply.
#pragma once

#include "backend/kernels/front_products.hpp"
#include "backend/kernels/front_solves.hpp"

namespace graft::direct {

constexpr Index kWidestSolve = kTile;

// Begins the way down, by copying x2 to where f2 was. Item i is for the right-hand side i % width of a slot.
struct SpreadSolution {
  FrontsView fronts;
  SolveVectors vectors;
  Index first_slot;

  template <class Team>
  GRAFT_BODY void operator()(Index item, const Team& /*team*/) const {
    const Index slot = first_slot + item / vectors.width;
    const Index k = item % vectors.width;
    if (!fronts.is_pivot(slot))
      vectors.f[std::int64_t{slot} * vectors.width + k] =
          vectors.x[std::int64_t{fronts.position[slot]} * vectors.width + k];
  }
};

// An item is kRowsOfSum columns of a panel, or rows.
template <class T>
struct SolveTiles {
  FactorsView<T> factors;
  SolveVectors vectors;
  int row_side;
  const Tile* tile;
  bool is_up, sums_columns;

  GRAFT_BODY TileProduct<Scalar, T> describe(Index item) const {
    const Index own = tile[item].row;
    const Front front = factors.fronts.front[tile[item].front];
    const auto at = [&](Scalar* vector, Index first, Index i) {
      return vector + (std::int64_t{first} + i) * vectors.width;
    };
    const int side = sums_columns ? 1 - row_side : row_side;
    TileProduct<Scalar, T> p{};
    p.ld_a = p.ld_c = p.rows = vectors.width;
    p.columns = least(kRowsOfSum, (own < front.pivots ? front.pivots : front.size) - own);
    p.conjugates_b = factors.conjugates(side);
    p.keeps_c = p.subtracts = is_up != sums_columns;
    if (sums_columns) {
      const Index first = is_up ? 0 : front.pivots;
      p.inner = (is_up ? front.end_of_tile(own) : front.size) - first;
      p.a = at(vectors.f, front.first_slot, first);
      p.b = factors.at(side, front, first, own);
      p.b_row_step = front.size;
      p.b_column_step = 1;
      p.c = at(vectors.z, front.first_pivot, own);
      return p;
    }
    const Index first = is_up ? 0 : own / kTile * kTile;
    p.inner = front.pivots - first;
    p.a = at(vectors.z, front.first_pivot, first);
    p.b = factors.panels[side] + front.panel + std::int64_t{first} * front.size + own;
    p.b_row_step = 1;
    p.b_column_step = front.size;
    p.weight = factors.inverse_pivot + front.first_pivot + first;
    p.c = is_up ? at(vectors.f, front.first_slot, own) : at(vectors.x, front.first_pivot, own);
    return p;
  }

  template <class Team>
  GRAFT_BODY void operator()(Index item, const Team& team) const {
    describe(item).multiply(team);
  }
};

}  // namespace graft::direct
