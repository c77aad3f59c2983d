// Ghosted Graft vectors. The parent makes and updates the ghosts, but up to PETSc 3.24 only under its own name.
#include "petsc/hooks.hpp"
#include "vec/device_scope.hpp"
#include "vec/in_place.hpp"

namespace graft {
namespace {

template <auto Replacement, class... Arguments>
PetscErrorCode as_parent(Vec v, Arguments... arguments) {
  if (v == nullptr) return original<Replacement>(v, arguments...);
  const OtherName name(v);
  return original<Replacement>(v, arguments...);
}

PetscErrorCode VecGhostGetLocalForm_Graft(Vec v, Vec* local) { return as_parent<VecGhostGetLocalForm_Graft>(v, local); }

PetscErrorCode VecGhostIsLocalForm_Graft(Vec v, Vec local, PetscBool* answer) {
  return as_parent<VecGhostIsLocalForm_Graft>(v, local, answer);
}

PetscErrorCode VecGhostUpdateBegin_Graft(Vec v, InsertMode how, ScatterMode way) {
  return as_parent<VecGhostUpdateBegin_Graft>(v, how, way);
}

PetscErrorCode VecGhostUpdateEnd_Graft(Vec v, InsertMode how, ScatterMode way) {
  return as_parent<VecGhostUpdateEnd_Graft>(v, how, way);
}

PetscErrorCode VecMPISetGhost_Graft(Vec v, PetscInt count, const PetscInt* ghosts) {
  if (v == nullptr || !is_named(v) || std::strcmp(parent_type_of(v), VECMPI) != 0) {
    return original<VecMPISetGhost_Graft>(v, count, ghosts);
  }
  return guarded([&] {
    const DeviceScope::Suspension on_host;
    check(VecSetType(v, VECMPI));
    check(original<VecMPISetGhost_Graft>(v, count, ghosts));
    graft_in_place(v, Residency::named);
    rename_as_graft(v);
    // The values are gone, and so must be their cached norms.
    check(PetscObjectStateIncrease(header(v)));
  });
}

PetscErrorCode (*parent_mapping)(Vec, ISLocalToGlobalMapping*) = nullptr;

PetscErrorCode VecGetLocalToGlobalMapping_Graft(Vec v, ISLocalToGlobalMapping* mapping) {
  const OtherName name(v);
  return parent_mapping(v, mapping);
}

}  // namespace

void install_ghosts(_VecOps& ops) {
  if (auto* operation = compat::mapping_operation(ops))
    take_over(*operation, VecGetLocalToGlobalMapping_Graft, parent_mapping);
}

void redirect_ghosts() {
  GRAFT_REDIRECT(VecGhostGetLocalForm, VecGhostGetLocalForm_Graft);
  GRAFT_REDIRECT(VecGhostIsLocalForm, VecGhostIsLocalForm_Graft);
  GRAFT_REDIRECT(VecGhostUpdateBegin, VecGhostUpdateBegin_Graft);
  GRAFT_REDIRECT(VecGhostUpdateEnd, VecGhostUpdateEnd_Graft);
  GRAFT_REDIRECT(VecMPISetGhost, VecMPISetGhost_Graft);
}

}  // namespace graft
