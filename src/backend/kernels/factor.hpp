// The numeric part of an incomplete factorisation, and products with a block-diagonal matrix.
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
    positive   // likewise for its real part
  };

  Test test = Test::absolute;
  Real tolerance = 0;
  Real nudge = 0;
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

// A sweep over the lower triangle's slots. It turns CSR values into L without its unit diagonal, and U, in place.
struct FactorRow {
  const Index* row_of;
  const Index* slot_of;
  const Index* row_start;
  const Index* column;
  const Index* diagonal;  // each row's place in `column`
  Scalar* value;
  Scalar* inverse;  // of each row's pivot
  PivotRule rule;
  Index* refused;  // lowered to the first row with too small a pivot, and to minus the last

  template <class Team>
  GRAFT_BODY void operator()(Index slot, Team& team) const {
    const Index row = row_of[slot];
    const Index begin = row_start[row];
    const Index middle = diagonal[row];
    const Index end = row_start[row + 1];
    if (team.lane() == 0) value[middle] += rule.shift;
    team.meet();
    for (Index e = begin; e < middle; ++e) eliminate(e, end, team);

    Real others = 0;
    if (rule.test == PivotRule::Test::relative || rule.test == PivotRule::Test::positive) {
      for (Index e = (rule.upper_only ? middle : begin) + team.lane(); e < end; e += team.lanes()) {
        if (e != middle) others += magnitude(value[e]);
      }
      others = real_part(team.sum(others));
    }
    team.fence();
    if (team.lane() != 0) return;
    value[middle] = accepted(row, value[middle], others);
    inverse[row] = Scalar(1) / value[middle];
    team.publish(slot, inverse[row]);
  }

  // Takes a multiple of an earlier row from the entries after `e`, where they have a place.
  template <class Team>
  GRAFT_BODY void eliminate(Index e, Index end, Team& team) const {
    const Scalar entry = value[e];
    if (entry == Scalar(0)) return;
    const Index earlier = column[e];
    const Index first = diagonal[earlier] + 1;
    const Index last = row_start[earlier + 1];
    const Index needed[1] = {slot_of[earlier]};
    Scalar reciprocal[1];
    team.await(needed, reciprocal);
    team.fence();
    const Scalar multiplier = entry * reciprocal[0];
    if (team.lane() == 0) value[e] = multiplier;
    Index low = e + 1;
    for (Index u = first + team.lane(); u < last; u += team.lanes()) {
      low = first_at_least(column, low, end, column[u]);
      if (low == end) break;
      if (column[low] == column[u]) value[low] -= multiplier * value[u];
    }
    team.meet();
  }

  GRAFT_BODY Scalar accepted(Index row, Scalar pivot, Real others) const {
    using Test = PivotRule::Test;
    const Real size = rule.test == Test::positive ? real_part(pivot) : magnitude(pivot);
    const bool absolute = rule.test == Test::absolute || rule.test == Test::nudged;
    if (!(size <= (absolute ? rule.tolerance : rule.tolerance * others))) return pivot;
    if (rule.test == Test::nudged) return pivot + rule.nudge;
    atomic_lower(refused, row);
    atomic_lower(refused + 1, -row);
    return pivot;
  }
};

// y = B*x for square blocks along the diagonal, each stored by columns. With blocks of size 1, y may be x.
struct MultiplyBlocks {
  Index size;  // of every block, if there are no lists
  const Index* block_of;
  const Index* first_row;
  const Index* first_value;
  const Scalar* value;
  bool transposed;
  const Scalar* x;
  Scalar* y;

  GRAFT_BODY void operator()(Index row) const {
    const bool listed = block_of != nullptr;
    const Index block = listed ? block_of[row] : row / size;
    const Index first = listed ? first_row[block] : block * size;
    const Index count = listed ? first_row[block + 1] - first : size;
    const Scalar* entry = value + (listed ? first_value[block] : std::int64_t{first} * size);
    entry += std::int64_t{row - first} * (transposed ? count : 1);
    Scalar sum = 0;
    for (Index k = 0; k < count; ++k, entry += transposed ? 1 : count) sum += *entry * x[first + k];
    y[row] = sum;
  }
};

}  // namespace graft
