// Some of PETSc's code asks whether a matrix is exactly seqaij or mpiaij, where any subclass would do: colourings,
// classical GAMG, KAIJ, orderings, MatAIJGetLocalMat. Graft's types answer yes to PETSc, and under -graft_default_types
// its matrices and vectors do so to the application.
#include <cstdarg>
#include <string_view>

#include "graft.h"
#include "mat/types.hpp"
#include "petsc/callers.hpp"
#include "petsc/redirect.hpp"
#include "petsc/runtime.hpp"
#include "petsc/type_name.hpp"

namespace graft {
namespace {

bool is_parent_of(PetscObject object, std::string_view name) {
  if (object->classid == VEC_CLASSID) {
    return (has_type(object, VECSEQGRAFT) && name == VECSEQ) || (has_type(object, VECMPIGRAFT) && name == VECMPI);
  }
  return object->classid == MAT_CLASSID && ((has_type(object, MATSEQAIJGRAFT) && name == MATSEQAIJ) ||
                                            (has_type(object, MATMPIAIJGRAFT) && name == MATMPIAIJ));
}

// These ask in order to learn whether there is anything to do.
bool changes_types(std::string_view function) {
  return function == "MatSetType" || function == "MatConvert" || function == "MatSeqAIJSetType";
}

bool passes_for(PetscObject object, const char* name, const void* caller) {
  if (is_in_application(caller)) return options().default_types;
  const char* function = petsc_function_at(caller);
  // A name that is a literal of PETSc's own, and neither the application's nor another matrix's.
  return object->classid == MAT_CLASSID && is_in_petsc(name) && (function == nullptr || !changes_types(function));
}

PetscErrorCode PetscObjectTypeCompare_Graft(PetscObject object, const char* name, PetscBool* same);

PetscErrorCode compare(PetscObject object, const char* name, PetscBool* same, const void* caller) {
  const PetscErrorCode code = original<PetscObjectTypeCompare_Graft>(object, name, same);
  if (code != PETSC_SUCCESS || object == nullptr || name == nullptr || !is_parent_of(object, name)) return code;
  return guarded([&] { *same = passes_for(object, name, caller) ? PETSC_TRUE : PETSC_FALSE; });
}

PetscErrorCode PetscObjectTypeCompare_Graft(PetscObject object, const char* name, PetscBool* same) {
  return compare(object, name, same, __builtin_return_address(0));
}

// PETSc's own would hide who asks.
PetscErrorCode PetscObjectTypeCompareAny_Graft(PetscObject object, PetscBool* same, const char* first, ...) {
  PetscErrorCode code = PETSC_SUCCESS;
  *same = PETSC_FALSE;
  va_list rest;
  va_start(rest, first);
  for (const char* name = first; name != nullptr && *name != '\0'; name = va_arg(rest, const char*)) {
    code = compare(object, name, same, __builtin_return_address(0));
    if (code != PETSC_SUCCESS || *same == PETSC_TRUE) break;
  }
  va_end(rest);
  return code;
}

}  // namespace

void redirect_type_tests() {
  GRAFT_REDIRECT(PetscObjectTypeCompare, PetscObjectTypeCompare_Graft);
  GRAFT_REDIRECT(PetscObjectTypeCompareAny, PetscObjectTypeCompareAny_Graft);
}

}  // namespace graft
