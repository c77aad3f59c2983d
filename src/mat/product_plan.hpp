// What the symbolic phase of a product of sequential matrices leaves on the device for the numeric one.
#pragma once

#include "mat/state.hpp"

namespace graft {

// AB, AtB, or PtAP with B for P. Each factor is seqaij or Graft's subclass of it.
struct Factors {
  MatProductType type;
  Mat A, B;

  // Whether the device's kernels pay: the work is more than their launches, and no row is too long for them.
  bool suit_device() const;
};

class ProductPlan {
 public:
  explicit ProductPlan(const Factors& factors);

  // Whether it was made for these matrices, with the patterns that they have now.
  bool serves(const Factors& factors) const;
  const DevicePattern& pattern() const { return result_; }
  // For a result that has other entries as well. Throws if it lacks any.
  void widen_to(const HostCsr& result);

  Buffer<Scalar> values(const Factors& factors) const;

 private:
  using Key = std::array<std::int64_t, 9>;
  static Key key_of(const Factors& factors);

  Key key_;
  DevicePattern a_, b_, ab_, transpose_, result_;
  Buffer<Index> origin_;  // of the transpose's values
};

}  // namespace graft
