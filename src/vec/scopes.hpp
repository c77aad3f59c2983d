// What a DeviceScope and a SharedScope have in common, for code that works in either.
#pragma once

#include "vec/device_scope.hpp"
#include "vec/shared/scope.hpp"

namespace graft {

inline bool in_scope(MPI_Comm comm) {
  return DeviceScope::around(comm) != nullptr || SharedScope::around(comm) != nullptr;
}

// These are collective. The first makes a vector's own operations work on the device.
void enter_scope(Vec v);
// The second leaves its host array current, and the vector's own until a device next uses it.
void leave_scope(Vec v, Intent intent);

// Standard objects stay on the host, and new ones are standard, for its lifetime.
class OutsideScopes {
  SharedScope::Pause pause_;
  DeviceScope::Suspension suspension_;
};

// After the program's code has run in one of those. Collective.
void note_application_ran(MPI_Comm comm);

using OwnedVec = Handle<Vec, VecDestroy>;

// Collective. With a host array of its own, unless it is given one.
OwnedVec standard_vector(PetscLayout layout);
OwnedVec standard_vector(PetscLayout layout, PetscScalar* array);

}  // namespace graft
