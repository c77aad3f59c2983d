// What a DeviceScope and a SharedScope have in common, for code that works in either.
#pragma once

#include "vec/device_scope.hpp"
#include "vec/shared/scope.hpp"

namespace graft {

inline bool in_scope(MPI_Comm comm) {
  return DeviceScope::around(comm) != nullptr || SharedScope::around(comm) != nullptr;
}

inline Group& group_in_scope(MPI_Comm comm) {
  const SharedScope* shared = SharedScope::around(comm);
  return shared != nullptr ? shared->group() : DeviceScope::around(comm)->group();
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

// Gives a number that changes whenever the program's code may have run, in whichever scope these ranks are.
std::uint64_t scope_epoch(MPI_Comm comm);

// Lets a group compute x from b, in the scope that is open or else in one of its own. The work is collective, and is
// given null on a rank that does not lead or has failed. A failure is thrown on all ranks, unless an open scope takes
// it.
using GroupWork = std::function<void(const Span* b, const Span* x)>;
void apply_in_group(Group& group, Vec b, Vec x, const GroupWork& work);

// After the program's code has run in one of those. Collective.
void note_application_ran(MPI_Comm comm);

// Collective. With a host array of its own, unless it is given one.
OwnedVec standard_vector(PetscLayout layout);
OwnedVec standard_vector(PetscLayout layout, PetscScalar* array);
// Collective. Makes `kept` a duplicate of `model`, unless it is one.
void keep_duplicate(Vec model, OwnedVec& kept);
PetscReal two_norm(Vec v);

}  // namespace graft
