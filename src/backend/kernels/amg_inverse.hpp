// Kernels that invert multigrid's coarsest matrix, by Gauss-Jordan elimination.
#pragma once

#include "backend/kernels/amg_level.hpp"

namespace graft {

// For each entry of a dense matrix: its value, from the rows of a sparse one, and the pattern of all its entries.
struct SpreadDense {
  CsrView a;
  const Real* diagonal;
  Index* row_start;
  Index* column;
  Scalar* value;

  template <class Team>
  GRAFT_BODY void operator()(Index entry, const Team& /*team*/) const {
    const Index i = entry / a.rows;
    const Index j = column[entry] = entry % a.rows;
    if (entry == 0) row_start[0] = 0;
    if (j == 0) row_start[i + 1] = entry + a.rows;
    value[entry] = diagonal[i] > 0 && diagonal[j] > 0 ? value_at(a, i, j) : Scalar(0);
  }
};

// For each row: one step of the elimination.
//
// A pivot is the energy of a vector, whose entries at the earlier pivots stand in its column by then. If that energy is
// only rounding, the vector is a null vector. To raise the pivot to the row's diagonal entry then gives a generalised
// inverse, and one that is definite.
struct EliminatePivot {
  Index size, step;
  const Index* order;  // of the pivots
  const Real* terms;
  Real null_share;
  const Real* diagonal;
  const Scalar* weight;
  const Scalar* from;
  Scalar* to;
  Findings* findings;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& team) const {
    const Index pivot = order[step];
    Real rounded = 0;
    for (Index k = team.lane(); k < step; k += team.lanes()) {
      rounded += terms[order[k]] * magnitude(from[order[k] * size + pivot]) * magnitude(from[pivot * size + order[k]]);
    }
    rounded = team.sum(rounded) + terms[pivot];
    const Scalar value = from[pivot * size + pivot];
    Scalar inverse = 0;
    if (magnitude(value) > null_share * rounded) {
      inverse = Scalar(1) / value;
      const bool floats = magnitude(value) < kFloatingShare * rounded;
      if (floats && row == pivot && team.lane() == 0) atomic_add(&findings->floating, 1);
    } else if (diagonal[pivot] > 0) {
      inverse = weight[pivot] / Scalar(magnitude(weight[pivot]) * diagonal[pivot]);
    }
    const Scalar factor = from[row * size + pivot];
    for (Index j = team.lane(); j < size; j += team.lanes()) {
      const Scalar above = (j == pivot ? Scalar(1) : from[pivot * size + j]) * inverse;
      to[row * size + j] = row == pivot ? above : (j == pivot ? Scalar(0) : from[row * size + j]) - factor * above;
    }
  }
};

}  // namespace graft
