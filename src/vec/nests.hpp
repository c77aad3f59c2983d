// Nest vectors. They have no values of their own, so a scope takes their parts.
#pragma once

#include <vector>

#include "petsc/type_name.hpp"

namespace graft {

inline bool is_nest(Vec v) { return has_type(v, VECNEST); }

// Empty unless it is a nest.
std::vector<Vec> parts_of(Vec v);
// The vectors that hold its values: itself, unless it is a nest or null.
std::vector<Vec> leaves_of(Vec v);

// Gives a nest, and so its duplicates, operations that suit a device. They are PETSc's own outside a scope.
void make_nest_adoptable(Vec v);

// Makes those nests forget their cached norms, after their parts have changed behind their backs.
void touch_nests(MPI_Comm comm);

}  // namespace graft
