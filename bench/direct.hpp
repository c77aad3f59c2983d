// A library's product as an application would call it, with no PETSc and none of Graft in between. Each is a module,
// since the library may be missing, or need its own compiler.
#pragma once

#include "backend/kernels/csr.hpp"

namespace bench {

class DirectProduct {
 public:
  virtual ~DirectProduct() = default;
  // Multiplies x by the matrix `count` times over, and waits.
  virtual void chain(int count) = 0;
  virtual void fetch_result(graft::Scalar* to) = 0;
};

// What the module exports as `make_direct_product`. It copies the square matrix and x from the host.
using MakeDirectProduct = DirectProduct* (*)(const graft::CsrView& matrix, graft::Index block_size,
                                             const graft::Scalar* x);

}  // namespace bench
