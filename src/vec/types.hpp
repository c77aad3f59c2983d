// Graft's vectors: PETSc's standard ones with their storage and arithmetic replaced.
#pragma once

#include <optional>

#include "device/mirror.hpp"
#include "petsc/boundary.hpp"
#include "petsc/runtime.hpp"

namespace graft {

struct SubvectorOrigin;
class DeviceScope;
struct SolverStore;

// What a vector was before it was changed in place. Its parent's data still hold the host array and the ghosts.
struct Standard {
  _VecOps ops;
  PetscScalar* unplaced_array;
  Vec local_form;  // null unless it is ghosted
};

// Why a vector is Graft's. The last two bear PETSc's names; see device_scope.hpp.
enum class Residency {
  named,     // its type was asked for, and it is always on the device
  resident,  // an adopted solve made it
  borrowed,  // it is a standard one, until an adopted solve ends
};

struct VecState {
  Residency residency = Residency::named;
  std::unique_ptr<Standard> standard;
  Span span;
  std::shared_ptr<SubvectorOrigin> origin;
  std::optional<Span> unplaced;  // its own storage, while an array or another vector's is in its place

  DeviceScope* scope = nullptr;        // in which it computes on the device, unless it is named
  std::unique_ptr<_VecOps> host_ops;   // what it has outside that scope
  std::shared_ptr<SolverStore> store;  // of a resident
};

// Null for a vector of another type.
VecState* state_of(Vec v);

inline bool is_named(Vec v) { return state_of(v) != nullptr && state_of(v)->residency == Residency::named; }

// Whether its operations are the device's at present.
inline bool is_attached(Vec v) { return is_named(v) || (state_of(v) != nullptr && state_of(v)->scope != nullptr); }

// A vector like `model`, which is attached, over storage that exists. Nothing is communicated if the layout is set up.
Vec create_view(Vec model, PetscLayout layout, bool is_parallel, Span span);

// The public start of the parents' data.
struct ParentData {
  VECHEADER
};

inline ParentData& parent_data(Vec v) { return *static_cast<ParentData*>(v->data); }

// Gives a vector with its parent's data Graft's storage, and Graft's arithmetic if it is named. Its name stays.
void attach_state(Vec v, bool is_parallel, std::unique_ptr<VecState> state);
void install_device_operations(Vec v);

// A Graft vector's type and its parent, whichever of the two names it bears.
VecType graft_type_of(Vec v);
VecType parent_type_of(Vec v);

// PETSc's own MatCreateVecs, as an operation that lets a scope know the new vectors from duplicates.
PetscErrorCode MatCreateVecs_Announced(Mat A, Vec* right, Vec* left);

void register_vectors();

// The parts of the types' table of operations.
void install_host_access(_VecOps& ops);
void install_subvectors(_VecOps& ops);
void install_strides(_VecOps& ops);
void install_ghosts(_VecOps& ops);
void install_coo(_VecOps& ops);
void install_arithmetic(_VecOps& ops);
void install_reductions(_VecOps& ops, bool parallel);
void install_scatter_access(_VecOps& ops);

// Lets a standard vector take COO arrays that are on the device.
void accept_device_coo(_VecOps& ops);

// What that table has no entry for.
void redirect_indexed_copy();
void redirect_strides();
void redirect_ghosts();
void redirect_retyping();

}  // namespace graft
