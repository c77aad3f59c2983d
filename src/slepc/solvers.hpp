// Makes SLEPc's eigensolvers and singular value solvers run on the device where they can.
#pragma once

#include <petscsys.h>

namespace graft {

void hook_eigensolvers(PetscFunctionList& registry);
void hook_singular_value_solvers(PetscFunctionList& registry);

}  // namespace graft
