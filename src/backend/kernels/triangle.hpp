// The part of a matrix below or above its diagonal, with its rows in the slots of a sweep; and the kernels on it.
#pragma once

#include "backend/kernels/sweep.hpp"

namespace graft {

// A row's entries run towards the diagonal, since the nearest rows tend to be the last to finish.
struct TriangleView {
  const Index* row;    // of each slot
  const Index* start;  // of each slot's entries
  Index* needed;       // the slot of each entry's column
  Scalar* value;
};

struct InvertOrder {
  const Index* order;
  Index* inverse;

  GRAFT_BODY void operator()(Index i) const { inverse[order[i]] = i; }
};

struct ComposeOrders {
  const Index* outer;
  const Index* inner;
  Index* composed;

  GRAFT_BODY void operator()(Index i) const { composed[i] = outer[inner[i]]; }
};

// `step` is 1 for a lower triangle and -1 for an upper one; `origin` is where a slot's entries begin in the CSR arrays.
struct LinkTriangle {
  TriangleView triangle;
  Index step;
  const Index* row_start;
  const Index* column;
  const Index* slot_of;
  Index* origin;

  GRAFT_BODY void operator()(Index slot) const {
    const Index row = triangle.row[slot];
    Index from = origin[slot] = step > 0 ? row_start[row] : row_start[row + 1] - 1;
    for (Index e = triangle.start[slot]; e < triangle.start[slot + 1]; ++e, from += step) {
      triangle.needed[e] = slot_of[column[from]];
    }
  }
};

struct FillTriangle {
  TriangleView triangle;
  Index step;
  const Index* origin;
  const Scalar* value;

  GRAFT_BODY void operator()(Index slot) const {
    Index from = origin[slot];
    for (Index e = triangle.start[slot]; e < triangle.start[slot + 1]; ++e, from += step) {
      triangle.value[e] = value[from];
    }
  }
};

// rest = b - T*x
struct SubtractTriangle {
  TriangleView triangle;
  const Scalar* b;
  const Scalar* x;
  Scalar* rest;

  GRAFT_BODY void operator()(Index slot) const {
    const Index row = triangle.row[slot];
    Scalar sum = b[row];
    for (Index e = triangle.start[slot]; e < triangle.start[slot + 1]; ++e) {
      sum -= triangle.value[e] * x[triangle.row[triangle.needed[e]]];
    }
    rest[row] = sum;
  }
};

// rest = b - weight*D*x
struct SubtractDiagonal {
  const Scalar* diagonal;
  Real weight;
  const Scalar* b;
  const Scalar* x;
  Scalar* rest;

  GRAFT_BODY void operator()(Index row) const { rest[row] = b[row] - weight * diagonal[row] * x[row]; }
};

// What SOR multiplies each row by.
struct InvertDiagonal {
  const Scalar* diagonal;
  Real omega;
  Real shift;
  Scalar* inverse;
  Index* first_zero;

  GRAFT_BODY void operator()(Index row) const {
    if (diagonal[row] == Scalar(0)) atomic_lower(first_zero, row);
    inverse[row] = Scalar(omega) / (diagonal[row] + shift);
  }
};

// The vectors of x = keep*x + scale*(rhs - T*x), where T*x is of the new x.
struct Substitution {
  const Scalar* rhs = nullptr;
  const Index* source = nullptr;  // each slot's place in rhs
  Scalar* x = nullptr;            // may be null if keep is 0: the sweep's results are x, by slots
  const Index* target = nullptr;  // each slot's place in x, b and rest
  Real keep = 0;
  const Scalar* b = nullptr;
  Scalar* rest = nullptr;  // if not null, gets b - T*x. It may be rhs.
};

// A sweep.
struct Substitute {
  TriangleView triangle;
  const Scalar* scale;  // by slots; null for ones
  Substitution io;

  template <class Team>
  GRAFT_BODY void operator()(Index slot, Team& team) const {
    // All is loaded before the wait, so that only arithmetic lies between one level and the next.
    const Index begin = triangle.start[slot];
    const Index end = triangle.start[slot + 1];
    const Index place = io.target != nullptr ? io.target[slot] : 0;
    const Scalar factor = scale != nullptr ? scale[slot] : Scalar(1);
    const Scalar given = io.rhs[io.source[slot]];
    const Scalar old = io.keep != 0 ? io.x[place] : Scalar(0);
    const Scalar whole = io.rest != nullptr ? io.b[place] : Scalar(0);

    Scalar sum = 0;
    GRAFT_NO_UNROLL
    for (Index first = begin + team.lane(); first < end; first += kSweepBatch * team.lanes()) {
      Index needed[kSweepBatch];
      Scalar value[kSweepBatch];
      Scalar x[kSweepBatch];
      GRAFT_UNROLL
      for (int k = 0; k < kSweepBatch; ++k) {
        const Index e = first + k * team.lanes();
        needed[k] = e < end ? triangle.needed[e] : -1;
        value[k] = e < end ? triangle.value[e] : Scalar(0);
      }
      team.await(needed, x);
      GRAFT_UNROLL
      for (int k = 0; k < kSweepBatch; ++k) sum += value[k] * x[k];
    }
    sum = team.sum(sum);
    if (team.lane() != 0) return;

    Scalar result = given - sum;
    if (scale != nullptr) result *= factor;
    if (io.keep != 0) result += io.keep * old;
    team.publish(slot, result);
    if (io.x != nullptr) io.x[place] = result;
    if (io.rest != nullptr) io.rest[place] = whole - sum;
  }
};

}  // namespace graft
