// Lets Graft's types pass for their parents.
//
// Some of PETSc's code asks whether a matrix is exactly seqaij or mpiaij, where any subclass would do: colourings,
// classical GAMG, KAIJ, orderings, MatAIJGetLocalMat. A named matrix answers yes. Behind the launcher, named matrices
// and vectors also answer yes to a program, which was written for PETSc's types.
//
// Complete factors ask whether their right-hand sides are exactly seqdense or mpidense. Graft's answer yes too.
#include <cstdarg>
#include <string_view>

#include "graft.h"
#include "mat/dense/dense.hpp"
#include "mat/types.hpp"
#include "petsc/hooks.hpp"
#include "petsc/runtime.hpp"
#include "petsc/type_name.hpp"

namespace graft {
namespace {

// Whether the second name is that of Graft's subclass of the first.
bool is_subclass(PetscObject object, std::string_view parent, std::string_view name) {
  if (object->classid == VEC_CLASSID) {
    return (name == VECSEQGRAFT && parent == VECSEQ) || (name == VECMPIGRAFT && parent == VECMPI);
  }
  return object->classid == MAT_CLASSID &&
         ((name == MATSEQAIJGRAFT && parent == MATSEQAIJ) || (name == MATMPIAIJGRAFT && parent == MATMPIAIJ));
}

// These ask in order to learn whether there is anything to do.
bool changes_types(std::string_view function) {
  return function == "MatSetType" || function == "MatConvert" || function == "MatSeqAIJSetType";
}

// Who asks is about to work on the host, and may not ask for the array. A product's symbolic phase would go on doing so
// in each numeric one.
bool passes_for_stock_dense(Mat A, const char* name, const void* caller) {
  if (std::strcmp(name, is_parallel(A) ? MATMPIDENSE : MATSEQDENSE) != 0 || !is_in_petsc(caller) || !is_in_petsc(name))
    return false;
  const char* function = petsc_function_at(caller);
  if (function != nullptr && changes_types(function)) return false;
  if (A->product != nullptr && A->ops->productnumeric == nullptr) return false;
  if (Mat local = local_rows(A)) use_on_host(local, Intent::update);
  return true;
}

bool passes_for_parent(PetscObject object, const char* name, const void* caller) {
  if (is_in_application(caller)) return options().adopt;
  const char* function = petsc_function_at(caller);
  // A name that is a literal of PETSc's own, and neither the application's nor another matrix's.
  return object->classid == MAT_CLASSID && is_in_petsc(name) && (function == nullptr || !changes_types(function));
}

template <bool Base>
PetscErrorCode PetscObjectTypeCompare_Graft(PetscObject object, const char* name, PetscBool* same);

template <bool Base>
PetscErrorCode compare(PetscObject object, const char* name, PetscBool* same, const void* caller) {
  const PetscErrorCode code = original<PetscObjectTypeCompare_Graft<Base>>(object, name, same);
  if (code != PETSC_SUCCESS || *same == PETSC_TRUE || object == nullptr || name == nullptr) return code;
  if (Mat A = reinterpret_cast<Mat>(object); object->classid == MAT_CLASSID && is_dense_graft(A)) {
    return guarded([&] { *same = passes_for_stock_dense(A, name, caller) ? PETSC_TRUE : PETSC_FALSE; });
  }
  if (is_subclass(object, name, type_name(object)) && passes_for_parent(object, name, caller)) *same = PETSC_TRUE;
  return code;
}

template <bool Base>
PetscErrorCode PetscObjectTypeCompare_Graft(PetscObject object, const char* name, PetscBool* same) {
  return compare<Base>(object, name, same, __builtin_return_address(0));
}

// PETSc's own would hide who asks.
template <bool Base>
PetscErrorCode PetscObjectTypeCompareAny_Graft(PetscObject object, PetscBool* same, const char* first, ...) {
  PetscErrorCode code = PETSC_SUCCESS;
  *same = PETSC_FALSE;
  va_list rest;
  va_start(rest, first);
  for (const char* name = first; name != nullptr && *name != '\0'; name = va_arg(rest, const char*)) {
    code = compare<Base>(object, name, same, __builtin_return_address(0));
    if (code != PETSC_SUCCESS || *same == PETSC_TRUE) break;
  }
  va_end(rest);
  return code;
}

// Behind the launcher, a change between AIJ and its subclass keeps the preallocation and the entries.
PetscErrorCode MatSetType_Graft(Mat A, MatType type) {
  if (!options().adopt || A == nullptr || type == nullptr || A->preallocated == PETSC_FALSE) {
    return original<MatSetType_Graft>(A, type);
  }
  if (is_stock_aij(A) && (std::strcmp(type, MATAIJGRAFT) == 0 || is_subclass(header(A), type_name(A), type))) {
    return guarded([&] { graft_in_place(A); });
  }
  const bool idle = is_named(A) && (std::strcmp(type, MATAIJ) == 0 || is_subclass(header(A), type, type_name(A)));
  return idle ? PETSC_SUCCESS : original<MatSetType_Graft>(A, type);
}

}  // namespace

void redirect_type_tests() {
  GRAFT_REDIRECT(PetscObjectTypeCompare, PetscObjectTypeCompare_Graft<false>);
  GRAFT_REDIRECT(PetscObjectTypeCompareAny, PetscObjectTypeCompareAny_Graft<false>);
  GRAFT_REDIRECT(PetscObjectBaseTypeCompare, PetscObjectTypeCompare_Graft<true>);
  GRAFT_REDIRECT(PetscObjectBaseTypeCompareAny, PetscObjectTypeCompareAny_Graft<true>);
  GRAFT_REDIRECT(MatSetType, MatSetType_Graft);
}

}  // namespace graft
