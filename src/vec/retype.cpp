// VecSetType between a standard type and Graft's, which keeps the values and the ghosts in every version of PETSc.
#include <algorithm>

#include "graft.h"
#include "petsc/redirect.hpp"
#include "vec/in_place.hpp"

namespace graft {
namespace {

PetscErrorCode VecSetType_Graft(Vec v, VecType type);

bool is_either(VecType type, VecType first, VecType second) {
  return std::strcmp(type, first) == 0 || std::strcmp(type, second) == 0;
}

// An old PETSc destroys the values with the type.
void recreate(Vec v, VecType type) {
  std::vector<PetscScalar> values;
  if (!compat::kSetTypeKeepsValues) {
    const PetscScalar* array = nullptr;
    check(VecGetArrayRead(v, &array));
    if (array != nullptr) values.assign(array, array + v->map->n);
    check(VecRestoreArrayRead(v, &array));
  }
  check(original<VecSetType_Graft>(v, type));
  // Zeros need no host array.
  const auto* bytes = reinterpret_cast<const char*>(values.data());
  if (std::all_of(bytes, bytes + values.size() * sizeof(PetscScalar), [](char byte) { return byte == 0; })) return;
  PetscScalar* array = nullptr;
  check(VecGetArrayWrite(v, &array));
  std::copy(values.begin(), values.end(), array);
  check(VecRestoreArrayWrite(v, &array));
}

void from_standard(Vec v, VecType type) {
  if (!is_either(type, VECGRAFT, VECMPIGRAFT) || local_form_of(v) == nullptr) return recreate(v, type);
  if (parent_data(v).unplacedarray != nullptr) {
    throw Error(Cause::wrong_state, "a ghosted vector cannot change its type before VecResetArray()");
  }
  graft_in_place(v);
  rename_as_graft(v);
}

void from_graft(Vec v, VecType type) {
  if (is_either(type, VECGRAFT, graft_type_of(v))) return rename_as_graft(v);
  const bool to_parent = is_either(type, VECSTANDARD, parent_type_of(v));
  // One that bears its parent's name passes for standard already.
  if (to_parent && has_type(v, parent_type_of(v))) return;
  if (!to_parent || !state_of(v)->standard) {
    // Under its parent's name, PETSc might convert it in place to a type of its own.
    rename_as_graft(v);
    return recreate(v, type);
  }
  rename_as_parent(v);
  ungraft_in_place(v);
}

PetscErrorCode VecSetType_Graft(Vec v, VecType type) {
  if (v == nullptr || type == nullptr) return original<VecSetType_Graft>(v, type);
  if (state_of(v) != nullptr) return guarded([&] { from_graft(v, type); });
  // A vector that has been destroyed for retyping keeps its name, but has no data.
  if (is_standard(v) && v->data != nullptr &&
      (std::strcmp(type, VECGRAFT) == 0 || is_either(type, VECSEQGRAFT, VECMPIGRAFT))) {
    return guarded([&] { from_standard(v, type); });
  }
  return original<VecSetType_Graft>(v, type);
}

}  // namespace

void redirect_retyping() { GRAFT_REDIRECT(VecSetType, VecSetType_Graft); }

}  // namespace graft
