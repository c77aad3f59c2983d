// The kernel that moves entries by their places.
#pragma once

#include "backend/scalar.hpp"

namespace graft {

// Entry i of a selection: from a list, in which a negative place is skipped, or else evenly spaced.
struct Places {
  Index first = 0;
  Index step = 1;
  const Index* list = nullptr;

  GRAFT_BODY static Places listed(const Index* list) { return {0, 1, list}; }
  GRAFT_BODY Index operator[](Index i) const { return list != nullptr ? list[i] : first + i * step; }
};

enum class Combine { insert, add, max, min };

// One call for each distinct target, which takes its sources in a fixed order, so that sums repeat bit for bit.
struct MoveEntries {
  const Scalar* from;
  Places sources;
  Scalar* to;
  Places targets;
  Combine how = Combine::insert;
  Places group_start{};  // of each target's sources; by default it has one

  GRAFT_BODY void operator()(Index group) const {
    const Index end = group_start[group + 1];
    const Index last = sources[end - 1];
    const Index target = targets[group];
    if (last < 0 || target < 0) return;
    if (how == Combine::insert) {
      to[target] = from[last];
      return;
    }
    Scalar result = to[target];
    for (Index k = group_start[group]; k < end; ++k) {
      const Scalar value = from[sources[k]];
      if (how == Combine::add) {
        result += value;
      } else if ((real_part(result) < real_part(value)) == (how == Combine::max)) {
        result = value;
      }
    }
    to[target] = result;
  }
};

}  // namespace graft
