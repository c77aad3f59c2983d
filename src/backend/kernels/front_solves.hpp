// A solve with the panels that front_products.hpp describes. wide_solves.hpp has the products for many right-hand
// sides.
//
// On the way up, a front gathers f from b and its children, and finds z = inv(D)*X1'*f1 and f2 -= W0*z.
// On the way down, it finds z -= inv(D)*W1'*x2 and x1 = X0*z. A transposed solve exchanges the sides.
// The vectors have full precision whatever the factors have, so that no residual is too small for them.
#pragma once

#include "backend/kernels/fronts.hpp"
#include "backend/kernels/single.hpp"

namespace graft::direct {

constexpr Index kRowsOfSum = 32;

// The vectors of a solve. The entries for its right-hand sides lie side by side.
struct SolveVectors {
  Index width;
  Scalar* f;  // for each slot
  Scalar* z;  // for each position
  Scalar* x;
};

// Begins the way up. Item i is for the right-hand side i % width of a slot.
struct GatherFronts {
  FrontsView fronts;
  SolveVectors vectors;
  Columns<const Scalar> b;
  const Real* scale;
  Index first_slot;

  GRAFT_BODY void gather(Index slot, Index k, bool is_pivot) const {
    Scalar sum = 0;
    if (is_pivot) {
      const Index unknown = fronts.unknown_at[fronts.position[slot]];
      sum = b.from(k).data[unknown] * scale[unknown];
    }
    for (Index s = fronts.source_start[slot]; s < fronts.source_start[slot + 1]; ++s)
      sum += vectors.f[std::int64_t{fronts.source[s]} * vectors.width + k];
    vectors.f[std::int64_t{slot} * vectors.width + k] = sum;
  }

  template <class Team>
  GRAFT_BODY void operator()(Index item, const Team& /*team*/) const {
    const Index slot = first_slot + item / vectors.width;
    gather(slot, item % vectors.width, fronts.is_pivot(slot));
  }
};

// The sums of one way for one right-hand side. Each is shared among some lanes, whose parts are then added.
template <class T, bool Up>
struct FrontSums {
  FactorsView<T> factors;
  SolveVectors vectors;
  int row_side;  // the side whose rows multiply a vector; the other's columns do

  GRAFT_BODY Scalar part_of_column(const Front& front, Index column, Index share, Index shares) const {
    const Index* position = factors.fronts.position + front.first_slot;
    return part(1 - row_side, front, column * std::int64_t{front.size}, 1, (Up ? 0 : front.pivots) + share,
                Up ? front.end_of_tile(column) : front.size, shares,
                [&](Index row) { return Up ? vectors.f[front.first_slot + row] : vectors.x[position[row]]; });
  }
  GRAFT_BODY void finish_column(Index position, Scalar sum) const {
    sum *= widened(factors.inverse_pivot[position]);
    vectors.z[position] = Up ? sum : vectors.z[position] - sum;
  }

  GRAFT_BODY static Index first_row(const Front& front) { return Up ? front.pivots : 0; }
  GRAFT_BODY static Index end_row(const Front& front) { return Up ? front.size : front.pivots; }
  GRAFT_BODY Scalar part_of_row(const Front& front, Index row, Index share, Index shares) const {
    return part(row_side, front, row, front.size, (Up ? 0 : row / kTile * kTile) + share, front.pivots, shares,
                [&](Index column) { return vectors.z[front.first_pivot + column]; });
  }
  GRAFT_BODY void finish_row(const Front& front, Index row, Scalar sum) const {
    Scalar& entry = Up ? vectors.f[front.first_slot + row] : vectors.x[front.first_pivot + row];
    entry = Up ? entry - sum : sum;
  }

 private:
  // A GPU's lane starts several loads before it waits for the first. A test around each would prevent that.
  template <class Operand>
  GRAFT_BODY Scalar part(int side, const Front& front, std::int64_t offset, std::int64_t stride, Index first, Index end,
                         Index step, Operand operand) const {
    constexpr int kAtOnce = GRAFT_ON_GPU != 0 ? 8 : 1;
    const T* entries = factors.panels[side] + front.panel + offset;
    Scalar sum = 0;
    for (; first < end; first += kAtOnce * step) {
      T entry[kAtOnce];
      Scalar factor[kAtOnce];
      GRAFT_UNROLL
      for (int k = 0; k < kAtOnce; ++k) {
        const Index i = least(first + k * step, end - 1);
        entry[k] = entries[i * stride];
        factor[k] = operand(i);
      }
      GRAFT_UNROLL
      for (int k = 0; k < kAtOnce; ++k) {
        if (first + k * step < end)
          sum += widened(factors.conjugates(side) ? conjugate(entry[k]) : entry[k]) * factor[k];
      }
    }
    return sum;
  }
};

// An item is a pivot's column.
template <class T, bool Up>
struct SumColumns {
  static constexpr bool kLoadsAhead = true;

