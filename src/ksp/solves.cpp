// Only three steps are in the scope: the method's set-up, the preconditioner's, and the iteration. All that PETSc does
// around them (a DM's callbacks, scaling, initial guesses, viewing) is stock.
#include "ksp/solves.hpp"

#include "graft.h"
#include "pc/stand_in.hpp"
#include "ksp/supervision.hpp"
#include "pc/multigrid.hpp"
#include "ksp/matrix_free.hpp"
#include "ksp/outer_solvers.hpp"
#include "pc/blocks.hpp"
#include "ksp/shared/obstacles.hpp"
#include "ksp/callbacks.hpp"
#include "ksp/decision.hpp"
#include "mat/block_storage.hpp"
#include "mat/operators.hpp"
#include "mat/submatrices.hpp"
#include "mat/types.hpp"
#include "petsc/attachment.hpp"
#include "petsc/fallbacks.hpp"
#include "petsc/hooks.hpp"
#include "petsc/journal.hpp"
#include "vec/in_place.hpp"
#include "vec/nests.hpp"

namespace graft {
namespace {

using Way = Verdict::Way;

// The type's own operations.
struct MethodSteps {
  static MethodSteps& of(KSP ksp) { return attached<MethodSteps>(header(ksp), "GraftSteps"); }

  PetscErrorCode (*set_up)(KSP) = nullptr;
  PetscErrorCode (*iterate)(KSP) = nullptr;
  std::uint64_t inspected = 0;  // in this epoch
  bool has_resident_vectors = false;
};

struct PreconditionerSteps {
  static PreconditionerSteps& of(PC pc) { return attached<PreconditionerSteps>(header(pc), "GraftSteps"); }

  PetscErrorCode (*set_up)(PC) = nullptr;
  PetscErrorCode (*set_up_blocks)(PC) = nullptr;
};

// A debugging PETSc wants all the vectors of a call to bear one name, so a solve's two take that of the matrix's.
class NamesAlike : Immovable {
 public:
  explicit NamesAlike(KSP ksp) {
    const bool named = is_named(ksp->pc->pmat);
    for (Vec v : {ksp->vec_sol, ksp->vec_rhs}) {
      if (PetscDefined(USE_DEBUG) == 0 || v == nullptr || state_of(v) == nullptr || is_named(v) == named) continue;
      renamed_.push_back(referenced<VecDestroy>(v));
      (named ? rename_as_graft : rename_as_parent)(v);
    }
  }
  ~NamesAlike() {
    for (Vec v : renamed_) (void)guarded([&] { (is_named(v) ? rename_as_graft : rename_as_parent)(v); });
  }

 private:
  std::vector<Handle<Vec, VecDestroy>> renamed_;
};

// Runs one of PETSc's steps between two of Graft's. It is not guarded, so that an exception of the application's passes
// as it would without Graft.
template <class Before, class Step, class After>
PetscErrorCode run_step(MPI_Comm comm, Phase phase, Before before, Step step, After after,
                        const Place& place = Place::of_caller()) {
  const Timing solving(Timed::solver);
  std::optional<Timing> setting_up;
  if (phase == Phase::setting_up) setting_up.emplace(Timed::set_up);
  PetscErrorCode code = guarded(before, place);
  if (code == PETSC_SUCCESS) {
    const InPhase in_phase(phase);
    const SolverAtWork within(comm);
    code = step();
  }
  return code != PETSC_SUCCESS ? code : guarded(after, place);
}

// A method's part in a scope: its own, or that of a solver around it.
class MethodRun {
 public:
  explicit MethodRun(KSP ksp) : ksp_(ksp), nested_(current_phase() != Phase::outside) {}

