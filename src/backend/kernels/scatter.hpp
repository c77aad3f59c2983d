// Kernels that pack, unpack and move entries by their places.
#pragma once

#include "backend/kernels/vector.hpp"

namespace graft {

struct Pack {
  const Index* source;
  const Scalar* from;
  Scalar* to;

  GRAFT_BODY void operator()(Index i) const { to[i] = from[source[i]]; }
};

enum class Combine { insert, add, max, min };

// One call for each distinct target, which takes its sources in a fixed order, so that sums repeat bit for bit.
struct CombineEntries {
  const Scalar* from;
  Places sources;
  Scalar* to;
  Places targets;
  Places group_start{};  // of each target's sources
  Combine how = Combine::insert;

  GRAFT_BODY void operator()(Index group) const {
    const Index end = group_start[group + 1];
    Scalar& target = to[targets[group]];
    if (how == Combine::insert) {
      target = from[sources[end - 1]];
      return;
    }
    Scalar result = target;
    for (Index k = group_start[group]; k < end; ++k) {
      const Scalar value = from[sources[k]];
      if (how == Combine::add) {
        result += value;
      } else if ((real_part(result) < real_part(value)) == (how == Combine::max)) {
        result = value;
      }
    }
    target = result;
  }
};

}  // namespace graft