  FrontSums<T, Up> sums;
  Index first_position;

  template <class Team>
  GRAFT_BODY void operator()(Index item, const Team& team) const {
    const FrontsView& fronts = sums.factors.fronts;
    const Index position = first_position + item;
    const Front front = fronts.front[fronts.front_at[position]];
    const Scalar sum = team.sum(sums.part_of_column(front, position - front.first_pivot, team.lane(), team.lanes()));
    if (team.lane() == 0) sums.finish_column(position, sum);
  }
};

// An item is kRowsOfSum rows of a panel. A team with more lanes than that shares out the columns too.
template <class T, bool Up>
struct SumRows {
  static constexpr bool kTakesBlock = true;
  static constexpr bool kLoadsAhead = true;

  FrontSums<T, Up> sums;
  const Tile* tile;

  static std::size_t scratch_bytes(int lanes) { return sizeof(Scalar) * lanes; }

  template <class Team>
  GRAFT_BODY void operator()(Index item, const Team& team) const {
    const Tile own = tile[item];
    const Front front = sums.factors.fronts.front[own.front];
    const Index rows_at_once = least(team.lanes(), kRowsOfSum);
    const Index shares = team.lanes() / rows_at_once;
    const Index share = team.lane() / rows_at_once;
    Scalar* parts = static_cast<Scalar*>(team.scratch()) + team.lane();
    for (Index row = own.row + team.lane() % rows_at_once; row < own.row + kRowsOfSum; row += rows_at_once) {
      const bool exists = row < sums.end_row(front);
      *parts = exists ? sums.part_of_row(front, row, share, shares) : Scalar(0);
      team.sync();
      if (share > 0 || !exists) continue;
      Scalar sum = 0;
      for (Index other = 0; other < shares; ++other) sum += parts[std::int64_t{other} * rows_at_once];
      sums.finish_row(front, row, sum);
    }
  }
};

// Does the work of the three above in one launch, where fronts are small or many. An item is a front.
template <class T, bool Up>
struct SolveFronts {
  static constexpr bool kTakesBlock = true;
  static constexpr bool kLoadsAhead = true;

  FrontSums<T, Up> sums;
  GatherFronts given;
  Index first_front;

  template <class Team>
  GRAFT_BODY void operator()(Index item, const Team& team) const {
    const Front front = given.fronts.front[first_front + item];
    if constexpr (Up) {
      for (Index row = team.lane(); row < front.size; row += team.lanes())
        given.gather(front.first_slot + row, 0, row < front.pivots);
      team.sync();
    }
    // Neighbouring lanes should read neighbouring entries. These bounds on the shares see to that.
    for_sums(
        team, 0, front.pivots, 4, kMostLanes,
        [&](Index column, Index share, Index shares) { return sums.part_of_column(front, column, share, shares); },
        [&](Index column, Scalar sum) { sums.finish_column(front.first_pivot + column, sum); });
    team.sync();
    for_sums(
        team, sums.first_row(front), sums.end_row(front), 1, 4,
        [&](Index row, Index share, Index shares) { return sums.part_of_row(front, row, share, shares); },
        [&](Index row, Scalar sum) { sums.finish_row(front, row, sum); });
  }

 private:
  template <class Team, class Part, class Finish>
  GRAFT_BODY static void for_sums(const Team& team, Index first, Index end, Index fewest_shares, Index most_shares,
                                  Part part, Finish finish) {
    Index shares = least(team.lanes(), fewest_shares);
    while (shares < most_shares && 2 * shares * greatest(1, end - first) <= team.lanes()) shares *= 2;
    const Index share = team.lane() & (shares - 1);
    for (; first < end; first += team.lanes() / shares) {
      const Index own = first + team.lane() / shares;
      const Scalar sum = team.sum_among(own < end ? part(own, share, shares) : Scalar(0), shares);
      if (own < end && share == 0) finish(own, sum);
    }
  }
};

// Adds a solve's result to the solution, or begins that with it. An item is an unknown.
struct CorrectSolution {
  SolveVectors vectors;
  const Index* position_of;
  const Real* scale;
  bool is_first;
  Columns<Scalar> x;
  Measures* measures;
  Greatest* scaled_correction;  // This may be null.

  template <class Team>
  GRAFT_BODY void operator()(Index unknown, const Team& /*team*/) const {
    const Scalar* correction = vectors.x + std::int64_t{position_of[unknown]} * vectors.width;
    for (Index k = 0; k < vectors.width; ++k) {
      Scalar& entry = x.from(k).data[unknown];
      entry = (is_first ? Scalar(0) : entry) + correction[k] * scale[unknown];
      measures[k].solution.include(magnitude(entry));
      if (scaled_correction != nullptr) scaled_correction->include(magnitude(correction[k]));
    }
  }
};

}  // namespace graft::direct
