#include "vec/exposure.hpp"

#include <petscdmda.h>

#include <atomic>
#include <tuple>

#include "petsc/exposure.hpp"
#include "petsc/hooks.hpp"
#include "vec/in_place.hpp"
#include "vec/shared/copies.hpp"

namespace graft {
namespace {

// This comes first in the call, so that one which changes the array leaves the old one current.
PetscErrorCode expose(Vec v) noexcept try {
  if (v == nullptr || is_named(v)) return PETSC_SUCCESS;
  // Some programs ask for the array for each entry that they read.
  static std::array<std::atomic<PetscObjectId>, 256> noted{};
  if (auto& last = noted[static_cast<std::size_t>(header(v)->id) % noted.size()]; last != header(v)->id) {
    note_exposure(header(v));
    last = header(v)->id;
  }
  if (state_of(v) == nullptr && !GroupCopies::any_is_on_demand()) return PETSC_SUCCESS;
  return guarded([&] {
    if (state_of(v) == nullptr) return GroupCopies::fetch_if_lent(v);
    if (Mirror& mirror = state_of(v)->span.mirror(); !mirror.is_shared()) mirror.expose();
  });
} catch (...) {
  return raise_current(Place::of_caller());
}

// The vector is the first argument, or follows a DM. `Which` keeps functions of one type apart.
template <int Which, class Function>
struct Exposing;

template <int Which, class First, class... Rest>
struct Exposing<Which, PetscErrorCode(First, Rest...)> {
  static PetscErrorCode call(First first, Rest... rest) {
    const PetscErrorCode code = expose(std::get < std::is_same_v<First, Vec> ? 0 : 1 > (std::tuple(first, rest...)));
    return code != PETSC_SUCCESS ? code : original<call>(first, rest...);
  }
};

// These are too rare to be redirected each. Fortran's calls all count in any case.
bool may_expose_unwatched() {
  const auto is_unwatched = [](const char* function) {
    const std::string_view name = function;
    const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
    const bool is_by_dimensions = name.rfind("VecGetArray", 0) == 0 && name.find_first_of("1234") != name.npos;
    return is_by_dimensions || name == "VecGetArrays" || has("DMStagVecGetArray") || has("DMCompositeGetAccess") ||
           has("DMCompositeGetLocalAccess") || has("DMPlexLandauAccess");
  };
  // petsc4py imports some of them, so it is the script that tells.
  static const bool found =
      application_imports(is_unwatched, Bindings::ignore) || python_program_mentions({"getAccess"});
  return found;
}

}  // namespace

bool is_exposed(Vec v) {
  return !owns_array(v) || local_form_of(v) != nullptr || may_be_exposed(header(v)) || may_expose_unwatched();
}

void redirect_vector_exposure() {
#define GRAFT_EXPOSING(function) GRAFT_REDIRECT(function, Exposing<__LINE__, decltype(function)>::call)
  GRAFT_EXPOSING(VecGetArray);
  GRAFT_EXPOSING(VecGetArrayRead);
  GRAFT_EXPOSING(VecGetArrayWrite);
  GRAFT_EXPOSING(VecGetArrayAndMemType);
  GRAFT_EXPOSING(VecGetArrayReadAndMemType);
  GRAFT_EXPOSING(VecGetArrayWriteAndMemType);
  GRAFT_EXPOSING(VecGetLocalVector);
  GRAFT_EXPOSING(VecGetLocalVectorRead);
  GRAFT_EXPOSING(VecGetSubVector);
  GRAFT_EXPOSING(VecPlaceArray);
  GRAFT_EXPOSING(VecReplaceArray);
  GRAFT_EXPOSING(DMDAVecGetArray);
  GRAFT_EXPOSING(DMDAVecGetArrayRead);
  GRAFT_EXPOSING(DMDAVecGetArrayWrite);
  GRAFT_EXPOSING(DMDAVecGetArrayDOF);
  GRAFT_EXPOSING(DMDAVecGetArrayDOFRead);
  GRAFT_EXPOSING(DMDAVecGetArrayDOFWrite);
#undef GRAFT_EXPOSING
}

}  // namespace graft
