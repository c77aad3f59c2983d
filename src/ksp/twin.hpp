// An application's stock matrix has a twin of Graft's type, which solves use in its place. The original is only read.
#pragma once

#include "petsc/boundary.hpp"

namespace graft {

// An assembled AIJ, BAIJ or SBAIJ matrix of PETSc's own.
bool can_have_twin(Mat A);

// Collective. Has A's present values and null spaces, is the same Mat for as long as A lives, and changes its id when
// its pattern changes.
Mat current_twin(Mat A);

}  // namespace graft
