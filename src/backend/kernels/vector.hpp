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

struct FindFirst {
  const Scalar* x;
  Real value;
  Index* first;

  GRAFT_BODY void operator()(Index i) const {
    if (real_part(x[i]) == value) atomic_lower(first, i);
  }
};

}  // namespace graft
