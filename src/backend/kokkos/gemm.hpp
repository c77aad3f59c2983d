// Kokkos Kernels' dense product.
#pragma once

#include "backend/kokkos/space.hpp"

namespace graft::kokkos {

void gemm(const DenseProduct& product);

}  // namespace graft::kokkos
