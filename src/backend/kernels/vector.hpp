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

struct Enumerate {
  Index* data;

  GRAFT_BODY void operator()(Index i) const { data[i] = i; }
};

struct Conjugate {
  Scalar* x;

  GRAFT_BODY void operator()(Index i) const { x[i] = conjugate(x[i]); }
};

// A reducer.
struct SumCounts {
  using Value = std::int64_t;

  const Index* count;

  GRAFT_BODY static Value identity() { return 0; }
  GRAFT_BODY static Value join(Value a, Value b) { return a + b; }
  GRAFT_BODY Value operator()(Index i) const { return count[i]; }
};

struct Swap {
  Scalar* x;
  Scalar* y;

  GRAFT_BODY void operator()(Index i) const { swap_values(x[i], y[i]); }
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
