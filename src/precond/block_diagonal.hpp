// Square dense blocks along a diagonal, on the device.
#pragma once

#include "sparse/stored_values.hpp"

namespace graft {

class BlockDiagonal {
 public:
  // The values come block after block, each by columns. The first has them on the device.
  BlockDiagonal(Device& device, Index size, Buffer<Scalar> values, Precision precision);
  BlockDiagonal(Device& device, Index rows, Index size, const Scalar* values, Precision precision);
  BlockDiagonal(Device& device, const std::vector<HostIndex>& sizes, const Scalar* values, Precision precision);

  static std::size_t values_for(const std::vector<HostIndex>& sizes);

  Index rows() const { return rows_; }
  std::size_t values() const { return value_.size(); }
  void multiply(const Scalar* x, Scalar* y, bool transposed = false) const { multiply(x, nullptr, y, transposed); }
  // `source` has each row's place in x, or is null.
  void multiply(const Scalar* x, const Index* source, Scalar* y, bool transposed = false) const;

 private:
  Device& device_;
  Index rows_ = 0;
  Index size_ = 0;
  Buffer<Index> block_of_, first_row_, first_value_;
  StoredValues value_;
};

// y may be x.
inline void multiply_pointwise(Device& device, Index rows, const Scalar* scale, const Scalar* x, Scalar* y) {
  device.for_each(rows, MultiplyBlocks<Scalar>{{1}, scale, false, x, nullptr, y});
}

}  // namespace graft
