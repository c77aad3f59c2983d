// VecSetType between a standard type and Graft's, which keeps the values and the ghosts in every version of PETSc.
#include <algorithm>

#include "comm/group.hpp"
#include "graft.h"
#include "petsc/arrays.hpp"
#include "petsc/hooks.hpp"
#include "vec/device_scope.hpp"
#include "vec/in_place.hpp"

namespace graft {
namespace {

PetscErrorCode VecSetType_Graft(Vec v, VecType type);

// An old PETSc destroys the values with the type.
void recreate(Vec v, VecType type) {
  std::vector<PetscScalar> values;
  if (!compat::kSetTypeKeepsValues) {
    const HostArray array(v, Intent::read);
    if (array.data() != nullptr) values.assign(array.data(), array.data() + v->map->n);
  }
  check(original<VecSetType_Graft>(v, type));
  // Zeros need no host array.
  const auto* bytes = reinterpret_cast<const char*>(values.data());
  if (std::all_of(bytes, bytes + values.size() * sizeof(PetscScalar), [](char byte) { return byte == 0; })) return;
  std::copy(values.begin(), values.end(), HostArray(v, Intent::write).data());
}

bool is_graft_type(VecType type) { return is_among(type, {VECGRAFT, VECSEQGRAFT, VECMPIGRAFT}); }

void from_standard(Vec v, VecType type) {
  const bool same_kind = is_among(type, {VECGRAFT, has_type(v, VECMPI) ? VECMPIGRAFT : VECSEQGRAFT});
  const bool ghosted = local_form_of(v) != nullptr;
  // Other vectors may live in its array.
  if (!same_kind || !(ghosted || (compat::kVectorsShareArrays && owns_array(v)))) return recreate(v, type);
  if (parent_data(v).unplacedarray != nullptr) {
    throw Error(Cause::wrong_state, "a ghosted vector cannot change its type before VecResetArray()");
  }
  start_devices(comm_of(v));
  graft_in_place(v, Residency::named);
  rename_as_graft(v);
}

void from_named(Vec v, VecType type) {
  if (is_among(type, {VECGRAFT, graft_type_of(v)})) return;
  if (!is_among(type, {VECSTANDARD, parent_type_of(v)}) || !state_of(v)->standard) return recreate(v, type);
  rename_as_parent(v);
  ungraft_in_place(v);
}

void from_adopted(Vec v, VecType type) {
  if (is_among(type, {VECSTANDARD, parent_type_of(v)})) return;
  DeviceScope::detach(v);
  if (state_of(v) != nullptr && state_of(v)->standard) ungraft_in_place(v);
  if (state_of(v) == nullptr) return check(VecSetType_Graft(v, type));
  // Under its parent's name, PETSc might convert it in place to a type of its own.
  check(PetscObjectChangeTypeName(header(v), "resident"));
  recreate(v, type);
}

PetscErrorCode VecSetType_Graft(Vec v, VecType type) {
  // A vector that has been destroyed for retyping keeps its name, but has no data.
  if (v == nullptr || type == nullptr || v->data == nullptr) return original<VecSetType_Graft>(v, type);
  if (state_of(v) != nullptr) return guarded([&] { (is_named(v) ? from_named : from_adopted)(v, type); });
  if (is_standard(v) && is_graft_type(type)) return guarded([&] { from_standard(v, type); });
  return original<VecSetType_Graft>(v, type);
}

// PETSc's own call of VecSetType from here may not be redirected.
PetscErrorCode VecSetFromOptions_Graft(Vec v) {
  return guarded([&] {
    std::array<char, 64> type{};
    if (v != nullptr && (is_standard(v) || is_named(v))) {
      check(
          PetscOptionsGetString(header(v)->options, header(v)->prefix, "-vec_type", type.data(), type.size(), nullptr));
    }
    if (is_graft_type(type.data())) check(VecSetType_Graft(v, type.data()));
    // Under the very name that was asked for, it has nothing to change.
    const bool is_renamed = std::strcmp(type.data(), VECGRAFT) == 0 && redirects_reach() != Reached::all;
    std::optional<ScopedValue<char*>> name;
    if (is_renamed) name.emplace(header(v)->type_name, type.data());
    check(original<VecSetFromOptions_Graft>(v));
  });
}

}  // namespace

void redirect_retyping() {
  GRAFT_REDIRECT(VecSetType, VecSetType_Graft);
  GRAFT_REDIRECT(VecSetFromOptions, VecSetFromOptions_Graft);
}

}  // namespace graft
