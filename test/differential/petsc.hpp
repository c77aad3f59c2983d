// PETSc's headers, and what differs between its versions.
#pragma once

#include <petsc/private/vecimpl.h>
#include <petscdmda.h>
#include <petscksp.h>

#include <cstdlib>

constexpr PetscErrorCode kSuccess{};

// PETSc has printed the cause by now, and the driver goes on with the next seed in a new process.
inline void ok(int error) {
  if (error != 0) std::_Exit(EXIT_FAILURE);
}

template <class Handle>
PetscObject object(Handle handle) {
  return reinterpret_cast<PetscObject>(handle);
}

inline PetscBool truth(bool value) { return value ? PETSC_TRUE : PETSC_FALSE; }

// Drops the imaginary part where scalars are real.
inline PetscScalar scalar(double real, [[maybe_unused]] double imaginary = 0) {
#if defined(PETSC_USE_COMPLEX)
  return PetscCMPLX(static_cast<PetscReal>(real), static_cast<PetscReal>(imaginary));
#else
  return static_cast<PetscReal>(real);
#endif
}

// The type in which MatSetOperation and VecSetOperation take a function.
template <class Handle, class Operation, class Function>
Function function_parameter(PetscErrorCode (*)(Handle, Operation, Function));
using MatFunction = decltype(function_parameter(MatSetOperation));
using VecFunction = decltype(function_parameter(VecSetOperation));

template <class To, class From>
To function_cast(From function) {
  return reinterpret_cast<To>(reinterpret_cast<void (*)()>(function));
}

inline void set_modify_pc(KSP ksp, PetscErrorCode (*modify)(KSP, PetscInt, PetscInt, PetscReal, void*), void* context) {
#if PETSC_VERSION_GE(3, 25, 0)
  ok(KSPFlexibleSetModifyPC(ksp, modify, context, nullptr));
#else
  ok(KSPFGMRESSetModifyPC(ksp, modify, context, nullptr));
#endif
}
