#include "vec/in_place.hpp"

#include <algorithm>

#include "petsc/hooks.hpp"
#include "vec/device_scope.hpp"

namespace graft {
namespace {

std::unique_ptr<VecState> state_over(Vec v, Residency residency, Span span, Vec local_form) {
  auto state = std::make_unique<VecState>();
  state->residency = residency;
  state->standard = std::make_unique<Standard>(Standard{*v->ops, parent_data(v).unplacedarray, local_form});
  state->span = std::move(span);
  return state;
}

std::unique_ptr<VecState> detach_state(Vec v) {
  DeviceScope::forget(v);
  std::unique_ptr<VecState> state(state_of(v));
  restore_operations(*v->ops, state->standard->ops);
  parent_data(v).unplacedarray = state->standard->unplaced_array;
  v->petscnative = PETSC_TRUE;
  return state;
}

void rename(Vec v, VecType (*name_of)(Vec)) {
  for (Vec named : {v, local_form_of(v)}) {
    if (named != nullptr) check(PetscObjectChangeTypeName(header(named), name_of(named)));
  }
}

}  // namespace

bool is_standard(Vec v) { return state_of(v) == nullptr && (has_type(v, VECSEQ) || has_type(v, VECMPI)); }

Vec local_form_of(Vec v) {
  if (const VecState* state = state_of(v)) return state->standard ? state->standard->local_form : nullptr;
  if (!has_type(v, VECMPI)) return nullptr;
  Vec lent = nullptr;
  check(VecGhostGetLocalForm(v, &lent));
  Vec local = lent;
  check(VecGhostRestoreLocalForm(v, &lent));
  return local;
}

void graft_in_place(Vec v, Residency residency) {
  start_device();
  Vec local = local_form_of(v);
  const Index size = to_index((local != nullptr ? local : v)->map->n, "vector entries");
  const Span whole(std::make_shared<Mirror>(device(), size, scalars(parent_data(v).array)));
  std::unique_ptr<VecState> state = state_over(v, residency, whole.part(0, static_cast<Index>(v->map->n)), local);
  if (local != nullptr) attach_state(local, false, state_over(local, residency, whole, nullptr));
  attach_state(v, has_type(v, VECMPI), std::move(state));
}

void graft_zeros_in_place(Vec v, Residency residency) {
  graft_in_place(v, residency);
  Mirror& mirror = state_of(v)->span.mirror();
  mirror.note_zeros({0, mirror.size()});
}

void ungraft_in_place(Vec v) {
  Vec local = local_form_of(v);
  const std::unique_ptr<VecState> state = detach_state(v);
  const std::unique_ptr<VecState> local_state =
      local != nullptr && state_of(local) != nullptr ? detach_state(local) : nullptr;
  Scalar* array = scalars(parent_data(v).array);
  for (const VecState* part : {local_state.get(), state.get()}) {
    if (part == nullptr || array == nullptr) continue;
    const Scalar* values = part->span.open_host(Intent::read);
    // They differ if another array has been placed meanwhile.
    if (values != array) std::copy_n(values, part->span.size(), array);
    part->span.close_host();
  }
}

void rename_as_graft(Vec v) { rename(v, graft_type_of); }
void rename_as_parent(Vec v) { rename(v, parent_type_of); }

// Only the parent can share its ghosts' scatter with a duplicate.
Vec duplicate_ghosted(Vec original) {
  OwnedVec duplicate;
  const DeviceScope::Suspension on_host;
  const auto standard_operations = [](Vec v) { return ScopedValue(*v->ops, state_of(v)->standard->ops); };
  const auto of_local = standard_operations(local_form_of(original));
  const auto name = shown_as_parent(original);
  const auto of_whole = standard_operations(original);
  check(original->ops->duplicate(original, duplicate.out()));
  return duplicate.release();
}

}  // namespace graft
