// One run of a method on shared devices, the outermost or an inner one. It stands between the method and the program's
// monitors and convergence test, so that those find all as it would be without Graft.
#pragma once

#include "ksp/shared/solve.hpp"

namespace graft {

// Its calls are collective, but for the destructor.
class SharedRun : Immovable {
 public:
  // Before anything else of Graft's takes the place of the callbacks; and then after that.
  SharedRun(KSP ksp, SharedSolve& solve);
  SharedRun(KSP inner, SharedSolvers& solvers);
  void begin();
  void end();
  ~SharedRun();

 private:
  using Build = decltype(_KSPOps::buildsolution);
  using BuildResidual = decltype(_KSPOps::buildresidual);

  static SharedRun& of(KSP ksp);
  static PetscErrorCode monitor(KSP ksp, PetscInt iteration, PetscReal norm, void* data);
  static PetscErrorCode test(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason* reason, void* data);
  template <auto Own, class... Vectors>
  static PetscErrorCode build(KSP ksp, Vectors... vectors);

  // Null unless it is on the devices.
  SharedSolvers* solvers() const { return solve_ != nullptr ? solve_->solvers() : around_; }
  bool may_move() const { return solve_ != nullptr && solve_->may_move(); }
  void take_from_application();
  void intercept();
  void withdraw();
  // Leaves the callback out if a leader has failed.
  template <class Callback>
  PetscErrorCode call_back(Callback callback);

  static inline SharedRun* innermost_ = nullptr;

  KSP ksp_;
  SharedSolve* solve_ = nullptr;     // of the outermost
  SharedSolvers* around_ = nullptr;  // of an inner one
  SharedRun* outer_ = innermost_;
  bool observed_;  // by the program, on any rank
  bool intercepts_ = false;
  bool in_callback_ = false;
  std::optional<SharedScope::Pause> on_host_;  // for an inner solver that cannot leave it

  // The solver's own.
  std::remove_reference_t<decltype(_p_KSP::monitor[0])> first_monitor_ = nullptr;
  PetscInt monitors_ = 0;
  decltype(_p_KSP::converged) test_ = nullptr;
  PetscBool raises_errors_ = PETSC_FALSE;
  Build build_solution_ = nullptr;
  BuildResidual build_residual_ = nullptr;
};

}  // namespace graft
