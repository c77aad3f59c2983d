#include "petsc/hooks.hpp"

namespace graft {
namespace {

Reached reached = Reached::none;
bool probe_was_called = false;

PetscErrorCode PetscSplitOwnership_Probe(MPI_Comm comm, PetscInt* local, PetscInt* global) {
  probe_was_called = true;
  return original<PetscSplitOwnership_Probe>(comm, local, global);
}

template <class Call>
bool reaches_probe(Call call) {
  probe_was_called = false;
  check(call());
  return probe_was_called;
}

}  // namespace

// A layout is set up in another of PETSc's source files than the function that it calls.
void probe_redirects(bool wanted) {
  reached = wanted ? Reached::all : Reached::none;
  redirect<PetscSplitOwnership_Probe, Callers::all>("PetscSplitOwnership");
  apply_redirections();
  PetscInt local = 1;
  PetscInt global = 1;
  Handle<PetscLayout, PetscLayoutDestroy> layout;
  const bool outer = reaches_probe([&] { return PetscSplitOwnership(PETSC_COMM_SELF, &local, &global); });
  const bool inner = reaches_probe([&] { return PetscLayoutCreateFromSizes(PETSC_COMM_SELF, 1, 1, 1, layout.out()); });
  undo_redirections();
  reached = !outer ? Reached::none : inner ? Reached::all : Reached::application;
}

Reached redirects_reach() { return reached; }

std::vector<std::string> losses_of_redirects() {
  std::vector<std::string> losses;
  for (const Redirects& group : kRedirects) {
    // SLEPc's calls are its own, whatever the program's language.
    const bool by_stubs = application_uses_fortran() && group.functions != " PetscRegisterFinalize ";
    const bool lost = group.callers == Callers::all ? reached != Reached::all : reached == Reached::none || by_stubs;
    if (lost) losses.emplace_back(group.loss);
  }
  return losses;
}

std::vector<std::string> names_in(PetscFunctionList list) {
  const char** array = nullptr;
  int count = 0;
  check(PetscFunctionListGet(list, &array, &count));
  // Older versions count a null at the end.
  std::vector<std::string> names(array, std::find(array, array + count, nullptr));
  check(PetscFree(array));
  return names;
}

}  // namespace graft
