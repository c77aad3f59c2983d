// New values for a submatrix that was extracted before. PETSc would search all rows again, and send messages; this
// remembers where each entry comes from.
#pragma once

#include "mat/state.hpp"

namespace graft {

using CreateSubMatrix = PetscErrorCode (*)(Mat, IS, IS, MatReuse, Mat*);

// These are a submatrix's places in the whole, counted from the rank's first.
using RowsAndColumns = std::array<std::vector<Index>, 2>;

// Collective. Does what `stock`, which is MatCreateSubMatrix, does with MAT_REUSE_MATRIX. The places are null unless
// both matrices are assembled stock AIJ, and the index sets have only this rank's rows and columns.
void refill_submatrix(CreateSubMatrix stock, Mat A, IS rows, IS columns, Mat part, const RowsAndColumns* places);

}  // namespace graft
