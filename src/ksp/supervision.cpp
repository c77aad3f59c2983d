#include "ksp/supervision.hpp"

#include "backend/traps.hpp"
#include "pc/amg/pc_multigrid.hpp"
#include "pc/stand_in.hpp"
#include "ksp/inspection.hpp"

namespace graft {
namespace {

bool says_solved(KSPConvergedReason reason) {
  return reason == KSP_CONVERGED_RTOL || reason == KSP_CONVERGED_ATOL || reason == KSP_CONVERGED_HAPPY_BREAKDOWN;
}

// Whether KSPBuildSolution gives the iterate of a convergence test, and needs no preconditioner for that.
bool shows_iterate(KSP ksp) {
  return has_type_among(ksp, {KSPFGMRES, KSPGCR}) ||
         (ksp->pc_side == PC_LEFT && has_type_among(ksp, {KSPCG, KSPFCG, KSPCR, KSPMINRES, KSPGMRES, KSPLGMRES, KSPBCGS,
                                                          KSPBICG, KSPCGS, KSPRICHARDSON, KSPPIPECG, KSPGROPPCG}));
}

// Richardson's method hands the whole solve to its preconditioner, but only with its usual test.
bool may_cut_short(KSP ksp) {
  return has_type(ksp, KSPRICHARDSON) && ksp->pc->ops->applyrichardson != nullptr && ksp->numbermonitors == 0 &&
         ksp->converged == KSPConvergedDefault && ksp->transpose_solve == PETSC_FALSE &&
         ksp->pc->pmat->nullsp == nullptr;
}

}  // namespace

Supervision::~Supervision() {
  unwrap();
  innermost_ = outer_;
  for (PC pc : attempt_.used) (void)guarded([&] { drop_replaced_levels(pc); });
}

void Supervision::begin() {
  PC pc = ksp_->pc;
  if (pc == nullptr || is_point_jacobi(pc) || has_type_among(pc, {PCNONE, PCSOR, PCILU, PCICC, PCLU, PCCHOLESKY}))
    return;
  const bool is_covered = RunningMethod::covers_call();
  if (tests_residual(ksp_)) {
    // These may make their inner solvers when they are first applied.
    const bool may_make_one = may_stand_in_within(pc) && has_type_among(pc, {PCFIELDSPLIT, PCSHELL, PCPYTHON});
    watches_ = may_make_one || any_rank(comm_of(ksp_), PcMultigrid::any_exists());
    guess_is_zero_ = ksp_->guess_zero == PETSC_TRUE;
  }
  if (watches_ && may_vouch(ksp_)) method_.vouch();
  checks_ = method_.vouches() && !is_covered;
  // Its first application would find this too, but the solve is judged before that.
  if (!method_.vouches() && is_standing_in(pc)) {
    const Applying marked(pc);
    (void)may_serve_call(pc);
  }
}

void Supervision::begin_attempt() {
  attempt_ = {};
  if (!watches_) return;
  if (!guess_is_zero_ && guess_ == nullptr) {
    // The copy must outlast a shared scope.
    if (SharedScope* scope = SharedScope::of(ksp_->vec_sol)) scope->bring_to_host(ksp_->vec_sol, Intent::read);
    const SharedScope::Pause on_host;
    check(VecDuplicate(ksp_->vec_sol, guess_.out()));
    check(VecCopy(ksp_->vec_sol, guess_));
  }
  attempt_.most_iterations = ksp_->max_it;
  // KSPSolve raises the error in the end.
  raises_errors_ = std::exchange(ksp_->errorifnotconverged, PETSC_FALSE) == PETSC_TRUE;
  test_ = ksp_->converged;
  if (!may_cut_short(ksp_)) ksp_->converged = test_progress;
}

void Supervision::unwrap() {
  if (ksp_->converged == test_progress && test_ != nullptr) ksp_->converged = test_;
  if (std::exchange(raises_errors_, false)) ksp_->errorifnotconverged = PETSC_TRUE;
}

PetscErrorCode Supervision::test_progress(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason* reason,
                                          void* data) {
  Supervision* self = innermost_;
  while (self->ksp_ != ksp) self = self->outer_;
  if (const PetscErrorCode code = self->test_(ksp, iteration, norm, reason, data)) return code;
  return guarded([&] { self->note_norm(iteration, norm, *reason); });
}

void Supervision::note_norm(PetscInt iteration, PetscReal norm, KSPConvergedReason& reason) {
  Attempt& now = attempt_;
  if (PetscIsInfOrNanReal(norm)) return;
  if (now.first_norm < 0) now.first_norm = now.least_norm = norm;
  now.least_norm = least(now.least_norm, norm);
  if (reason == KSP_CONVERGED_ITERATING) {
    now.has_stalled = now.patience.runs_out(iteration, norm) && checks_ && can_do_better();
    if (now.has_stalled) reason = KSP_DIVERGED_BREAKDOWN;
  } else if (!says_solved(reason)) {
    const NoTraps quietly;
    // A test of the program's may only be telling that the multigrid has diverged.
    now.is_stopped_by_program = test_ != KSPConvergedDefault && norm / ksp_->divtol <= now.first_norm;
  } else if (checks_ && shows_iterate(ksp_)) {
    // It is the solver's own field, and KSPBuildSolution builds nothing for a solver that has a reason.
    const KSPConvergedReason met = std::exchange(reason, KSP_CONVERGED_ITERATING);
    (should_go_on(iteration, norm) ? now.withheld : reason) = met;
  }
}

// The test has been met. The solve goes on if its true residual is too large, for as long as that falls.
bool Supervision::should_go_on(PetscInt iteration, PetscReal norm) {
  Attempt& now = attempt_;
  const bool is_first = now.withheld == KSP_CONVERGED_ITERATING;
  const bool has_room = iteration + 1 < ksp_->max_it && norm > 0;
  if (!is_first && has_room && norm > now.next_norm && iteration < now.next_iteration) return true;
  if (is_first && !has_stand_in()) return false;
  Vec x = nullptr;
  check(KSPBuildSolution(ksp_, nullptr, &x));
  const Grade found = grade(x);
  // Penalty rows leave the norm all at once, before the others have gained anything. So one check may be in vain.
  if (!is_first && !(found.excess < now.last_excess / 2)) ++now.checks_in_vain;
  if (found.excess <= 1 || !has_room || now.checks_in_vain > 1 || !std::isfinite(found.excess)) {
    (found.is_tolerable ? now.is_accepted : now.is_rejected) = true;
    return false;
  }
  now.last_excess = found.excess;
  now.next_norm = norm / found.excess / 2;
  now.next_iteration = 2 * iteration + 10;
  return true;
}

bool Supervision::has_stand_in() const {
  return any_rank(comm_of(ksp_), std::any_of(attempt_.used.begin(), attempt_.used.end(), may_give_way));
}

Grade Supervision::grade(Vec x) {
  // One that works on the whole system.
  const auto whole = std::find_if(attempt_.used.begin(), attempt_.used.end(), [&](PC pc) {
    return may_give_way(pc) && (pc->pmat == ksp_->pc->pmat || pc->pmat == ksp_->pc->mat);
  });
  PC multigrid = whole != attempt_.used.end() ? static_cast<PC>(*whole) : nullptr;
  if (!attempt_.residual) attempt_.residual.emplace(ksp_, multigrid, guess_);
  Claim claim{Claim::Test::other, ksp_->rtol, ksp_->abstol};
  if (attempt_.first_norm >= 0) {
    const NoTraps quietly;
    const bool is_usual = test_ == KSPConvergedDefault;
    const bool is_own_norm = ksp_->normtype != KSP_NORM_UNPRECONDITIONED && multigrid != nullptr && shows_iterate(ksp_);
    claim = {!is_usual     ? Claim::Test::program
             : is_own_norm ? Claim::Test::preconditioned
                           : Claim::Test::other,
             least<PetscReal>(is_usual ? ksp_->ttol / ksp_->rnorm0 : attempt_.least_norm / attempt_.first_norm, 1)};
  }
  method_.set_multiplying(true);
  const Grade found = attempt_.residual->grade(x, claim);
  method_.set_multiplying(false);
  return found;
}

void Supervision::check_attempt() {
  Attempt& now = attempt_;
  if (!checks_ || now.is_accepted || now.is_rejected || now.is_stopped_by_program) return;
  // A method may break down when it is made to go on.
  const bool was_withheld = now.withheld != KSP_CONVERGED_ITERATING;
  if ((!says_solved(ksp_->reason) && !was_withheld) || !has_stand_in()) return;
  now.is_accepted = grade(ksp_->vec_sol).is_tolerable;
  now.is_rejected = !now.is_accepted;
  if (now.is_accepted && !says_solved(ksp_->reason)) ksp_->reason = now.withheld;
}

bool Supervision::has_failed() const {
  if (attempt_.is_rejected) return true;
  // A monitor may stop a solve by its limit.
  if (attempt_.is_stopped_by_program || ksp_->max_it != attempt_.most_iterations) return false;
  // Any other end than a solution depends on the preconditioner. That is no harm within another, checked solve; nor is
  // it one for a solver that is only meant to run for some iterations.
  return checks_ ? !says_solved(ksp_->reason) : ksp_->reason < 0 && ksp_->reason != KSP_DIVERGED_ITS;
}

bool Supervision::can_do_better() const {
  const bool here = std::any_of(attempt_.used.begin(), attempt_.used.end(), [](PC pc) {
    const PcMultigrid* multigrid = PcMultigrid::of(pc);
    return may_give_way(pc) || (multigrid != nullptr && multigrid->is_refreshed() && !pc->reusepreconditioner);
  });
  return any_rank(comm_of(ksp_), here);
}

double Supervision::digits_gained() const {
  const NoTraps quietly;
  const double reduction = attempt_.first_norm >= 0             ? attempt_.first_norm / attempt_.least_norm
                           : ksp_->reason == KSP_CONVERGED_RTOL ? 1 / ksp_->rtol
                                                                : 1;
  return std::isfinite(reduction) ? std::log10(reduction) : 0;
}

bool Supervision::end_attempt() {
  unwrap();
  if (const PcMultigrid* own = ksp_->pc != nullptr ? PcMultigrid::of(ksp_->pc) : nullptr) {
    for (Supervision* run = this; run != nullptr && !own->trouble.empty(); run = run->outer_)
      run->trouble_ = own->trouble;
  }
  if (!watches_) return false;
  const bool repeats = has_failed() && can_do_better();
  const std::string outcome = attempt_.is_rejected   ? "left too large a true residual"
                              : attempt_.has_stalled ? "stalled"
                                                     : std::string("ended with ") + KSPConvergedReasons[ksp_->reason];
  for (PC pc : attempt_.used) {
    PcMultigrid* multigrid = PcMultigrid::of(pc);
    if (multigrid == nullptr) continue;
    const bool is_frozen = pc->reusepreconditioner || ksp_->pc->reusepreconditioner;
    if (!repeats) {
      if (std::count(attempt_.nearest.begin(), attempt_.nearest.end(), pc) > 0 && digits_gained() > 0)
        multigrid->note_solve(ksp_->its, digits_gained());
      // Levels that have gone stale are built anew for the next solve, even if its values are the same.
      if (outer_ == nullptr && !is_frozen && multigrid->is_outdated()) multigrid->outdate(pc);
    } else if (multigrid->is_refreshed() && !pc->reusepreconditioner && (is_standing_in(pc) || !may_give_way(pc))) {
      multigrid->outdate(pc);
    } else if (may_give_way(pc)) {
      give_way(pc, "a solve with graftamg " + outcome);
      trouble_ = multigrid->trouble;
    }
  }
  if (repeats) restart(ksp_, guess_);
  return repeats;
}

void restart(KSP ksp, Vec guess) {
  check(guess == nullptr ? VecSet(ksp->vec_sol, 0) : VecCopy(guess, ksp->vec_sol));
  ksp->reason = KSP_CONVERGED_ITERATING;
  ksp->its = 0;
  if (ksp->res_hist_reset == PETSC_TRUE) ksp->res_hist_len = 0;
}

void Supervision::note_use(PC pc) {
  bool is_nearest = true;
  for (Supervision* run = innermost_; run != nullptr; run = run->outer_) {
    Attempt& attempt = run->attempt_;
    if (std::find(attempt.used.begin(), attempt.used.end(), pc) == attempt.used.end()) {
      attempt.used.push_back(referenced<PCDestroy>(pc));
      if (is_nearest) attempt.nearest.push_back(pc);
    }
    is_nearest = is_nearest && !run->watches_;
  }
}

bool Supervision::is_in_use(PC pc) {
  for (const Supervision* run = innermost_; run != nullptr; run = run->outer_) {
    if (std::count(run->attempt_.used.begin(), run->attempt_.used.end(), pc) > 0) return true;
  }
  return false;
}

}  // namespace graft
