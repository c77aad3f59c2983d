// Turns a standard vector into Graft's and back, keeping its host array and its ghosts.
#pragma once

#include "petsc/type_name.hpp"
#include "vec/types.hpp"

namespace graft {

// Of exactly the type seq or mpi, and not Graft's.
bool is_standard(Vec v);

// Of a ghosted vector, standard or Graft's; or null.
Vec local_form_of(Vec v);

// Whether a standard vector's array is the one that it allocated.
inline bool owns_array(Vec v) { return parent_data(v).array == parent_data(v).array_allocated; }

// Nothing moves, and the vector keeps its name. Not collective.
void graft_in_place(Vec v, Residency residency);
// The same for a vector that holds zeros.
void graft_zeros_in_place(Vec v, Residency residency);
// Undoes that: the host array gets the current values. If that fails, the vector is standard all the same.
void ungraft_in_place(Vec v);

// Names a Graft vector and its local form for Graft's types, or for their parents.
void rename_as_graft(Vec v);
void rename_as_parent(Vec v);

// A standard duplicate of a ghosted Graft vector.
Vec duplicate_ghosted(Vec original);

// Shows a Graft vector under its parent's name, until the result's end.
inline auto shown_as_parent(Vec v) {
  return shown_as(v, state_of(v) != nullptr ? parent_type_of(v) : header(v)->type_name);
}

}  // namespace graft
