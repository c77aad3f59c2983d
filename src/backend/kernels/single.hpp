// Values that are stored in single precision. Arithmetic on them is in full precision.
#pragma once

#include <cfloat>

#include "backend/scalar.hpp"

namespace graft {

enum class Precision { full, single };

struct SingleComplex {
  float re, im;
};
using Single = std::conditional_t<GRAFT_COMPLEX != 0, SingleComplex, float>;

GRAFT_BODY float narrowed(Real a) { return static_cast<float>(a); }
GRAFT_BODY SingleComplex narrowed(Complex a) { return {static_cast<float>(a.re), static_cast<float>(a.im)}; }
GRAFT_BODY Real widened(float a) { return a; }
GRAFT_BODY Real widened(double a) { return static_cast<Real>(a); }
GRAFT_BODY Complex widened(SingleComplex a) { return {a.re, a.im}; }
GRAFT_BODY Complex widened(Complex a) { return a; }
GRAFT_BODY SingleComplex load_once(const SingleComplex* at) { return {at->re, load_once(&at->im)}; }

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
