// MatAXPY on the host where it adds no entries, as twice on each level of GAMG's set-up. AIJ would build a new matrix
// for that, or insert row by row.
#pragma once

#include "petsc/boundary.hpp"

namespace graft {

// Y += alpha*X in place, on several threads, for two assembled sequential AIJ matrices. False, with nothing done,
// unless they have the same sizes and Y has all of X's entries.
bool add_if_subset(Mat Y, PetscScalar alpha, Mat X);

}  // namespace graft
