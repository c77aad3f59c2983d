// Ghosted Graft vectors. The parent makes and updates the ghosts, but up to PETSc 3.24 only under its own name.
#include "petsc/redirect.hpp"
#include "vec/in_place.hpp"

namespace graft {
namespace {

template <auto Replacement, class... Arguments>
PetscErrorCode as_parent(Vec v, Arguments... arguments) {
  if (v == nullptr) return original<Replacement>(v, arguments...);
  const ParentName name(v);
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
  if (v == nullptr || state_of(v) == nullptr || std::strcmp(parent_type_of(v), VECMPI) != 0) {
    return original<VecMPISetGhost_Graft>(v, count, ghosts);
  }
  return guarded([&] {
    const std::string type = header(v)->type_name;
    check(PetscObjectChangeTypeName(header(v), graft_type_of(v)));
    check(VecSetType(v, VECMPI));
    check(original<VecMPISetGhost_Graft>(v, count, ghosts));
    graft_in_place(v);
    if (type != VECMPI) rename_as_graft(v);
    // The values are gone, and so must be their cached norms.
    check(PetscObjectStateIncrease(header(v)));
  });
}

}  // namespace

void redirect_ghosts() {
  GRAFT_REDIRECT(VecGhostGetLocalForm, VecGhostGetLocalForm_Graft);
  GRAFT_REDIRECT(VecGhostIsLocalForm, VecGhostIsLocalForm_Graft);
  GRAFT_REDIRECT(VecGhostUpdateBegin, VecGhostUpdateBegin_Graft);
  GRAFT_REDIRECT(VecGhostUpdateEnd, VecGhostUpdateEnd_Graft);
  GRAFT_REDIRECT(VecMPISetGhost, VecMPISetGhost_Graft);
}

}  // namespace graft
