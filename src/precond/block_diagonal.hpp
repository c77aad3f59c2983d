// Square dense blocks along a diagonal, on the device.
#pragma once

#include "device/buffer.hpp"

namespace graft {

class BlockDiagonal {
 public:
  // The values are on the host: block after block, each by columns.
  BlockDiagonal(Device& device, Index rows, Index size, const Scalar* values);
  BlockDiagonal(Device& device, const std::vector<HostIndex>& sizes, const Scalar* values);

  static std::size_t values_for(const std::vector<HostIndex>& sizes);

  Index rows() const { return rows_; }
  std::size_t values() const { return value_.size(); }
  void multiply(const Scalar* x, Scalar* y, bool transposed = false) const;

 private:
  Device& device_;
  Index rows_ = 0;
  Index size_ = 0;
  Buffer<Index> block_of_, first_row_, first_value_;
  Buffer<Scalar> value_;
};

// y may be x.
inline void multiply_pointwise(Device& device, Index rows, const Scalar* scale, const Scalar* x, Scalar* y) {
  device.for_each(rows, MultiplyBlocks{1, nullptr, nullptr, nullptr, scale, false, x, y});
}

}  // namespace graft
