// Which standard vectors the program may read or write through a pointer, at any time that its code runs.
#pragma once

#include <petscvec.h>

namespace graft {

void redirect_vector_exposure();

// Not collective. The array of any other vector may be out of date until the program asks PETSc for it.
bool is_exposed(Vec v);

}  // namespace graft
