// Ghosted Graft vectors. The parent makes and updates the ghosts, but up to PETSc 3.24 only under its own name.
#include "petsc/hooks.hpp"
#include "vec/device_scope.hpp"
#include "vec/in_place.hpp"

namespace graft {
namespace {

template <int Distinct, class... Arguments>
PetscErrorCode VecGhost_AsParent(Vec v, Arguments... arguments) {
  const auto stock = original<VecGhost_AsParent<Distinct, Arguments...>>;
  if (v == nullptr) return stock(v, arguments...);
  const auto name = shown_as_parent(v);
  return stock(v, arguments...);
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
  const auto name = shown_as_parent(v);
  return parent_mapping(v, mapping);
}

}  // namespace

void install_ghosts(_VecOps& ops) {
  if (auto* operation = compat::mapping_operation(ops))
    take_over(*operation, VecGetLocalToGlobalMapping_Graft, parent_mapping);
}

void redirect_ghosts() {
  GRAFT_REDIRECT(VecGhostGetLocalForm, VecGhost_AsParent<0, Vec*>);
  GRAFT_REDIRECT(VecGhostIsLocalForm, VecGhost_AsParent<0, Vec, PetscBool*>);
  GRAFT_REDIRECT(VecGhostUpdateBegin, VecGhost_AsParent<0, InsertMode, ScatterMode>);
  GRAFT_REDIRECT(VecGhostUpdateEnd, VecGhost_AsParent<1, InsertMode, ScatterMode>);
  GRAFT_REDIRECT(VecMPISetGhost, VecMPISetGhost_Graft);
}

}  // namespace graft