  void begin() {
    DeviceScope* scope = DeviceScope::around(comm_of(ksp_));
    PC pc = ksp_->pc;
    if (pc == nullptr || pc->mat == nullptr || pc->pmat == nullptr) return;
    // Work vectors are duplicates of these.
    std::vector<Vec> solve_vectors = leaves_of(ksp_->vec_sol);
    for (Vec v : leaves_of(ksp_->vec_rhs)) solve_vectors.push_back(v);
    if (scope == nullptr) {
      Adoption& adoption = Adoption::of(pc);
      method_ = adoption.method.emplace(ksp_, nested_);
      verdict_ = judge(pc);
      if (may_share()) std::for_each(solve_vectors.begin(), solve_vectors.end(), make_shareable);
      if (verdict_.way == Way::leave || verdict_.is_matrix_free) return;
      multiplied_.emplace(pc->mat);
      for (Vec v : {ksp_->vec_sol, ksp_->vec_rhs}) make_nest_adoptable(v);
      if (verdict_.way != Way::adopt) return;
      scope = &scope_.emplace(comm_of(ksp_), adoption.store);
    }
    // A block matrix that was never assembled by itself has PETSc's operations.
    for (Mat A : {pc->mat, pc->pmat}) {
      if (is_block_matrix(A) && !is_in_graft(reinterpret_cast<void*>(A->ops->mult))) make_adoptable(A);
    }
    const std::uint64_t epoch = DeviceScope::epoch();
    if (std::exchange(MethodSteps::of(ksp_).inspected, epoch) != epoch && may_run_application(ksp_)) scope->observe();
    for (Vec v : solve_vectors) scope->attach(v);
    if (scope_) names_.emplace(ksp_);
  }

  void begin_iterating() {
    if (SharedSolvers* enclosing = SharedSolvers::around(ksp_)) {
      shared_run_.emplace(ksp_, *enclosing);
      return;
    }
    if (GroupCopies::any_is_on_demand() && ksp_->pc != nullptr) Adoption::of(ksp_->pc).work_vectors.reset();
    begin();
    if (DeviceScope::around(comm_of(ksp_)) != nullptr) renew_work_vectors();
    if (!method_) return;
    if (verdict_.is_matrix_free) {
      take_verdict(matrix_free_.emplace(ksp_->pc).obstacle());
    } else if (verdict_.way == Way::share) {
      shared_run_.emplace(ksp_, shared_solve_.emplace(ksp_, Group::of(comm_of(ksp_))));
      take_verdict(shared_solve_->reason());
    }
    if (verdict_.way != Way::leave) {
      // A group's factors are not the preconditioner's own.
      const bool is_shared = Adoption::of(ksp_->pc).verdict.way == Way::share;
      host_part_ = first_of(
          {method_->on_host,
           is_shared ? (verdict_.is_matrix_free ? matrix_free_->host_fields() : against_fields_in_groups(ksp_->pc))
           : verdict_.way == Way::named || has_type(ksp_->pc, PCFIELDSPLIT) ? against_preconditioner(ksp_->pc)
                                                                            : ""});
    }
    if (verdict_.way == Way::named) named_.emplace(Timed::on_device, host_part_.empty());
    if (options().require_device && method_->brief.empty()) require_device();
    // PETSc has just cleared it on the host.
    const bool cleared = ksp_->guess_zero == PETSC_TRUE && ksp_->reason == KSP_CONVERGED_ITERATING;
    for (Vec v : leaves_of(scope_ && cleared ? ksp_->vec_sol : nullptr)) {
      if (state_of(v)->residency == Residency::borrowed) state_of(v)->span.note_zeros();
    }
  }

  // After anything else has taken the place of the solver's callbacks.
  void watch_callbacks() {
    if (shared_run_) shared_run_->begin();
  }

  // Returns whether a leader has failed, and the solve is to be done again.
  bool end_iterating() {
    if (shared_run_) shared_run_->end();
    shared_run_.reset();
    named_.reset();
    end();
    if (shared_solve_) {
      if (shared_solve_->end()) return true;
      take_verdict(shared_solve_->reason());
    }
    if (matrix_free_) take_verdict(matrix_free_->end());
    matrix_free_.reset();
    if (method_) Adoption::of(ksp_->pc).note_solve(ksp_->its);
    return false;
  }

  void end() {
    names_.reset();
    if (scope_) scope_->end();
  }

