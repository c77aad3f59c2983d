// Which rows of a sequential matrix PETSc's SOR relaxes together.
#pragma once

#include "petsc/boundary.hpp"
#include "precond/relaxation.hpp"

namespace graft {

// The sizes of the inodes that it relaxes as blocks; none if it relaxes single rows.
std::vector<HostIndex> relaxed_inodes(Mat A, Real omega, Real shift);

struct RelaxedRows {
  RelaxedRows(Mat A, Real omega, Real shift);

  std::vector<HostIndex> inodes;
  Index size = 1;  // if the pattern is made of the blocks that are relaxed; 0 for inodes that are not such
  Relaxation::Settings settings;
};

// This is false for what PETSc refuses to do with a block matrix, and for two faults of PETSc's that the device would
// have to copy. With BAIJ's blocks of size 1, its first backward sweep takes each row's diagonal entry from the next
// row. For a parallel SBAIJ matrix, it squares the count of local sweeps.
bool device_can_relax(Mat A, Real omega, Real shift, MatSORType type, PetscInt local_its);

// Block after block, each by columns; nothing if one is singular.
std::optional<std::vector<Scalar>> invert_diagonal_blocks(Mat A, const std::vector<HostIndex>& sizes);

inline Passes passes_of(MatSORType type, std::int64_t count) {
  return {(type & (SOR_FORWARD_SWEEP | SOR_LOCAL_FORWARD_SWEEP)) != 0,
          (type & (SOR_BACKWARD_SWEEP | SOR_LOCAL_BACKWARD_SWEEP)) != 0, (type & SOR_ZERO_INITIAL_GUESS) != 0, count};
}

}  // namespace graft
