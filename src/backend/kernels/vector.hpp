// Vector kernels that are no part of a program.
#pragma once

#include "backend/scalar.hpp"

namespace graft {

template <class T>
struct Fill {
  T* data;
  T value;

  GRAFT_BODY void operator()(Index i) const { data[i] = value; }
};

struct Swap {
  Scalar* x;
  Scalar* y;

  GRAFT_BODY void operator()(Index i) const {
    const Scalar kept = x[i];
    x[i] = y[i];
    y[i] = kept;
  }
};

// Entry i of a selection: from a list, in which a negative place is skipped, or else evenly spaced.
struct Places {
  Index first = 0;
  Index step = 1;
  const Index* list = nullptr;

  GRAFT_BODY Index operator[](Index i) const { return list != nullptr ? list[i] : first + i * step; }
};

// No two targets may be the same.
struct MoveEntries {
  enum class Mode { insert, add, max };

  const Scalar* from;
  Places sources;
  Scalar* to;
  Places targets;
  Mode mode = Mode::insert;

  GRAFT_BODY void operator()(Index i) const {
    const Index source = sources[i];
    const Index target = targets[i];
    if (source < 0 || target < 0) return;
    const Scalar value = from[source];
    if (mode == Mode::add) {
      to[target] += value;
    } else if (mode == Mode::insert || real_part(to[target]) < real_part(value)) {
      to[target] = value;
    }
  }
};

struct FindFirst {
  const Scalar* x;
  Real value;
  Index* first;

  GRAFT_BODY void operator()(Index i) const {
    if (real_part(x[i]) == value) atomic_lower(first, i);
  }
};

}  // namespace graft
