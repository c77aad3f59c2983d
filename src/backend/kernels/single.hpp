// Values that are stored in single precision. Arithmetic on them is in full precision, except in a direct solver's
// fronts.
#pragma once

#include <cfloat>

#include "backend/scalar.hpp"

namespace graft {

enum class Precision { full, single };

GRAFT_BODY Single narrowed(Scalar a) { return static_cast<Single>(a); }
template <class Stored>
GRAFT_BODY Scalar widened(Stored a) {
  return static_cast<Scalar>(a);
}

// Calls work with a value of the type that has this precision.
template <class Work>
auto in_precision(Precision precision, Work work) {
  // NOLINTNEXTLINE(bugprone-branch-clone): the types differ unless the build has single precision
  return precision == Precision::single ? work(Single()) : work(Scalar());
}

inline std::size_t bytes_in(Precision precision) {
  return precision == Precision::single ? sizeof(Single) : sizeof(Scalar);
}

// A reducer: 1 if a value would overflow, or lose more than its rounding.
struct LeavesSingleRange {
  using Value = Index;

  const Scalar* value;

  GRAFT_BODY static Value identity() { return 0; }
  GRAFT_BODY static Value join(Value a, Value b) { return greatest(a, b); }
  GRAFT_BODY Value operator()(Index i) const {
    const Real size = magnitude(value[i]);
    return size == 0 || (size >= FLT_MIN && size <= FLT_MAX) ? 0 : 1;
  }
};

struct NarrowValues {
  const Scalar* full;
  Single* single;

  GRAFT_BODY void operator()(Index i) const { single[i] = narrowed(full[i]); }
};

}  // namespace graft