  void note_solve(const Supervision& supervision) const {
    if (!method_ || method_->is_estimate || (nested_ && verdict_.way != Way::adopt && !supervision.was_served()))
      return;
    const double seconds = take_solver_seconds();
    if (rank_in(comm_of(ksp_)) != 0) return;
    Mat A = ksp_->pc->mat;
    std::string reason;
    for (const std::string& part :
         {verdict_.reason, verdict_.way != Way::leave ? host_part_ : "", supervision.trouble()}) {
      reason += (reason.empty() || part.empty() ? "" : "; ") + part;
    }
    journal().add(SolveKind{prefix_of(ksp_), type_name(ksp_), type_name(ksp_->pc), type_name(A), A->rmap->N,
                            where(supervision.was_served()), reason, supervision.was_served() ? PCGRAFTAMG : ""},
                  {1, ksp_->its, seconds});
  }

 private:
  // From what has kept a solve on the host in the end, if anything has.
  void take_verdict(const std::string& obstacle) {
    verdict_.way = obstacle.empty() ? Way::adopt : Way::leave;
    if (!obstacle.empty()) verdict_.reason = obstacle;
  }

  // Of the standard ones that GMRES has made, one meets the others in host operations only. It keeps nothing from one
  // solve to the next, so it can make new ones.
  void renew_work_vectors() const {
    MethodSteps& steps = MethodSteps::of(ksp_);
    if (steps.has_resident_vectors || !has_type(ksp_, KSPGMRES)) return;
    check(ksp_->ops->reset(ksp_));
    check(steps.set_up(ksp_));
    steps.has_resident_vectors = true;
  }

  const char* where(bool served) const {
    Mat A = ksp_->pc->mat;
    if (verdict_.way != Way::leave && (verdict_.is_matrix_free || !host_part_.empty())) return "mixed";
    if (verdict_.way != Way::leave) return "device";
    return served || is_named(A) || is_named(ksp_->pc->pmat) || is_named(ksp_->vec_sol) ? "mixed" : "left alone";
  }

  void require_device() const {
    if (verdict_.way != Way::leave && all_ranks(comm_of(ksp_), host_part_.empty())) return;
    throw Error(Cause::unsupported, std::string("-graft_require_device: ") + type_name(ksp_) + " with " +
                                        type_name(ksp_->pc) + " would not run on the device: " +
                                        first_of({host_part_, verdict_.reason, "a part on another rank would not"}));
  }

