// Products of sparse matrices on the device: the pattern once, and then the values as often as they change.
#pragma once

#include "sparse/transpose.hpp"

namespace graft {

class RowBuilder;

// The last two kinds keep a transpose.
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
  // Calls use(recipe). With ab_, `b` has the values of that.
  template <class Use>
  auto with_recipe(const Scalar* a, const Scalar* b, const Scalar* transposed, Use use) const;

  Device& device_;
  Kind kind_;
  CsrPattern a_, b_, result_;
  std::optional<Transposition> left_;
  std::shared_ptr<const SparseProduct> ab_;  // of a triple product that takes two steps
  std::shared_ptr<const RowBuilder> builder_;
};

// These find the pattern and the values together. The first keeps the `most` largest entries of a row, none below
// `drop` times the largest, and scales them to the row's sum.
Csr multiply(Device& device, const Csr& a, const Csr& b, Index most = kMaxIndex, Real drop = 0);
// Nothing if it has more than `most` nonzeros, which is known before they take any memory; or if its heavy rows have
// about that many terms.
std::optional<Csr> multiply_within(Device& device, std::int64_t most, const Csr& r, const Csr& a, const Csr& p);

// The values alone, for the pattern of an earlier product.
Csr multiply_into(Device& device, const CsrPattern& pattern, const Csr& r, const Csr& a, const Csr& p);

}  // namespace graft
