#include "ksp/callbacks.hpp"

#include "petsc/fallbacks.hpp"
#include "petsc/hooks.hpp"
#include "vec/in_place.hpp"
#include "vec/nests.hpp"
#include "vec/scopes.hpp"

namespace graft {

SharedRun::SharedRun(KSP ksp, SharedSolve& solve)
    : ksp_(ksp), solve_(&solve), observed_(any_rank(comm_of(ksp), calls_application_back(ksp))) {
  solve.begin();
  innermost_ = this;
}

SharedRun::SharedRun(KSP inner, SharedSolvers& solvers)
    : ksp_(inner), around_(&solvers), observed_(any_rank(comm_of(inner), calls_application_back(inner))) {
  if (solvers.include(inner)) {
    for (Vec v : {inner->vec_rhs, inner->vec_sol}) enter_scope(v);
  } else {
    observed_ = any_rank(comm_of(inner), may_run_application_within(inner)) && solvers.show_to_application();
    solvers.scope().bring_to_host(inner->vec_rhs, Intent::read);
    // Zeros need not travel.
    solvers.scope().bring_to_host(inner->vec_sol, inner->guess_zero == PETSC_TRUE ? Intent::write : Intent::update);
    for (Vec part : leaves_of(inner->guess_zero == PETSC_TRUE ? inner->vec_sol : nullptr)) {
      if (is_standard(part)) std::fill_n(parent_data(part).array, part->map->n, PetscScalar(0));
    }
    const InPhase phase(may_stay_on_host(inner) ? Phase::host_part : phase_of(inner));
    note_fallback("PCApply", 2 * inner->vec_sol->map->n * static_cast<std::int64_t>(sizeof(Scalar)));
    on_host_.emplace();
  }
  innermost_ = this;
}

SharedRun::~SharedRun() {
  withdraw();
  if (build_solution_ != nullptr && is_in_graft(reinterpret_cast<void*>(ksp_->ops->buildsolution)))
    ksp_->ops->buildsolution = build_solution_;
  if (build_residual_ != nullptr && is_in_graft(reinterpret_cast<void*>(ksp_->ops->buildresidual)))
    ksp_->ops->buildresidual = build_residual_;
  innermost_ = outer_;
}

SharedRun& SharedRun::of(KSP ksp) {
  SharedRun* run = innermost_;
  while (run->ksp_ != ksp) run = run->outer_;
  return *run;
}

void SharedRun::begin() {
  if (on_host_ || (solvers() == nullptr && !may_move())) return;
  intercept();
  if (!observed_) return;
  // PETSc's defaults need only the solution, which the host has then.
  _KSPOps& ops = *ksp_->ops;
  if (ops.buildsolution != KSPBuildSolutionDefault)
    take_over(ops.buildsolution, build<&SharedRun::build_solution_>, build_solution_);
  if (ops.buildresidual != KSPBuildResidualDefault)
    take_over(ops.buildresidual, build<&SharedRun::build_residual_>, build_residual_);
}

void SharedRun::end() {
  withdraw();
  if (on_host_) {
    on_host_.reset();
    if (observed_) take_from_application();
  }
  // The outermost solve deals with a leader's failure.
  if (around_ != nullptr && ksp_->reason < 0 && around_->scope().group().has_failed()) ksp_->reason = KSP_CONVERGED_ITS;
}

// The solvers around this one are in the middle of a step, and must not be set up now.
void SharedRun::take_from_application() {
  solvers()->take_from_application();
  solve_ != nullptr ? solve_->review() : (void)around_->include(ksp_);
}

void SharedRun::intercept() {
  intercepts_ = true;
  // KSPSolve raises the error in the end, if there is one then.
  raises_errors_ = std::exchange(ksp_->errorifnotconverged, PETSC_FALSE);
  if (observed_) {
    first_monitor_ = std::exchange(ksp_->monitor[0], monitor);
    monitors_ = std::exchange(ksp_->numbermonitors, 1);
  }
  // Richardson's method takes a short cut only with its usual test.
  const bool cuts_short = has_type(ksp_, KSPRICHARDSON) && ksp_->pc->ops->applyrichardson != nullptr;
  if (observed_ || (may_move() && !cuts_short)) test_ = std::exchange(ksp_->converged, test);
}

void SharedRun::withdraw() {
  if (!std::exchange(intercepts_, false)) return;
  ksp_->errorifnotconverged = raises_errors_;
  if (observed_) {
    ksp_->monitor[0] = first_monitor_;
    ksp_->numbermonitors = monitors_;
  }
  if (ksp_->converged == test) ksp_->converged = test_;
}

// It is not guarded, so that an exception of the application's passes as it would without Graft.
template <class Callback>
PetscErrorCode SharedRun::call_back(Callback callback) {
  const bool pauses = observed_ && solvers() != nullptr;
  bool shown = true;
  PetscErrorCode code = pauses ? guarded([&] { shown = solvers()->show_to_application(); }) : PETSC_SUCCESS;
  if (code != PETSC_SUCCESS || !shown) return code;
  withdraw();
  {
    std::optional<SharedScope::Pause> pause;
    if (pauses) pause.emplace();
    in_callback_ = pauses;
    code = callback();
    in_callback_ = false;
  }
  if (code != PETSC_SUCCESS) return code;
  intercept();
  return pauses ? guarded([&] { take_from_application(); }) : PETSC_SUCCESS;
}

PetscErrorCode SharedRun::monitor(KSP ksp, PetscInt iteration, PetscReal norm, void* /*data*/) {
  return of(ksp).call_back([&] { return KSPMonitor(ksp, iteration, norm); });
}

PetscErrorCode SharedRun::test(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason* reason, void* data) {
  SharedRun& run = of(ksp);
  bool was_called = false;
  const PetscErrorCode code = run.call_back([&] {
    was_called = true;
    return ksp->converged(ksp, iteration, norm, reason, data);
  });
  if (!was_called) *reason = KSP_DIVERGED_BREAKDOWN;
  if (code != PETSC_SUCCESS || *reason != KSP_CONVERGED_ITERATING || !run.may_move()) return code;
  return guarded([&] { run.solve_->note_progress(iteration, norm); });
}

// A callback asks for what only the devices have the makings of. The last argument says where the result is.
template <auto Own, class... Vectors>
PetscErrorCode SharedRun::build(KSP ksp, Vectors... vectors) {
  SharedRun& run = of(ksp);
  if (run.solvers() == nullptr || !innermost_->in_callback_) return (run.*Own)(ksp, vectors...);
  return guarded([&] {
    SharedScope* scope = &run.solvers()->scope();
    const SharedScope::Resumption on_devices(*scope);
    innermost_->in_callback_ = false;
    scope->distrust_copies();
    // The callback may have changed the solver into one that works on the host.
    std::optional<SharedScope::Pause> on_host;
    if (!run.solvers()->include(ksp)) {
      scope->bring_all_to_host();
      scope->distrust_copies();
      on_host.emplace();
    }
    check((run.*Own)(ksp, vectors...));
    on_host.reset();
    Vec* result = std::get<sizeof...(Vectors) - 1>(std::tuple(vectors...));
    const auto bring = [&](auto v) {
      if constexpr (std::is_same_v<decltype(v), Vec>) scope->bring_to_host(v, Intent::read);
    };
    (bring(vectors), ...);
    if (result != nullptr) bring(*result);
    run.solvers()->show_to_application();
    innermost_->in_callback_ = true;
  });
}

}  // namespace graft
