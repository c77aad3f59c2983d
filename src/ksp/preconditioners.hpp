// Graft's multigrid, and what it adds to PETSc's preconditioners, whose types and options stay PETSc's.
#pragma once

#include <petscpc.h>

#include "petsc/boundary.hpp"

namespace graft {

void wrap_ilu();
void wrap_jacobi();
void wrap_block_jacobi();
void wrap_point_block_jacobi();
void wrap_field_split();
void wrap_direct_solvers();
void wrap_host_methods();
void wrap_usages();
void register_multigrid();
void wrap_multigrid_requests();

// Of a point-block Jacobi that is set up.
bool has_blocks_on_device(PC pc);

// Of an SOR: whether -pc_sor_ordering_type asks for that.
bool relaxes_by_colours(PC pc);

inline void register_preconditioners() {
  wrap_ilu();
  wrap_jacobi();
  wrap_block_jacobi();
  wrap_point_block_jacobi();
  wrap_field_split();
  wrap_direct_solvers();
  wrap_host_methods();
  wrap_usages();
  register_multigrid();
  wrap_multigrid_requests();
}

}  // namespace graft
