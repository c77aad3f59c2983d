// The vector types seqgraft and mpigraft: PETSc's standard vectors with their storage and arithmetic replaced.
#pragma once

#include <optional>

#include "device/mirror.hpp"
#include "petsc/boundary.hpp"
#include "petsc/runtime.hpp"

namespace graft {

struct Loan;

// What a vector was before it was changed in place. Its parent's data still hold the host array and the ghosts.
struct Standard {
  _VecOps ops;
  PetscScalar* unplaced_array;
  Vec local_form;  // null unless it is ghosted
};

struct VecState {
  std::unique_ptr<Standard> standard;
  Span span;
  std::shared_ptr<Loan> loan;    // of a subvector
  std::optional<Span> unplaced;  // its own storage, while an array or another vector's is in its place
};

// Null for a vector of another type.
VecState* state_of(Vec v);

// A vector of Graft's type over storage that exists. Nothing is communicated if the layout is set up.
Vec create_view(PetscLayout layout, VecType type, Span span);

// The public start of the parents' data.
struct ParentData {
  VECHEADER
};

inline ParentData& parent_data(Vec v) { return *static_cast<ParentData*>(v->data); }

// Gives a vector with its parent's data Graft's operations. Its name stays.
void attach_state(Vec v, bool is_parallel, std::unique_ptr<VecState> state);

// A Graft vector's type and its parent, whichever of the two names it bears.
VecType graft_type_of(Vec v);
VecType parent_type_of(Vec v);

void register_vectors();

// The parts of the types' table of operations.
void install_host_access(_VecOps& ops);
void install_subvectors(_VecOps& ops);
void install_strides(_VecOps& ops);
void install_coo(_VecOps& ops);
void install_arithmetic(_VecOps& ops);
void install_reductions(_VecOps& ops, bool parallel);

// What that table has no entry for.
void redirect_indexed_copy();
void redirect_strides();
void redirect_ghosts();
void redirect_retyping();

}  // namespace graft
