// The numeric part of an incomplete factorisation.
#pragma once

#include "backend/kernels/csr.hpp"
#include "backend/kernels/sweep.hpp"

namespace graft {

// Which pivots are too small.
struct PivotRule {
  enum class Test {
    absolute,  // |pivot| <= tolerance
    nudged,    // likewise, but `nudge` is added to it and all is well
    relative,  // |pivot| <= tolerance * the row's other magnitudes
    positive,  // likewise for its real part
    // The largest in its column of the diagonal block is taken, and must not be zero. Unless it is the block's last, a
    // zero becomes `nudge` plus `trace_nudge` times the sum of the magnitudes on the block's diagonal.
    in_blocks
  };

  Test test = Test::absolute;
  Real tolerance = 0;
  Real nudge = 0;
  Real trace_nudge = 0;
  Real shift = 0;           // added to the whole diagonal beforehand
  bool upper_only = false;  // whether the row's magnitudes leave out L
};

// For each row of the factors: the matrix's values that its entries start as.
struct LoadFactorRow {
  CsrView matrix, factors;
  const Index* row_order;  // the matrix's row for each of the factors'; null for the natural order
  const Index* column_order;
  bool mirrors_upper;
  Scalar* value;

  GRAFT_BODY void operator()(Index row) const {
    for (Index e = factors.row_start[row]; e < factors.row_start[row + 1]; ++e) {
      const Index i = mirrors_upper ? least(row, factors.column[e]) : row;
      const Index j = mirrors_upper ? greatest(row, factors.column[e]) : factors.column[e];
      value[e] = row_order == nullptr ? value_at(matrix, i, j) : value_at(matrix, row_order[i], column_order[j]);
    }
  }
};

// A sweep with a slot for each node of the lower triangle. It turns CSR values into L without its unit diagonal, and U,
// in place. A node's rows have the same columns, so they are eliminated side by side and may change places.
struct FactorNode {
  static constexpr bool kRunsInStrands = false;

  Index size;
  const Index* row_of;  // these two are the triangle's, with a slot for each row
  const Index* slot_of;
  const Index* row_start;
  const Index* column;
  const Index* diagonal;  // where each node's diagonal block starts
  Scalar* value;
  Scalar* inverse;  // of each row's pivot
  Index* order;     // changes places along with the rows
  PivotRule rule;
  Index* refused;  // lowered to the first row with too small a pivot, and to minus the last

  struct Node {
    Index first_row, begin, length;
    Index middle;  // of the entries of a row, those before the diagonal block

    GRAFT_BODY Index at(Index r, Index k) const { return begin + r * length + k; }
    GRAFT_BODY Index pivot(Index r) const { return at(r, middle + r); }
  };

  GRAFT_BODY Node node_at(Index first_row) const {
    const Index begin = row_start[first_row];
    return {first_row, begin, row_start[first_row + 1] - begin, diagonal[first_row / size] - begin};
  }

  template <class Team>
  GRAFT_BODY void operator()(Index slot, Team& team) const {
    const Node own = node_at(row_of[slot * size]);
    for (Index r = team.lane(); r < size; r += team.lanes()) value[own.pivot(r)] += rule.shift;
    team.meet();
    for (Index k = 0; k < own.middle; k += size) {
      const Node earlier = node_at(column[own.begin + k]);
      const Index needed[1] = {slot_of[earlier.first_row] / size};
      Scalar ignored[1];
      team.await(needed, ignored);
      team.fence();
      for (Index r = 0; r < size; ++r) eliminate(own, 0, k + r, earlier, r, team);
    }

    Real trace = Real(1e-12);
    for (Index r = 0; r < size && rule.test == PivotRule::Test::in_blocks; ++r) trace += magnitude(value[own.pivot(r)]);
    for (Index r = 0; r < size; ++r) {
      if (rule.test == PivotRule::Test::in_blocks) bring_up_largest(own, r, team);
      const Real others = other_magnitudes(own, r, team);
      if (team.leads()) {
        Scalar& pivot = value[own.pivot(r)];
        pivot = accepted(own.first_row + r, pivot, others, r + 1 < size ? rule.nudge + rule.trace_nudge * trace : 0);
        inverse[own.first_row + r] = Scalar(1) / pivot;
      }
      team.meet();
      if (r + 1 < size) eliminate(own, r + 1, own.middle + r, own, r, team);
    }
    team.fence();
    team.publish(slot, 0);
  }

  // From the node's rows from `first` on, takes multiples of an earlier node's row r, which clears their k-th entries.
  template <class Team>
  GRAFT_BODY void eliminate(const Node& own, Index first, Index k, const Node& earlier, Index r, Team& team) const {
    const Scalar reciprocal = inverse[earlier.first_row + r];
    const Index rows = size - first;
    const Index after = earlier.pivot(r) + 1;
    const Index end = own.at(0, own.length);
    Index low = own.at(0, k + 1);
    for (Index item = team.lane(); item < (earlier.at(r, earlier.length) - after) * rows; item += team.lanes()) {
      const Index u = after + item / rows;
      low = first_at_least(column, low, end, column[u]);
      if (low == end) break;
      const Index row = first + item % rows;
      const Scalar entry = value[own.at(row, k)];
      if (column[low] == column[u] && entry != Scalar(0))
        value[own.at(row, low - own.begin)] -= entry * reciprocal * value[u];
    }
    team.meet();
    for (Index row = first + team.lane(); row < size; row += team.lanes()) {
      if (value[own.at(row, k)] != Scalar(0)) value[own.at(row, k)] *= reciprocal;
    }
    team.meet();
  }

  template <class Team>
  GRAFT_BODY void bring_up_largest(const Node& own, Index r, Team& team) const {
    const auto candidate = [&](Index row) { return magnitude(value[own.at(row, own.middle + r)]); };
    Index best = r;
    for (Index row = r + 1; row < size; ++row) best = candidate(row) > candidate(best) ? row : best;
    team.meet();
    if (best == r) return;
    for (Index k = team.lane(); k < own.length; k += team.lanes())
      swap_values(value[own.at(r, k)], value[own.at(best, k)]);
    if (team.leads()) swap_values(order[own.first_row + r], order[own.first_row + best]);
    team.meet();
  }

  template <class Team>
  GRAFT_BODY Real other_magnitudes(const Node& own, Index r, Team& team) const {
    if (rule.test != PivotRule::Test::relative && rule.test != PivotRule::Test::positive) return 0;
    Real others = 0;
    for (Index k = (rule.upper_only ? own.middle + r : 0) + team.lane(); k < own.length; k += team.lanes()) {
      if (k != own.middle + r) others += magnitude(value[own.at(r, k)]);
    }
    return real_part(team.sum(others));
  }

  GRAFT_BODY Scalar accepted(Index row, Scalar pivot, Real others, Real for_zero) const {
    using Test = PivotRule::Test;
    const Real measure = rule.test == Test::positive ? real_part(pivot) : magnitude(pivot);
    const bool absolute = rule.test == Test::absolute || rule.test == Test::nudged;
    if (!(measure <= (absolute ? rule.tolerance : rule.tolerance * others))) return pivot;
    if (rule.test == Test::nudged) return pivot + rule.nudge;
    if (rule.test == Test::in_blocks && for_zero != 0) return for_zero;
    atomic_lower(refused, row);
    atomic_lower(refused + 1, -row);
    return pivot;
  }
};

}  // namespace graft
