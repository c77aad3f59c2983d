// Loads the module that calls Kokkos Kernels directly.
#pragma once

#include <memory>

#include "kokkos/direct.hpp"
#include "workloads.hpp"

namespace bench {

// Throws Skipped where that cannot run.
std::unique_ptr<DirectProduct> load_direct_product(const Csr& csr, const std::vector<PetscScalar>& x);

}  // namespace bench
