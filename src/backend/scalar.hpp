// The scalar type of this build, and arithmetic on it that runs on any back end.
#pragma once

#include <cmath>
#include <cstring>
#include <type_traits>

#include "backend/config.hpp"
#include "backend/portable.hpp"

namespace graft {

using Real = std::conditional_t<GRAFT_SINGLE != 0, float, double>;
using HostIndex = std::conditional_t<GRAFT_WIDE_HOST_INDEX != 0, std::int64_t, std::int32_t>;

GRAFT_BODY float real_part(float a) { return a; }
GRAFT_BODY double real_part(double a) { return a; }
GRAFT_BODY float conjugate(float a) { return a; }
GRAFT_BODY double conjugate(double a) { return a; }
GRAFT_BODY float magnitude(float a) { return std::fabs(a); }
GRAFT_BODY double magnitude(double a) { return std::fabs(a); }
GRAFT_BODY Real exponential(Real a) { return std::exp(a); }
GRAFT_BODY Real logarithm(Real a) { return std::log(a); }
GRAFT_BODY bool is_nan(Real a) { return a != a; }  // NOLINT(misc-redundant-expression)
GRAFT_BODY Real infinity() { return static_cast<Real>(HUGE_VAL); }

// Laid out as std::complex, which device code cannot use.
template <class R>
struct ComplexOf {
  R re, im;

  ComplexOf() = default;
  GRAFT_BODY constexpr ComplexOf(R real, R imaginary = 0) : re(real), im(imaginary) {}
  template <class Other>
  GRAFT_BODY constexpr explicit ComplexOf(ComplexOf<Other> a) : re(static_cast<R>(a.re)), im(static_cast<R>(a.im)) {}

  friend GRAFT_BODY ComplexOf operator+(ComplexOf a, ComplexOf b) { return {a.re + b.re, a.im + b.im}; }
  friend GRAFT_BODY ComplexOf operator-(ComplexOf a, ComplexOf b) { return {a.re - b.re, a.im - b.im}; }
  friend GRAFT_BODY ComplexOf operator-(ComplexOf a) { return {-a.re, -a.im}; }
  friend GRAFT_BODY ComplexOf operator*(ComplexOf a, ComplexOf b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  friend GRAFT_BODY ComplexOf operator/(ComplexOf a, ComplexOf b) {
    // Scaled first, so that |b|^2 neither overflows nor vanishes.
    const R scale = greatest(std::fabs(b.re), std::fabs(b.im));
    const ComplexOf unit{b.re / scale, -b.im / scale};
    const R divisor = b.re * unit.re - b.im * unit.im;
    const ComplexOf product = a * unit;
    return {product.re / divisor, product.im / divisor};
  }
  friend GRAFT_BODY ComplexOf& operator+=(ComplexOf& a, ComplexOf b) { return a = a + b; }
  friend GRAFT_BODY ComplexOf& operator-=(ComplexOf& a, ComplexOf b) { return a = a - b; }
  friend GRAFT_BODY ComplexOf& operator*=(ComplexOf& a, ComplexOf b) { return a = a * b; }
  friend GRAFT_BODY bool operator==(ComplexOf a, ComplexOf b) { return a.re == b.re && a.im == b.im; }
  friend GRAFT_BODY bool operator!=(ComplexOf a, ComplexOf b) { return !(a == b); }
  friend GRAFT_BODY R real_part(ComplexOf a) { return a.re; }
  friend GRAFT_BODY ComplexOf conjugate(ComplexOf a) { return {a.re, -a.im}; }
  friend GRAFT_BODY R magnitude(ComplexOf a) { return std::hypot(a.re, a.im); }
  friend GRAFT_BODY ComplexOf load_once(const ComplexOf* at) { return {at->re, load_once(&at->im)}; }
};
using Complex = ComplexOf<Real>;

GRAFT_BODY Complex exponential(Complex a) {
  const Real radius = std::exp(a.re);
  return {radius * std::cos(a.im), radius * std::sin(a.im)};
}
GRAFT_BODY Complex logarithm(Complex a) { return {std::log(magnitude(a)), std::atan2(a.im, a.re)}; }

using Scalar = std::conditional_t<GRAFT_COMPLEX != 0, Complex, Real>;
// A scalar in single precision, which may be the same type.
using Single = std::conditional_t<GRAFT_COMPLEX != 0, ComplexOf<float>, float>;
template <class T>
using RealOf = decltype(magnitude(T()));

GRAFT_BODY std::uint64_t mix_hash(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15ULL;
  return hash ^ (hash >> 29U);
}

// For codings that work on the bits of a real double.
constexpr bool kScalarIsDouble = std::is_same_v<Scalar, double>;

GRAFT_BODY std::uint64_t bits_of(double value) {
  std::uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

GRAFT_BODY double double_of(std::uint64_t bits) {
  double value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// A scalar's bit pattern. Lossless codings compare these, since == confuses 0 with -0 and never matches a NaN.
class ScalarBits {
 public:
  GRAFT_BODY explicit ScalarBits(Scalar value) { memcpy(word_, &value, sizeof value); }

  GRAFT_BODY bool operator==(const ScalarBits& other) const {
    return word_[0] == other.word_[0] && word_[1] == other.word_[1];
  }
  GRAFT_BODY std::uint64_t hash() const { return mix_hash(mix_hash(0, word_[0] ^ (word_[0] >> 32U)), word_[1]); }

 private:
  std::uint64_t word_[2] = {0, 0};
};

}  // namespace graft