  KSP ksp_;
  bool nested_;
  std::optional<Method> method_;  // if the solve is judged by itself
  Verdict verdict_;
  std::string host_part_;  // why a part of it stays on the host
  std::optional<MultipliedOperator> multiplied_;
  std::optional<MatrixFreeSolve> matrix_free_;
  std::optional<DeviceScope> scope_;
  std::optional<Timing> named_;
  std::optional<NamesAlike> names_;
  std::optional<SharedSolve> shared_solve_;
  std::optional<SharedRun> shared_run_;
};

void take_over_method(KSP ksp);

PetscErrorCode KSPSetUp_Graft(KSP ksp) {
  std::optional<SharedScope::Pause> on_host;
  MethodRun run(ksp);
  return run_step(
      comm_of(ksp), Phase::setting_up,
      [&] {
        // Chebyshev's estimates may start from it.
        if (SharedScope* scope = SharedScope::around(comm_of(ksp))) scope->bring_to_host(ksp->vec_rhs, Intent::read);
        on_host.emplace();
        run.begin();
        MethodSteps::of(ksp).has_resident_vectors = DeviceScope::around(comm_of(ksp)) != nullptr;
      },
      [&] { return MethodSteps::of(ksp).set_up(ksp); },
      [&] {
        run.end();
        // Some methods choose their iteration here.
        take_over_method(ksp);
      });
}

PetscErrorCode KSPSolve_Graft(KSP ksp) {
  Supervision supervision(ksp);
  PetscErrorCode code = guarded([&] { supervision.begin(); });
  for (bool again = true; again && code == PETSC_SUCCESS;) {
    MethodRun run(ksp);
    code = run_step(
        comm_of(ksp), phase_of(ksp),
        [&] {
          run.begin_iterating();
          supervision.begin_attempt();
          run.watch_callbacks();
        },
        [&] { return MethodSteps::of(ksp).iterate(ksp); },
        [&] {
          supervision.check_attempt();
          again = run.end_iterating();
          if (again) return supervision.unwrap();
          again = supervision.end_attempt();
          if (!again) run.note_solve(supervision);
        });
  }
  return code;
}

void take_over_method(KSP ksp) {
  MethodSteps& steps = MethodSteps::of(ksp);
  take_over(ksp->ops->setup, KSPSetUp_Graft, steps.set_up);
  take_over(ksp->ops->solve, KSPSolve_Graft, steps.iterate);
}

void hook_method(KSP ksp) {
  take_over_method(ksp);
  watch_callbacks(ksp);
}

void take_over_preconditioner(PC pc);

// A rank may set up again by itself, after a change of its own block, so only a first set-up can ask the others.
template <PetscErrorCode (*PreconditionerSteps::*Step)(PC)>
PetscErrorCode PCSetUp_Graft(PC pc) {
  const SharedScope::Pause on_host;
  const MatrixFreeSolve::Interruption as_itself(pc);
  std::optional<MultipliedOperator> multiplied;
  std::optional<SetUpForGroups> for_groups;
  std::optional<DeviceScope> own_scope;
  std::optional<LevelVectorsInSetUp> level_vectors;
  const auto begin = [&] {
    level_vectors.emplace(pc);
    DeviceScope* scope = DeviceScope::around(comm_of(pc));
    if (scope == nullptr) {
      const Adoption& adoption = Adoption::of(pc);
      if (!adoption.method) return;
      if (!pc->setupcalled || Step == &PreconditionerSteps::set_up_blocks) judge(pc);
      const Verdict& verdict = adoption.verdict;
      if (verdict.way != Way::leave && !verdict.is_matrix_free) multiplied.emplace(pc->mat);
      if (verdict.way == Way::share && adoption.was_shared && !verdict.is_matrix_free) for_groups.emplace();
      if (verdict.way != Way::adopt) return;
      scope = &own_scope.emplace(comm_of(pc), adoption.store);
    }
    if (Step == &PreconditionerSteps::set_up && may_run_application_in_set_up(pc)) scope->observe();
  };
  return run_step(
      comm_of(pc), Phase::setting_up, begin,
      [&] {
        // PETSc's multigrids do most of theirs on the host, and others follow their matrix.
        const bool is_stock_multigrid = has_type_among(pc, {PCGAMG, PCMG}) && !uses_graft_multigrid(pc);
        const Timing where(Timed::on_device,
                           !is_stock_multigrid && (DeviceScope::around(comm_of(pc)) != nullptr ||
                                                   (is_named(pc->pmat) && against_type_of(pc).empty())));
        return (PreconditionerSteps::of(pc).*Step)(pc);
      },
      [&] {
        if (own_scope) own_scope->end();
        if (Step == &PreconditionerSteps::set_up) note_set_up(pc);
        level_vectors->end();
        for (Mat A : transfers_of(pc)) {
          if (A != nullptr) make_maij_adoptable(A);
        }
        take_over_preconditioner(pc);
      });
}

void take_over_preconditioner(PC pc) {
  PreconditionerSteps& steps = PreconditionerSteps::of(pc);
  take_over(pc->ops->setup, PCSetUp_Graft<&PreconditionerSteps::set_up>, steps.set_up);
  take_over(pc->ops->setuponblocks, PCSetUp_Graft<&PreconditionerSteps::set_up_blocks>, steps.set_up_blocks);
}

}  // namespace

void hook_solvers() {
  check(KSPInitializePackage());
  check(PCInitializePackage());
  watch_new_matrices(expect_matrix);
  watch_outer_solvers();
  WrappedConstructors<KSP, hook_method, 96>::install(KSPList);
  WrappedConstructors<PC, take_over_preconditioner, 128>::install(PCList);
}

}  // namespace graft
