// Quicker MatSetValues for AIJ and BAIJ matrices that have been assembled before. It needs no device.
#pragma once

#include <petsc/private/matimpl.h>

namespace graft {

// Gives such a matrix the quicker operations, if -graft_assembly asks for them.
void hook_assembly(Mat A);
void redirect_stencils();

// Whether values are being set in a matrix that has been assembled before. Only PETSc's own operations set them while
// it counts as assembled, and they may have cut its rows short.
inline bool is_being_refilled(Mat A) { return A->was_assembled == PETSC_TRUE && A->assembled == PETSC_FALSE; }

}  // namespace graft
