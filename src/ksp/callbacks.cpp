#include "ksp/callbacks.hpp"

#include "ksp/solve.hpp"
#include "pc/program_code.hpp"
#include "petsc/hooks.hpp"

namespace graft {

Callbacks::Callbacks(KspSolve& solve) : solve_(solve), ksp_(solve.ksp_) {
  Offload* stay = solve.stay();
  if (stay == nullptr && solve.outer_stay_ == nullptr && !solve.may_move() && !solve.supervision_.watches()) return;
  if (solve.may_move() || (stay != nullptr && stay->shared() != nullptr))
    is_observed_ = any_rank(comm_of(ksp_), has_program_callback(ksp_));
  intercept();
  if (!is_observed_) return;
  // PETSc's default for the solution needs no other vector, and no other rank.
  _KSPOps& ops = *ksp_->ops;
  if (ops.buildsolution != KSPBuildSolutionDefault)
    take_over(ops.buildsolution, build<&_KSPOps::buildsolution>, own_.buildsolution);
  take_over(ops.buildresidual, build<&_KSPOps::buildresidual>, own_.buildresidual);
}

Callbacks::~Callbacks() {
  withdraw();
  _KSPOps& ops = *ksp_->ops;
  if (own_.buildsolution != nullptr && is_in_graft(reinterpret_cast<void*>(ops.buildsolution)))
    ops.buildsolution = own_.buildsolution;
  if (own_.buildresidual != nullptr && is_in_graft(reinterpret_cast<void*>(ops.buildresidual)))
    ops.buildresidual = own_.buildresidual;
}

Callbacks& Callbacks::of(KSP ksp) {
  return Frame::find<KspSolve>([&](const KspSolve& solve) { return solve.ksp_ == ksp; })->callbacks_.value();
}

void Callbacks::intercept() {
  intercepts_ = true;
  // KSPSolve raises the error in the end, if there is one then.
  raises_errors_ = std::exchange(ksp_->errorifnotconverged, PETSC_FALSE);
  if (is_observed_) {
    first_monitor_ = std::exchange(ksp_->monitor[0], monitor);
    monitors_ = std::exchange(ksp_->numbermonitors, 1);
  }
  // Richardson's method hands the whole solve to its preconditioner, but only with one of PETSc's own tests.
  const bool may_cut_short = has_type(ksp_, KSPRICHARDSON) && ksp_->pc->ops->applyrichardson != nullptr;
  const bool cuts_short = may_cut_short && ksp_->numbermonitors == 0 && ksp_->converged == KSPConvergedDefault &&
                          ksp_->transpose_solve == PETSC_FALSE && ksp_->pc->pmat->nullsp == nullptr;
  if (is_observed_ || (solve_.may_move() && !may_cut_short) || (solve_.supervision_.watches() && !cuts_short))
    test_ = std::exchange(ksp_->converged, test);
}

void Callbacks::withdraw() {
  if (!std::exchange(intercepts_, false)) return;
  ksp_->errorifnotconverged = raises_errors_;
  if (is_observed_) {
    ksp_->monitor[0] = first_monitor_;
    ksp_->numbermonitors = monitors_;
  }
  if (ksp_->converged == test) ksp_->converged = test_;
}

// It is not guarded, so that an exception of the application's passes as it would without Graft.
template <class Callback>
PetscErrorCode Callbacks::call_back(Callback callback) {
  const bool pauses = is_observed_ && solve_.stay() != nullptr;
  bool is_shown = !solve_.has_failed_;
  PetscErrorCode code = pauses ? guarded([&] { is_shown = solve_.stay()->show_to_application(); }) : PETSC_SUCCESS;
  if (code != PETSC_SUCCESS || !is_shown) return code;
  withdraw();
  {
    std::optional<SharedScope::Pause> pause;
    if (pauses) pause.emplace();
    const ScopedValue paused(is_paused_, pauses);
    code = callback();
  }
  if (code != PETSC_SUCCESS) return code;
  intercept();
  return pauses ? guarded([&] { solve_.after_program(); }) : PETSC_SUCCESS;
}

PetscErrorCode Callbacks::monitor(KSP ksp, PetscInt iteration, PetscReal norm, void* /*data*/) {
  return of(ksp).call_back([&] { return KSPMonitor(ksp, iteration, norm); });
}

PetscErrorCode Callbacks::test(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason* reason, void* data) {
  Callbacks& self = of(ksp);
  bool was_called = false;
  const PetscErrorCode code = self.call_back([&] {
    was_called = true;
    return ksp->converged(ksp, iteration, norm, reason, data);
  });
  if (!was_called) *reason = KSP_DIVERGED_BREAKDOWN;
  return code != PETSC_SUCCESS || !was_called ? code
                                              : guarded([&] { self.solve_.after_test(iteration, norm, *reason); });
}

// A callback asks for what only the devices have the makings of. The last argument says where the result is.
template <auto Operation, class... Vectors>
PetscErrorCode Callbacks::build(KSP ksp, Vectors... vectors) {
  const auto own = of(ksp).own_.*Operation;
  Offload* stay = of(ksp).solve_.stay();
  if (stay == nullptr || !is_paused_) return own(ksp, vectors...);
  return guarded([&] {
    SharedScope& scope = *stay->shared();
    const ScopedValue resumed(is_paused_, false);
    scope.resume_for([&] {
      // The callback may have changed the solver into one that works on the host.
      std::optional<SharedScope::Pause> on_host;
      if (stay->include(ksp->pc, ksp, ksp->vec_rhs, ksp->vec_sol)) {
        scope.bring_all_to_host();
        on_host.emplace();
      }
      check(own(ksp, vectors...));
      if (on_host) scope.distrust_copies();
      stay->forget_plans();
      Vec* result = std::get<sizeof...(Vectors) - 1>(std::tuple(vectors...));
      std::vector<Vec> made{result != nullptr ? *result : nullptr};
      const auto add = [&](auto v) {
        if constexpr (std::is_same_v<decltype(v), Vec>) made.push_back(v);
      };
      (add(vectors), ...);
      return made;
    });
  });
}

}  // namespace graft
