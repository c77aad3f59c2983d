// How PETSc's SOR treats a sequential matrix's groups of rows with equal patterns.
#pragma once

#include "petsc/boundary.hpp"
#include "precond/relaxation.hpp"

namespace graft {

// The sizes of those that it relaxes as blocks; none if it relaxes single rows.
std::vector<HostIndex> relaxed_inodes(Mat A, Real omega, Real shift);

// Block after block, each by columns; nothing if one is singular.
std::optional<std::vector<Scalar>> invert_diagonal_blocks(Mat A, const std::vector<HostIndex>& sizes);

inline Passes passes_of(MatSORType type, std::int64_t count) {
  return {(type & (SOR_FORWARD_SWEEP | SOR_LOCAL_FORWARD_SWEEP)) != 0,
          (type & (SOR_BACKWARD_SWEEP | SOR_LOCAL_BACKWARD_SWEEP)) != 0, (type & SOR_ZERO_INITIAL_GUESS) != 0, count};
}

}  // namespace graft
