// Some of PETSc's code asks whether a matrix is exactly seqaij or mpiaij, where any subclass would do: colourings,
// classical GAMG, KAIJ, orderings, MatAIJGetLocalMat. Graft's types answer yes to PETSc, and to no one else.
#include <dlfcn.h>

#include <string_view>
#include <unordered_map>

#include "mat/types.hpp"
#include "plugin/redirect.hpp"

namespace graft {
namespace {

struct Location {
  bool in_petsc;
  std::string_view function;
};

const Location& locate(const void* address) {
  // dladdr searches PETSc's whole symbol table.
  static std::unordered_map<const void*, Location> known;
  const auto [entry, fresh] = known.try_emplace(address);
  if (!fresh) return entry->second;
  Dl_info library{};
  Dl_info info{};
  // A string lies in the library itself, whereas a function's address may be a stub in the application.
  dladdr(MatFactorTypes[0], &library);
  const bool in_petsc = dladdr(address, &info) != 0 && info.dli_fbase == library.dli_fbase;
  const char* function = info.dli_sname != nullptr ? info.dli_sname : redirected_function_at(address);
  return entry->second = {in_petsc, in_petsc && function != nullptr ? function : ""};
}

bool is_parent_of(PetscObject object, const char* name) {
  if (object == nullptr || name == nullptr || object->classid != MAT_CLASSID) return false;
  Mat A = reinterpret_cast<Mat>(object);
  return (is_sequential_graft(A) && std::strcmp(name, MATSEQAIJ) == 0) ||
         (is_parallel_graft(A) && std::strcmp(name, MATMPIAIJ) == 0);
}

// These ask in order to learn whether there is anything to do.
bool changes_types(std::string_view function) {
  return function == "MatSetType" || function == "MatConvert" || function == "MatSeqAIJSetType";
}

PetscErrorCode PetscObjectTypeCompare_Graft(PetscObject object, const char* name, PetscBool* same) {
  const PetscErrorCode code = original<PetscObjectTypeCompare_Graft>(object, name, same);
  if (code != PETSC_SUCCESS || !is_parent_of(object, name)) return code;
  const void* caller = __builtin_return_address(0);
  return guarded([&] {
    // A name that is a literal of PETSc's own, and neither the application's nor another matrix's.
    if (locate(name).in_petsc && !changes_types(locate(caller).function)) *same = PETSC_TRUE;
  });
}

}  // namespace

void redirect_type_tests() { GRAFT_REDIRECT(PetscObjectTypeCompare, PetscObjectTypeCompare_Graft); }

}  // namespace graft
