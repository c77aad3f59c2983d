// Some of PETSc's code asks whether a matrix is exactly seqaij or mpiaij, where any subclass would do: colourings,
// classical GAMG, KAIJ, orderings, MatAIJGetLocalMat. Graft's types answer yes to PETSc, and to no one else.
#include <string_view>

#include "mat/types.hpp"
#include "plugin/callers.hpp"
#include "plugin/redirect.hpp"

namespace graft {
namespace {

bool is_parent_of(PetscObject object, const char* name) {
  if (object == nullptr || name == nullptr || object->classid != MAT_CLASSID) return false;
  Mat A = reinterpret_cast<Mat>(object);
  return (is_sequential_graft(A) && std::strcmp(name, MATSEQAIJ) == 0) ||
         (is_parallel_graft(A) && std::strcmp(name, MATMPIAIJ) == 0);
}

// These ask in order to learn whether there is anything to do.
bool changes_types(const void* caller) {
  const char* name = petsc_function_at(caller);
  const std::string_view function = name != nullptr ? name : "";
  return function == "MatSetType" || function == "MatConvert" || function == "MatSeqAIJSetType";
}

PetscErrorCode PetscObjectTypeCompare_Graft(PetscObject object, const char* name, PetscBool* same) {
  const PetscErrorCode code = original<PetscObjectTypeCompare_Graft>(object, name, same);
  if (code != PETSC_SUCCESS || !is_parent_of(object, name)) return code;
  const void* caller = __builtin_return_address(0);
  return guarded([&] {
    // A name that is a literal of PETSc's own, and neither the application's nor another matrix's.
    if (is_in_petsc(name) && !changes_types(caller)) *same = PETSC_TRUE;
  });
}

}  // namespace

void redirect_type_tests() { GRAFT_REDIRECT(PetscObjectTypeCompare, PetscObjectTypeCompare_Graft); }

}  // namespace graft
