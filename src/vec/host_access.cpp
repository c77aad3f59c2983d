// A vector's host array: handing it out, and putting another in its place.
#include "petsc/callers.hpp"
#include "petsc/fallbacks.hpp"
#include "vec/device_scope.hpp"
#include "vec/in_place.hpp"

namespace graft {
namespace {

std::int64_t bytes_of(const Mirror& mirror) { return mirror.size() * static_cast<std::int64_t>(sizeof(Scalar)); }

// A pointer that the program gets from an adopted vector is good for as long as a standard vector's would be.
Intent prepare_adopted(Vec v, Intent intent) {
  Mirror& mirror = state_of(v)->span.mirror();
  if (!mirror.is_shared() && application_is_calling()) mirror.expose();
  // With other types of matrices, PETSc itself writes through read pointers and reads arrays that it asked to write.
  return mirror.is_shared() || !is_attached(v) ? Intent::update : intent;
}

PetscScalar* open(Vec v, Intent intent) {
  const std::int64_t before = device().counters().bytes_to_host;
  const Span& span = state_of(v)->span;
  Scalar* array = span.open_host(is_named(v) ? intent : prepare_adopted(v, intent));
  try {
    const std::int64_t fetched = device().counters().bytes_to_host - before + span.mirror().take_shared_bytes();
    if (fetched > 0 && is_attached(v)) note_host_access(fetched);
  } catch (...) {
    span.close_host();
    throw;
  }
  return petsc_scalars(array);
}

template <Intent How, class Pointer>
PetscErrorCode VecGetArray_Graft(Vec v, Pointer* array) {
  return guarded([&] { *array = open(v, How); });
}

template <class Pointer>
PetscErrorCode VecRestoreArray_Graft(Vec v, Pointer* /*array*/) {
  state_of(v)->span.close_host();
  return PETSC_SUCCESS;
}

void place(Vec v, Span span) {
  VecState& state = *state_of(v);
  if (state.unplaced) {
    throw Error(Cause::wrong_state, "VecPlaceArray() was already called on this vector, without a VecResetArray()");
  }
  state.unplaced = std::exchange(state.span, std::move(span));
}

void unplace(Vec v) {
  VecState& state = *state_of(v);
  if (!state.unplaced) return;
  state.span = std::move(*state.unplaced);
  state.unplaced.reset();
}

Span over_array(Vec v, const PetscScalar* array, Mirror::Free free = nullptr) {
  Span span(
      std::make_shared<Mirror>(device(), state_of(v)->span.size(), scalars(const_cast<PetscScalar*>(array)), free));
  if (!is_named(v) && array != nullptr) span.mirror().expose();
  return span;
}

// A borrowed vector keeps a change of its array when it is given back, so it makes that as a standard one.
template <class Change>
bool changed_as_standard(Vec v, Change change) {
  if (state_of(v)->residency != Residency::borrowed) return false;
  DeviceScope& scope = *state_of(v)->scope;
  DeviceScope::detach(v);
  check(change());
  scope.attach(v);
  return true;
}

PetscErrorCode VecPlaceArray_Graft(Vec v, const PetscScalar* array) {
  return guarded([&] {
    if (changed_as_standard(v, [&] { return v->ops->placearray(v, array); })) return;
    Vec local = local_form_of(v);
    const Span whole = over_array(local != nullptr ? local : v, array);
    place(v, whole.part(0, state_of(v)->span.size()));
    if (local == nullptr) return;
    place(local, whole);
    check(PetscObjectStateIncrease(header(local)));
  });
}

PetscErrorCode VecResetArray_Graft(Vec v) {
  return guarded([&] {
    if (changed_as_standard(v, [&] { return v->ops->resetarray(v); })) return;
    VecState& state = *state_of(v);
    if (!state.unplaced) return;
    Mirror& placed = state.span.mirror();
    if (placed.host_is_stale()) note_host_access(bytes_of(placed));
    placed.hand_over();
    unplace(v);
    if (Vec local = local_form_of(v)) check(VecResetArray(local));
  });
}

PetscErrorCode VecReplaceArray_Graft(Vec v, const PetscScalar* array) {
  return guarded([&] {
    if (changed_as_standard(v, [&] { return v->ops->replacearray(v, array); })) return;
    state_of(v)->span = over_array(v, array, [](void* taken) { (void)PetscFree(taken); });
  });
}

// A local vector on the device shares the storage itself, so nothing moves.
template <Intent How>
PetscErrorCode VecGetLocalVector_Graft(Vec v, Vec local) {
  return guarded([&] {
    if (is_attached(v) && on_device(local)) return place(local, state_of(v)->span);
    check(VecPlaceArray(local, open(v, How)));
  });
}

PetscErrorCode VecRestoreLocalVector_Graft(Vec v, Vec local) {
  return guarded([&] {
    if (state_of(local) != nullptr && &state_of(local)->span.mirror() == &state_of(v)->span.mirror())
      return unplace(local);
    check(VecResetArray(local));
    state_of(v)->span.close_host();
  });
}

}  // namespace

void install_host_access(_VecOps& ops) {
  ops.getarray = VecGetArray_Graft<Intent::update>;
  ops.getarrayread = VecGetArray_Graft<Intent::read>;
  ops.getarraywrite = VecGetArray_Graft<Intent::write>;
  ops.restorearray = VecRestoreArray_Graft;
  ops.restorearrayread = VecRestoreArray_Graft;
  ops.restorearraywrite = VecRestoreArray_Graft;
  ops.placearray = VecPlaceArray_Graft;
  ops.resetarray = VecResetArray_Graft;
  ops.replacearray = VecReplaceArray_Graft;
  ops.getlocalvector = VecGetLocalVector_Graft<Intent::update>;
  ops.getlocalvectorread = VecGetLocalVector_Graft<Intent::read>;
  ops.restorelocalvector = VecRestoreLocalVector_Graft;
  ops.restorelocalvectorread = VecRestoreLocalVector_Graft;
}

}  // namespace graft
