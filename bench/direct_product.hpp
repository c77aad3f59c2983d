// Loads a module that calls a library directly.
#pragma once

#include <memory>

#include "direct.hpp"
#include "workloads.hpp"

namespace bench {

// Throws Skipped where that cannot run.
std::unique_ptr<DirectProduct> load_direct_product(const std::string& library, const Csr& csr,
                                                   const std::vector<PetscScalar>& x);

}  // namespace bench
