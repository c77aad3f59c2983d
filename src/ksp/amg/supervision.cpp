#include "ksp/amg/supervision.hpp"

#include "ksp/amg/pc_multigrid.hpp"
#include "ksp/amg/stand_in.hpp"
#include "ksp/inspection.hpp"

namespace graft {
namespace {

// A solve has stalled when this many iterations have not gained a digit.
constexpr PetscInt kPatience = 100;

bool seeks_tolerance(KSP ksp) {
  return ksp->normtype != KSP_NORM_NONE && !has_type_among(ksp, {KSPPREONLY, "none"}) &&
         ksp->converged != KSPConvergedSkip;
}

}  // namespace

Supervision::~Supervision() {
  unwrap();
  innermost_ = outer_;
}

void Supervision::begin() {
  PC pc = ksp_->pc;
  if (pc == nullptr) return;
  if (!seeks_tolerance(ksp_)) {
    // The program then gets what the cycles give, and not a solution.
    if (outer_ == nullptr && is_standing_in(pc)) hand_over(pc, "the solve has no tolerance that graftamg could meet");
    return;
  }
  if (has_type_among(pc, {PCNONE, PCJACOBI, PCPBJACOBI, PCVPBJACOBI, PCSOR, PCILU, PCICC, PCLU, PCCHOLESKY})) return;
  watches_ = !everywhere(comm_of(ksp_), !PcMultigrid::any_exists());
  guess_is_zero_ = ksp_->guess_zero == PETSC_TRUE;
}

void Supervision::begin_attempt() {
  used_.clear();
  nearest_.clear();
  if (!watches_) return;
  if (!guess_is_zero_ && guess_ == nullptr) {
    // The copy must outlast a shared scope.
    if (SharedScope* scope = SharedScope::of(ksp_->vec_sol)) scope->bring_to_host(ksp_->vec_sol, Intent::read);
    const SharedScope::Pause on_host;
    check(VecDuplicate(ksp_->vec_sol, guess_.out()));
    check(VecCopy(ksp_->vec_sol, guess_));
  }
  stalled_ = false;
  first_norm_ = -1;
  // KSPSolve raises the error in the end. Richardson's method takes a short cut only with its usual test.
  raises_errors_ = std::exchange(ksp_->errorifnotconverged, PETSC_FALSE) == PETSC_TRUE;
  if (!has_type(ksp_, KSPRICHARDSON) || ksp_->pc->ops->applyrichardson == nullptr) {
    test_ = std::exchange(ksp_->converged, test_progress);
  }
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
  return guarded([&] {
    if (!self->has_stalled(iteration, norm) || *reason != KSP_CONVERGED_ITERATING || !self->can_do_better()) return;
    self->stalled_ = true;
    *reason = KSP_DIVERGED_BREAKDOWN;
  });
}

bool Supervision::has_stalled(PetscInt iteration, PetscReal norm) {
  const bool is_first = first_norm_ < 0;
  if (is_first) first_norm_ = norm;
  least_norm_ = is_first ? norm : least(least_norm_, norm);
  const bool gained = is_first || least_norm_ <= mark_ / 10;
  if (!gained && iteration - marked_at_ < kPatience) return false;
  mark_ = least_norm_;
  marked_at_ = iteration;
  return !gained;
}

// A solver that is only meant to run for some iterations does not fail by doing so.
bool Supervision::has_failed() const {
  constexpr PetscInt kBrief = 10;
  if (ksp_->reason != KSP_DIVERGED_ITS) return ksp_->reason < 0;
  const bool reachable = greatest(ksp_->rtol * first_norm_, ksp_->abstol) > PETSC_MACHINE_EPSILON * first_norm_;
  return reachable && (outer_ == nullptr || ksp_->max_it > kBrief);
}

bool Supervision::can_do_better() const {
  const bool here = std::any_of(used_.begin(), used_.end(), [](PC pc) {
    const PcMultigrid* multigrid = PcMultigrid::of(pc);
    return is_standing_in(pc) || (multigrid != nullptr && multigrid->is_refreshed() && !pc->reusepreconditioner);
  });
  return anywhere(comm_of(ksp_), here);
}

bool Supervision::end_attempt() {
  unwrap();
  if (const PcMultigrid* own = ksp_->pc != nullptr ? PcMultigrid::of(ksp_->pc) : nullptr) {
    for (Supervision* run = this; run != nullptr && !own->trouble.empty(); run = run->outer_)
      run->trouble_ = own->trouble;
  }
  if (!watches_) return false;
  const bool repeats = has_failed() && can_do_better();
  const std::string outcome = stalled_ ? "stalled" : std::string("ended with ") + KSPConvergedReasons[ksp_->reason];
  for (PC pc : used_) {
    PcMultigrid* multigrid = PcMultigrid::of(pc);
    if (multigrid == nullptr) continue;
    if (!repeats) {
      if (std::count(nearest_.begin(), nearest_.end(), pc) > 0 && first_norm_ > 0)
        multigrid->note_solve(pc, ksp_->its, first_norm_ / least_norm_);
    } else if (multigrid->is_refreshed() && !pc->reusepreconditioner) {
      multigrid->outdate(pc);
    } else if (is_standing_in(pc)) {
      hand_over(pc, "a solve with graftamg " + outcome);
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
    if (std::find(run->used_.begin(), run->used_.end(), pc) == run->used_.end()) {
      run->used_.push_back(referenced<PCDestroy>(pc));
      if (is_nearest) run->nearest_.push_back(pc);
    }
    is_nearest = is_nearest && !run->watches_;
  }
}

}  // namespace graft
