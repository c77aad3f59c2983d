// PETSc's headers, and every difference between its versions.
#pragma once

#include <petsc/private/matimpl.h>
#include <petsc/private/vecimpl.h>

#include <type_traits>

#if PETSC_VERSION_LT(3, 19, 0)
#define PETSC_SUCCESS 0
#endif

namespace graft::compat {

// What a setfromoptions callback takes. PETSc's option macros want it named PetscOptionsObject.
#if PETSC_VERSION_LT(3, 23, 0)
using OptionItems = PetscOptionItems*;
#else
using OptionItems = PetscOptionItems;
#endif

// What PetscSFGetRootRanks and PetscSFGetLeafRanks count in.
#if PETSC_VERSION_LT(3, 22, 0)
using RankCount = PetscInt;
#else
using RankCount = PetscMPIInt;
#endif

// Whether the library defines petscstack, which marks a debugging build.
constexpr bool kHasCallStack = PetscDefined(USE_DEBUG) != 0;

// What VecPointwiseDivide makes of 0/0.
constexpr PetscReal kZeroOverZero = PETSC_VERSION_GE(3, 26, 0) ? 1 : 0;

// Whether VecSetType carries a vector's values over to the new type.
constexpr bool kSetTypeKeepsValues = PETSC_VERSION_GE(3, 20, 0);

// Whether the first vector from VecDuplicateVecs owns the array of all.
constexpr bool kVectorsShareArrays = PETSC_VERSION_GE(3, 21, 0);

// Whether those vectors get a fresh table of operations, from no registered constructor, in place of their original's.
constexpr bool kSharedArraysLoseHooks = kVectorsShareArrays && PETSC_VERSION_LT(3, 22, 0);

// Whether ASM cuts its results down to the subdomains' cores in one direction only, and not in its transpose too.
constexpr bool kAsmCutsOneWay = PETSC_VERSION_GE(3, 20, 0);

// Whether the view of a block matrix has a line for its block size.
constexpr bool kViewsBlockSize = PETSC_VERSION_LT(3, 25, 0);

// Calls use(entry) with the place of maxpby in a vector's table, as a constant, if there is one.
template <class Use>
void with_maxpby([[maybe_unused]] Use use) {
#if PETSC_VERSION_GE(3, 20, 0)
  use(std::integral_constant<decltype(&_VecOps::maxpby), &_VecOps::maxpby>());
#endif
}

// The entry by which a ghosted vector makes its local numbering on first use; null where it is made at once.
inline auto* mapping_operation([[maybe_unused]] _VecOps& ops) {
#if PETSC_VERSION_GE(3, 21, 0)
  return &ops.getlocaltoglobalmapping;
#else
  return static_cast<PetscErrorCode (**)(Vec, ISLocalToGlobalMapping*)>(nullptr);
#endif
}

// The function that a solver orthogonalises with, where KSP itself keeps it. A template, so that only its users need
// KSP's private header.
template <class Ksp>
void* orthogonalization_of([[maybe_unused]] Ksp ksp) {
#if PETSC_VERSION_GE(3, 26, 0)
  return reinterpret_cast<void*>(ksp->orthog);
#else
  return nullptr;
#endif
}

// Whether the options have asked a solver to print its reason.
template <class Ksp>
bool views_reason(Ksp ksp) {
#if PETSC_VERSION_GE(3, 22, 0)
  return ksp->convergedreasonviewer != nullptr;
#else
  PetscBool asked = PETSC_FALSE;
  const auto object = reinterpret_cast<PetscObject>(ksp);
  return PetscOptionsHasName(object->options, object->prefix, "-ksp_converged_reason", &asked) != 0 ||
         asked == PETSC_TRUE;
#endif
}

template <class Ksp>
bool scales_diagonally([[maybe_unused]] Ksp ksp) {
#if PETSC_VERSION_GE(3, 26, 0)
  return false;
#else
  return ksp->dscale == PETSC_TRUE;
#endif
}

// Makes the next PCSetUp find that the matrix's values have changed.
template <class Pc>
void outdate_set_up(Pc pc) {
#if PETSC_VERSION_GE(3, 26, 0)
  pc->matstate.state = -1;
#else
  pc->matstate = -1;
#endif
}

// Makes it find that the pattern has changed too.
template <class Pc>
void outdate_pattern(Pc pc) {
  outdate_set_up(pc);
#if PETSC_VERSION_GE(3, 26, 0)
  pc->matstate.nonzerostate = -1;
#else
  pc->matnonzerostate = -1;
#endif
}

// Whether a preconditioner was set up for its matrix's present values.
template <class Pc>
bool is_set_up_for_present_values(Pc pc) {
#if PETSC_VERSION_GE(3, 26, 0)
  return pc->matstate.state == reinterpret_cast<PetscObject>(pc->pmat)->state;
#else
  return pc->matstate == reinterpret_cast<PetscObject>(pc->pmat)->state;
#endif
}

// Fills the result of a solve whose factorisation has failed.
inline PetscErrorCode mark_as_failed(Mat X) {
#if PETSC_VERSION_GE(3, 26, 0)
  return MatFlag(X, 1);
#else
  return MatSetInf(X);
#endif
}

// Makes the container own the object.
template <class T>
PetscErrorCode give_to_container(PetscContainer container, T* object) {
  if (const PetscErrorCode code = PetscContainerSetPointer(container, object)) return code;
#if PETSC_VERSION_LT(3, 23, 0)
  return PetscContainerSetUserDestroy(container, [](void* held) -> PetscErrorCode {
    delete static_cast<T*>(held);
    return PETSC_SUCCESS;
  });
#else
  return PetscContainerSetCtxDestroy(container, [](auto held) -> PetscErrorCode {
    delete *reinterpret_cast<T**>(held);
    return PETSC_SUCCESS;
  });
#endif
}

}  // namespace graft::compat
