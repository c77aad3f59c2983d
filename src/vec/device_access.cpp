// What lets an application's own kernels work on Graft's vectors.
#include "graft.h"
#include "petsc/runtime.hpp"
#include "vec/call.hpp"

namespace graft {
namespace {

PetscScalar* device_array(Call& call, Vec v, const void* result, Intent intent) {
  if (v == nullptr || result == nullptr)
    throw Error(Cause::wrong_state, std::string(call.name()) + " got a null argument");
  if (state_of(v) == nullptr) {
    const char* type = header(v)->type_name;
    throw Error(Cause::unsupported, std::string(call.name()) +
                                        " needs a vector of type " VECGRAFT ", and this one's is " +
                                        (type != nullptr ? type : "not set"));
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

// Taking the array once more voids the norms and reductions that were cached since it was handed out.
PetscErrorCode GraftVecRestoreDeviceArray(Vec v, PetscScalar** array) {
  return device_call(__func__, [&](Call& call) {
    device_array(call, v, array, Intent::write);
    *array = nullptr;
  });
}

PetscErrorCode GraftVecRestoreDeviceArrayRead(Vec /*v*/, const PetscScalar** array) {
  if (array != nullptr) *array = nullptr;
  return PETSC_SUCCESS;
}
