// How a product reads x. A load is apart from the use of its result, so that many can be under way.
#pragma once

#include "backend/kernels/program.hpp"

namespace graft {

struct StoredInput {
  using Loaded = Scalar;

  const Scalar* x;

  GRAFT_BODY Loaded load(Index i) const { return x[i]; }
  GRAFT_BODY static Scalar value(Loaded loaded) { return loaded; }
};

// The sum of two terms, rounded as a program's step will round it.
struct CombinedInput {
  struct Loaded {
    Scalar first, second;
  };

  Term first{}, second{};

  GRAFT_BODY bool is_given() const { return first.x != nullptr; }
  GRAFT_BODY Loaded load(Index i) const { return {first.x[i], second.x[i]}; }
  GRAFT_BODY Scalar value(Loaded loaded) const {
    Scalar sum = Real(-0.0);
    sum += first.coefficient * loaded.first;
    return sum += second.coefficient * loaded.second;
  }
};

}  // namespace graft
