// The vector types seqgraft and mpigraft: PETSc's standard vectors with their storage and arithmetic replaced.
#pragma once

#include <optional>

#include "device/mirror.hpp"
#include "plugin/boundary.hpp"

namespace graft {

struct VecState {
  Span span;
  std::optional<Span> unplaced;  // its own storage, while an array or another vector's is in its place
};

// Null for a vector of another type.
VecState* state_of(Vec v);

void register_vectors();
void forget_vectors();

// The parts of the types' table of operations.
void install_host_access(_VecOps& ops);
void install_arithmetic(_VecOps& ops);
void install_reductions(_VecOps& ops, bool parallel);

}  // namespace graft
