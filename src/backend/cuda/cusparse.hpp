// Products by cuSPARSE.
#pragma once

#include <cusparse.h>

#include "backend/backend.hpp"
#include "backend/cuda/runtime.hpp"

namespace graft::cuda {

class Cusparse {
 public:
  explicit Cusparse(cudaStream_t stream);

  // The result must not outlive this object.
  std::unique_ptr<VendorMatrix> matrix(const CsrView& csr) const;

 private:
  static void destroy(cusparseHandle_t handle);

  Owned<cusparseHandle_t, destroy> handle_;
};

}  // namespace graft::cuda
