// The vector types seqgraft and mpigraft: PETSc's standard vectors with their storage and arithmetic replaced.
#pragma once

#include <optional>

#include "device/mirror.hpp"
#include "plugin/boundary.hpp"

namespace graft {

struct Loan;

struct VecState {
  Span span;
  std::shared_ptr<Loan> loan;    // of a subvector
  std::optional<Span> unplaced;  // its own storage, while an array or another vector's is in its place
};

// Null for a vector of another type.
VecState* state_of(Vec v);

// A vector of Graft's type over storage that exists. Nothing is communicated if the layout is set up.
Vec create_view(PetscLayout layout, VecType type, Span span);

void register_vectors();
void forget_vectors();

// The parts of the types' table of operations.
void install_host_access(_VecOps& ops);
void install_subvectors(_VecOps& ops);
void install_strides(_VecOps& ops);
void install_arithmetic(_VecOps& ops);
void install_reductions(_VecOps& ops, bool parallel);

// What that table has no entry for.
void redirect_indexed_copy();
void redirect_strides();

}  // namespace graft
