#include "petsc/exposure.hpp"

#include <mutex>

#include "petsc/attachment.hpp"
#include "petsc/hooks.hpp"

namespace graft {
namespace {

constexpr const char* kKey = "GraftExposed";

// A vector's duplicates get its attachments, but not its array.
struct Exposed {
  PetscObjectId id;
};

PetscObjectId first_watched = 0;

}  // namespace

void watch_exposures() {
  Handle<PetscContainer, PetscContainerDestroy> newest;
  check(PetscContainerCreate(PETSC_COMM_SELF, newest.out()));
  first_watched = header(*newest.out())->id;
}

bool is_older_than_graft(PetscObject object) { return object->id < first_watched; }

void note_exposure(PetscObject object) {
  static std::mutex one_thread;
  const std::lock_guard lock(one_thread);
  if (!may_be_exposed(object)) attach(object, kKey, std::make_unique<Exposed>(Exposed{object->id}));
}

bool may_be_exposed(PetscObject object) {
  if (redirects_reach() == Reached::none || application_uses_fortran() || is_older_than_graft(object)) return true;
  const Exposed* mark = attachment<Exposed>(object, kKey);
  return mark != nullptr && (object->classid != VEC_CLASSID || mark->id == object->id);
}

}  // namespace graft
