// Kokkos Kernels' sparse product.
#pragma once

#include "backend/kokkos/space.hpp"

namespace graft::kokkos {

// It holds Kokkos's memory, so it must be destroyed before Kokkos ends.
std::unique_ptr<VendorMatrix> make_spmv(const CsrView& csr, Index longest_row);

}  // namespace graft::kokkos
