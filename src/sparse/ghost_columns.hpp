// Products with a matrix whose rows are spread over ranks. Each rank has a *diagonal block* in its own columns, which
// is multiplied while the halo travels, and an *off-diagonal block* in those of its ghosts.
#pragma once

#include "sparse/device_matrix.hpp"
#include "sparse/halo.hpp"

namespace graft {

class GhostColumns {
 public:
  // The matrix is null if there are no ghosts.
  struct Operands {
    const DeviceMatrix* off_diagonal;
    const Scalar* x;
    Scalar alpha;
  };
  // Defers the diagonal block's product, and gives its result.
  using Start = std::function<Scalar*()>;

  GhostColumns(Device& device, std::shared_ptr<Halo> halo, Index count)
      : device_(device), halo_(std::move(halo)), count_(count) {}

  // All that can fail belongs in the two functions. Here x is current, and the matrix has the form nonempty_rows.
  void multiply(const char* name, const std::function<Operands()>& prepare, const Start& start);
  // Here the matrix is the off-diagonal block's transpose, and the result has `size` entries.
  void multiply_transposed(const char* name, Index size, const std::function<Operands()>& prepare, const Start& start);

 private:
  Scalar* values();
  Region region() const { return {values_.data(), values_.bytes()}; }

  Device& device_;
  std::shared_ptr<Halo> halo_;
  Index count_;
  Buffer<Scalar> values_;
};

}  // namespace graft
