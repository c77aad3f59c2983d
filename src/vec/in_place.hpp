// Turns a standard vector into Graft's and back, keeping its host array and its ghosts.
#pragma once

#include "petsc/type_name.hpp"
#include "vec/types.hpp"

namespace graft {

// Of exactly the type seq or mpi, and not Graft's.
bool is_standard(Vec v);

// Of a ghosted vector, standard or Graft's; or null.
Vec local_form_of(Vec v);

// Nothing moves, and the vector keeps its name, as do its duplicates. Not collective.
void graft_in_place(Vec v);
// Undoes that: the host array gets the current values. If that fails, the vector is standard all the same.
void ungraft_in_place(Vec v);

// Names a Graft vector and its local form for Graft's types, or for their parents.
void rename_as_graft(Vec v);
void rename_as_parent(Vec v);

void duplicate_ghosted(Vec original, Vec* duplicate);

// Shows a Graft vector under its parent's name for a scope.
class ParentName {
 public:
  explicit ParentName(Vec v) : vector_(v), name_(header(v)->type_name) {
    if (state_of(v) != nullptr) header(v)->type_name = const_cast<char*>(parent_type_of(v));
  }
  ~ParentName() { header(vector_)->type_name = name_; }
  ParentName(const ParentName&) = delete;
  ParentName& operator=(const ParentName&) = delete;

 private:
  Vec vector_;
  char* name_;
};

}  // namespace graft
