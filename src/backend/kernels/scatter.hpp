// Kernels that pack and unpack the entries of an exchange.
#pragma once

#include "backend/scalar.hpp"

namespace graft {

struct Pack {
  const Index* source;
  const Scalar* from;
  Scalar* to;

  GRAFT_BODY void operator()(Index i) const { to[i] = from[source[i]]; }
};

// For each distinct target: adds its sources in a fixed order, so that sums repeat bit for bit.
struct AddGroups {
  const Index* target;
  const Index* group_start;
  const Index* source;
  const Scalar* from;
  Scalar* to;

  GRAFT_BODY void operator()(Index group) const {
    Scalar sum = to[target[group]];
    for (Index k = group_start[group]; k < group_start[group + 1]; ++k) sum += from[source[k]];
    to[target[group]] = sum;
  }
};

}  // namespace graft
