// Stands between a method and its monitors and convergence test, for one attempt. The program's own then find all as it
// would be without Graft, and the solve hears of each test.
#pragma once

#include <petsc/private/kspimpl.h>

#include "petsc/boundary.hpp"

namespace graft {

class KspSolve;

class Callbacks : Immovable {
 public:
  // It is collective.
  explicit Callbacks(KspSolve& solve);
  ~Callbacks();

 private:
  static Callbacks& of(KSP ksp);
  static PetscErrorCode monitor(KSP ksp, PetscInt iteration, PetscReal norm, void* data);
  static PetscErrorCode test(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason* reason, void* data);
  template <auto Operation, class... Vectors>
  static PetscErrorCode build(KSP ksp, Vectors... vectors);

  void intercept();
  void withdraw();
  // Leaves the callback out if a leader has failed.
  template <class Callback>
  PetscErrorCode call_back(Callback callback);

  static inline bool is_paused_ = false;  // A callback is running with its shared scope paused.
  KspSolve& solve_;
  KSP ksp_;
  bool is_observed_ = false;  // The program has callbacks on some rank, which need a shared device's vectors.
  bool intercepts_ = false;

  // These are the solver's own.
  std::remove_reference_t<decltype(_p_KSP::monitor[0])> first_monitor_ = nullptr;
  PetscInt monitors_ = 0;
  decltype(_p_KSP::converged) test_ = nullptr;
  PetscBool raises_errors_ = PETSC_FALSE;
  _KSPOps own_{};
};

}  // namespace graft
