// SLEPc, if the program has it. Graft is not linked with it, and calls none of its functions.
#pragma once

#include <petscsys.h>

namespace graft {

// Hooks its bases and solvers once it has registered them, whenever it is loaded.
void watch_for_slepc();

// The function above calls these.
void hook_bases(PetscFunctionList& registry);
void hook_eigensolvers(PetscFunctionList& registry);
void hook_polynomial_solvers(PetscFunctionList& registry);
void hook_singular_value_solvers(PetscFunctionList& registry);

}  // namespace graft
