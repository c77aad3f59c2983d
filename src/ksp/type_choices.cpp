// -graft_default_types: Graft's types take the place of PETSc's defaults. Options such as -mat_type aijgraft could not
// do that: they override what a program has chosen, and some programs read them for purposes of their own.
#include <petscdm.h>

#include "graft.h"
#include "ksp/adopt.hpp"
#include "mat/types.hpp"
#include "petsc/callers.hpp"
#include "petsc/redirect.hpp"
#include "petsc/runtime.hpp"
#include "vec/in_place.hpp"

namespace graft {
namespace {

bool is_given(PetscObject object, const char* option) {
  PetscBool given = PETSC_FALSE;
  check(PetscOptionsHasName(object->options, nullptr, option, &given));
  return given == PETSC_TRUE;
}

// Whether the object would hear the option, had the user given it.
template <class Object>
bool takes_default(Object object, const char* option) {
  return options().default_types && object != nullptr && header(object)->prefix == nullptr &&
         !is_given(header(object), option);
}

bool is_aij(const std::string& type) { return type == MATAIJ || type == MATSEQAIJ || type == MATMPIAIJ; }

// A matrix with storage keeps its type: its arrays may be the application's. Its solves are adopted.
PetscErrorCode MatSetFromOptions_Graft(Mat A) {
  return guarded([&] {
    if (takes_default(A, "-mat_type")) {
      if (has_type(A, "")) check(MatSetType(A, MATAIJGRAFT));
      // In place, which keeps what MatSetOption has set. A DM comes here with the type that the user gave it.
      if (A->preallocated == PETSC_FALSE && !is_given(header(A), "-dm_mat_type")) graft_in_place(A);
    }
    check(original<MatSetFromOptions_Graft>(A));
  });
}

// The application may use an array of its own at any time, and on some ranks only.
bool is_standard_with_own_array(Vec v) {
  return is_standard(v) && everywhere(comm_of(v), parent_data(v).array == parent_data(v).array_allocated);
}

PetscErrorCode VecSetFromOptions_Graft(Vec v) {
  return guarded([&] {
    const bool applies = takes_default(v, "-vec_type");
    if (applies && has_type(v, "")) check(VecSetType(v, VECGRAFT));
    if (applies && is_standard_with_own_array(v)) check(VecSetType(v, has_type(v, VECMPI) ? VECMPIGRAFT : VECSEQGRAFT));
    check(original<VecSetFromOptions_Graft>(v));
    // A vector with no size gets its type later, and PETSc has just put its own default in line.
    if (applies && has_type(v, "")) check(VecSetType(v, VECGRAFT));
  });
}

PetscErrorCode DMSetFromOptions_Graft(DM dm) {
  return guarded([&] {
    const char* type = nullptr;
    if (takes_default(dm, "-dm_mat_type")) {
      check(DMGetMatType(dm, &type));
      if (type == nullptr || is_aij(type)) check(DMSetMatType(dm, MATAIJGRAFT));
    }
    if (takes_default(dm, "-dm_vec_type")) {
      check(DMGetVecType(dm, &type));
      if (type == nullptr || std::strcmp(type, VECSTANDARD) == 0) check(DMSetVecType(dm, VECGRAFT));
    }
    check(original<DMSetFromOptions_Graft>(dm));
  });
}

// Without Graft this would change nothing, so it must not drop the entries.
PetscErrorCode MatSetType_Graft(Mat A, MatType type) {
  const auto names = [&](const char* parent) {
    return std::strcmp(type, MATAIJ) == 0 || std::strcmp(type, parent) == 0;
  };
  const bool idle = options().default_types && A != nullptr && type != nullptr && A->preallocated == PETSC_TRUE &&
                    ((is_sequential_graft(A) && names(MATSEQAIJ)) || (is_parallel_graft(A) && names(MATMPIAIJ))) &&
                    is_in_application(__builtin_return_address(0));
  return idle ? PETSC_SUCCESS : original<MatSetType_Graft>(A, type);
}

}  // namespace

void redirect_type_choices(const Options& options) {
  if (!options.default_types) return;
  GRAFT_REDIRECT(MatSetFromOptions, MatSetFromOptions_Graft);
  GRAFT_REDIRECT(VecSetFromOptions, VecSetFromOptions_Graft);
  GRAFT_REDIRECT(DMSetFromOptions, DMSetFromOptions_Graft);
  GRAFT_REDIRECT(MatSetType, MatSetType_Graft);
}

}  // namespace graft
