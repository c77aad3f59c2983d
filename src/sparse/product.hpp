// Products of sparse matrices on the device: the pattern once, and then the values as often as they change.
#pragma once

#include "sparse/transpose.hpp"

namespace graft {

// Finding the pattern takes workspace of at most twice the size of the factors' patterns, or what the longest row
// needs.
class SparseProduct {
 public:
  enum class Kind { ab, atb, btab };

  // Refuses, as unsupported, a factor with a row of more than `longest` entries, and a result past what an Index holds.
  SparseProduct(Device& device, Kind kind, CsrPattern a, CsrPattern b, Index longest = kMaxIndex);

  const CsrPattern& pattern() const { return result_; }
  // For a result that has other entries as well. Throws if it lacks any.
  void widen_to(const HostCsr& result);

  // With the values of matrices that have the factors' patterns.
  Csr of(const SharedValues& a, const SharedValues& b) const;

 private:
  Device& device_;
  Kind kind_;
  CsrPattern a_, b_, ab_, result_;
  std::optional<Transposition> left_;
};

inline Csr multiply(Device& device, const Csr& a, const Csr& b) {
  return SparseProduct(device, SparseProduct::Kind::ab, a.pattern, b.pattern).of(a.values, b.values);
}

// The transpose of p, times a, times p.
inline Csr galerkin(Device& device, const Csr& a, const Csr& p) {
  return SparseProduct(device, SparseProduct::Kind::btab, a.pattern, p.pattern).of(a.values, p.values);
}

}  // namespace graft
