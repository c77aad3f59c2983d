// Dense products by cuBLAS.
#pragma once

#include <cublas_v2.h>

#include "backend/backend.hpp"
#include "backend/cuda/runtime.hpp"

namespace graft::cuda {

class Cublas {
 public:
  explicit Cublas(cudaStream_t stream);

  template <class T>
  void multiply(const DenseProductOf<T>& product) const;

 private:
  static void destroy(cublasHandle_t handle);

  Owned<cublasHandle_t, destroy> handle_;
};

}  // namespace graft::cuda
