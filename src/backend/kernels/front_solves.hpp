// A solve with the panels that front_products.hpp describes, for Width right-hand sides whose entries lie side by side.
//
// On the way up, a front gathers f from b and its children, and finds z = inv(D)*X1'*f1 and f2 -= W0*z.
// On the way down, it finds z -= inv(D)*W1'*x2 and x1 = X0*z. A transposed solve exchanges the sides.
#pragma once

#include "backend/kernels/fronts.hpp"

namespace graft::direct {

constexpr int kWideSolve = 8;
constexpr Index kRowsOfSum = 32;

struct SolveView {
  FactorsView factors;
  int row_side;  // the side whose rows multiply a vector; the other's columns do
  Scalar* f;     // for each slot
  Scalar* z;     // for each position
  Scalar* x;

  GRAFT_BODY Scalar read(int side, const Scalar* entry) const {
    return factors.conjugates(side) ? conjugate(*entry) : *entry;
  }
};

// Item i is for the right-hand side i % Width of a slot.
template <int Width>
struct GatherFronts {
  SolveView solve;
  Index first_slot;
  const Scalar* b;
  std::int64_t ld;
  Index count;
  const Real* scale;

  template <class Team>
  GRAFT_BODY void operator()(Index item, const Team& /*team*/) const {
    const FrontsView& fronts = solve.factors.fronts;
    const Index slot = first_slot + item / Width;
    const Index k = item % Width;
    const Index position = fronts.position[slot];
    Scalar sum = 0;
    if (fronts.front_at[position] == fronts.front_of[slot] && k < count) {
      const Index unknown = fronts.unknown_at[position];
      sum = b[k * ld + unknown] * scale[unknown];
    }
    for (Index s = fronts.source_start[slot]; s < fronts.source_start[slot + 1]; ++s)
      sum += solve.f[std::int64_t{fronts.source[s]} * Width + k];
    solve.f[std::int64_t{slot} * Width + k] = sum;
  }
};

// An item is a pivot's column.
template <int Width, bool Up>
struct SumColumns {
  SolveView solve;
  Index first_position;

  template <class Team>
  GRAFT_BODY void operator()(Index item, const Team& team) const {
    const FrontsView& fronts = solve.factors.fronts;
    const Index position = first_position + item;
    const Front front = fronts.front[fronts.front_at[position]];
    const int side = 1 - solve.row_side;
    const Scalar* column = solve.factors.at(side, front, 0, position - front.first_pivot);
    const Index end = Up ? front.end_of_tile(position - front.first_pivot) : front.size;
    Scalar sum[Width] = {};
    GRAFT_UNROLL_4
    for (Index row = (Up ? 0 : front.pivots) + team.lane(); row < end; row += team.lanes()) {
      const Scalar entry = solve.read(side, column + row);
      const std::int64_t slot = front.first_slot + row;
      const Scalar* in = Up ? solve.f + slot * Width : solve.x + std::int64_t{fronts.position[slot]} * Width;
      GRAFT_UNROLL
      for (int k = 0; k < Width; ++k) sum[k] += entry * in[k];
    }
    Scalar* z = solve.z + std::int64_t{position} * Width;
    GRAFT_UNROLL
    for (int k = 0; k < Width; ++k) {
      const Scalar total = team.sum(sum[k]) * solve.factors.inverse_pivot[position];
      if (team.lane() == 0) z[k] = Up ? total : z[k] - total;
    }
  }
};

// An item is kRowsOfSum rows of a panel. A team with more lanes than that shares out the columns too.
template <int Width, bool Up>
struct SumRows {
  static constexpr bool kTakesBlock = true;

  SolveView solve;
  const Tile* tile;

  static std::size_t scratch_bytes(int lanes) { return sizeof(Scalar) * Width * lanes; }

  template <class Team>
  GRAFT_BODY void operator()(Index item, const Team& team) const {
    const Tile own = tile[item];
    const Front front = solve.factors.fronts.front[own.front];
    const Index rows_at_once = least(team.lanes(), kRowsOfSum);
    const Index shares = team.lanes() / rows_at_once;
    const Index share = team.lane() / rows_at_once;
    const Scalar* z = solve.z + std::int64_t{front.first_pivot} * Width;
    auto* sums = static_cast<Scalar*>(team.scratch()) + team.lane();
    for (Index row = own.row + team.lane() % rows_at_once; row < own.row + kRowsOfSum; row += rows_at_once) {
      const bool exists = row < (Up ? front.size : front.pivots);
      const Scalar* entries = solve.factors.at(solve.row_side, front, exists ? row : 0, 0);
      Scalar sum[Width] = {};
      GRAFT_UNROLL_4
      for (std::int64_t j = own.column + share; j < (exists ? front.pivots : 0); j += shares) {
        const Scalar entry = solve.read(solve.row_side, entries + j * front.size);
        GRAFT_UNROLL
        for (int k = 0; k < Width; ++k) sum[k] += entry * z[j * Width + k];
      }
      GRAFT_UNROLL
      for (int k = 0; k < Width; ++k) sums[k * team.lanes()] = sum[k];
      team.sync();
      Scalar* out = Up ? solve.f + std::int64_t{front.first_slot + row} * Width
                       : solve.x + std::int64_t{front.first_pivot + row} * Width;
      for (int k = share; k < Width && exists; k += shares) {
        Scalar total = 0;
        for (Index other = 0; other < shares; ++other) total += sums[k * team.lanes() + (other - share) * rows_at_once];
        out[k] = Up ? out[k] - total : total;
      }
    }
  }
};

// Adds a solve's result to the solution, or begins that with it. An item is an unknown.
struct CorrectSolution {
  SolveView solve;
  Index width, count;
  const Real* scale;
  bool is_first;
  Scalar* x;
  std::int64_t ld;
  Measures* measures;

  template <class Team>
  GRAFT_BODY void operator()(Index unknown, const Team& /*team*/) const {
    const Scalar* correction = solve.x + std::int64_t{solve.factors.fronts.position_of[unknown]} * width;
    for (Index k = 0; k < count; ++k) {
      Scalar& entry = x[k * ld + unknown];
      entry = (is_first ? Scalar(0) : entry) + correction[k] * scale[unknown];
      measures[k].solution.include(magnitude(entry));
      measures[k].scaled_correction.include(magnitude(correction[k]));
    }
  }
};

}  // namespace graft::direct
