// What Graft adds to PETSc's preconditioners. Their types, options and results stay PETSc's.
#pragma once

#include "petsc/boundary.hpp"

namespace graft {

void register_factors();
void wrap_jacobi();
void wrap_block_jacobi();
void wrap_point_block_jacobi();
void wrap_host_methods();

inline void register_preconditioners() {
  register_factors();
  wrap_jacobi();
  wrap_block_jacobi();
  wrap_point_block_jacobi();
  wrap_host_methods();
}

}  // namespace graft
