// What lets an application's own kernels work on vectors.
#include <map>

#include "graft.h"
#include "vec/call.hpp"
#include "vec/in_place.hpp"

namespace graft {
namespace {

// The host array of a vector that is not on the device stays the truth, so it crosses at each Get and Restore.
struct Staged {
  std::shared_ptr<Mirror> mirror;
  int gets = 0;
};

std::map<PetscObjectId, Staged>& staged() { return lasting<std::map<PetscObjectId, Staged>>(); }

PetscScalar* stage(Vec v, Intent intent) {
  start_device();
  if (intent != Intent::read) check(VecSetErrorIfLocked(v, 1));
  Staged entry = staged().count(header(v)->id) > 0 ? staged()[header(v)->id] : Staged();
  if (!entry.mirror) {
    // A standard vector's array stays where it is, and the mirror writes to it only for a Get that may.
    if (state_of(v) != nullptr) state_of(v)->span.mirror().expose();
    Scalar* host = scalars(HostArray(v, Intent::read).data());
    entry.mirror = std::make_shared<Mirror>(device(), to_index(v->map->n, "vector entries"), host);
    entry.mirror->keep_on_device();
  }
  Scalar* data = Span(entry.mirror).device(intent);
  ++entry.gets;
  staged()[header(v)->id] = entry;
  return petsc_scalars(data);
}

// False if the vector was not staged.
bool unstage(Vec v, Intent intent) {
  const auto found = v != nullptr ? staged().find(header(v)->id) : staged().end();
  if (found == staged().end()) return false;
  const Span span(found->second.mirror);
  if (--found->second.gets == 0) staged().erase(found);
  if (intent == Intent::read) return true;
  const HostArray written(v, Intent::update);
  span.mirror().hand_over();
  return true;
}

[[noreturn]] void refuse_type(const char* function, Vec v) {
  throw Error(Cause::unsupported, std::string(function) + " needs a vector of type " VECGRAFT ", and this one's is " +
                                      (has_type(v, "") ? "not set" : type_name(v)));
}

VecState& named_state(const char* function, Vec v) {
  if (v == nullptr) throw Error(Cause::wrong_state, std::string(function) + " got a null argument");
  if (!is_named(v)) refuse_type(function, v);
  check(VecSetErrorIfLocked(v, 1));
  return *state_of(v);
}

PetscScalar* device_array(Call& call, Vec v, const void* result, Intent intent) {
  if (v == nullptr || result == nullptr) {
    throw Error(Cause::wrong_state, std::string(call.name()) + " got a null argument");
  }
  if (!is_named(v)) {
    if (state_of(v) != nullptr || is_standard(v)) return stage(v, intent);
    refuse_type(call.name(), v);
  }
  state_of(v)->span.mirror().keep_on_device();
  return petsc_scalars(call.direct(v, v->map->n, intent));
}

// The call is not finished, since nothing is written yet.
template <class Pointer>
PetscErrorCode get(const char* name, Vec v, Pointer* array, Intent intent, const Place& place = Place::of_caller()) {
  return guarded(
      [&] {
        Call call(name);
        PetscScalar* data = device_array(call, v, array, intent);
        *array = data;
      },
      place);
}

}  // namespace
}  // namespace graft

using namespace graft;

PetscErrorCode GraftGetStream(void** stream) {
  return guarded([&] { *stream = start_device().backend().native_stream(); });
}

PetscErrorCode GraftVecGetDeviceArray(Vec v, PetscScalar** array) { return get(__func__, v, array, Intent::update); }

PetscErrorCode GraftVecGetDeviceArrayWrite(Vec v, PetscScalar** array) {
  return get(__func__, v, array, Intent::write);
}

PetscErrorCode GraftVecGetDeviceArrayRead(Vec v, const PetscScalar** array) {
  return get(__func__, v, array, Intent::read);
}

PetscErrorCode GraftVecRestoreDeviceArray(Vec v, PetscScalar** array) {
  return device_call(__func__, [&](Call& call) {
    if (array == nullptr || !unstage(v, Intent::write)) {
      if (v != nullptr && !is_named(v)) throw Error(Cause::wrong_state, "the vector has no device array to restore");
      // Taking the array once more voids the norms and reductions that were cached since it was handed out.
      device_array(call, v, array, Intent::write);
    }
    *array = nullptr;
  });
}

PetscErrorCode GraftVecRestoreDeviceArrayRead(Vec v, const PetscScalar** array) {
  if (array != nullptr) *array = nullptr;
  return guarded([&] { unstage(v, Intent::read); });
}

PetscErrorCode GraftVecPlaceDeviceArray(Vec v, PetscScalar* array) {
  return guarded([&] {
    VecState& state = named_state("GraftVecPlaceDeviceArray", v);
    if (state.unplaced) throw Error(Cause::wrong_state, "the vector has a placed array already");
    if (local_form_of(v) != nullptr) throw Error(Cause::unsupported, "a ghosted vector cannot take a device array");
    const bool is_there = device().info().shares_host_memory
                              ? array != nullptr
                              : device().pool().holds(array) || device().backend().is_device_memory(array);
    if (v->map->n > 0 && !is_there)
      throw Error(Cause::wrong_state, "the array is not in the memory of the " + device().info().name + " back end");
    device().backend().finish_foreign_work();
    state.unplaced =
        std::exchange(state.span, Span(Mirror::over_device_array(device(), state.span.size(), scalars(array))));
    check(PetscObjectStateIncrease(header(v)));
  });
}

PetscErrorCode GraftVecResetDeviceArray(Vec v) {
  return guarded([&] {
    VecState& state = named_state("GraftVecResetDeviceArray", v);
    if (!state.unplaced) throw Error(Cause::wrong_state, "the vector has no placed array");
    // The vector lets go of it even after a failure.
    const Span placed = std::exchange(state.span, *state.unplaced);
    state.unplaced.reset();
    check(PetscObjectStateIncrease(header(v)));
    placed.device(Intent::read);
    device().synchronize();
  });
}
