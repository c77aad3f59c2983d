#include "ksp/supervision.hpp"

#include "backend/traps.hpp"
#include "petsc/callers.hpp"

namespace graft {
namespace {

// Programs ask for a fixed number of iterations with tolerances below these.
constexpr PetscReal kLeastRelative = PETSC_MACHINE_EPSILON / 100;
constexpr PetscReal kLeastAbsolute = PETSC_MACHINE_EPSILON * PETSC_MACHINE_EPSILON;

bool tests_residual(KSP ksp) {
  return ksp->normtype != KSP_NORM_NONE && !has_type_among(ksp, {KSPPREONLY, "none"}) &&
         ksp->converged != KSPConvergedSkip;
}

bool may_give_way(PC pc) { return StandIn::of(pc) != nullptr && StandIn::of(pc)->may_give_way(); }

bool says_solved(KSPConvergedReason reason) {
  return reason == KSP_CONVERGED_RTOL || reason == KSP_CONVERGED_ATOL || reason == KSP_CONVERGED_HAPPY_BREAKDOWN;
}

// Whether KSPBuildSolution gives the iterate of a convergence test, and needs no preconditioner for that.
bool shows_iterate(KSP ksp) {
  return has_type_among(ksp, {KSPFGMRES, KSPGCR}) ||
         (ksp->pc_side == PC_LEFT && has_type_among(ksp, {KSPCG, KSPFCG, KSPCR, KSPMINRES, KSPGMRES, KSPLGMRES, KSPBCGS,
                                                          KSPBICG, KSPCGS, KSPRICHARDSON, KSPPIPECG, KSPGROPPCG}));
}

}  // namespace

bool may_vouch(PetscReal tolerance, PetscInt most_iterations) {
  if (!(tolerance >= kLeastRelative)) return false;
  // A multigrid takes up to two iterations for a digit.
  return static_cast<PetscReal>(most_iterations) >= std::floor(4 - 2 * std::log10(least<PetscReal>(tolerance, 1)));
}

bool method_may_vouch(KSP ksp) {
  // Least squares leave a residual that says nothing.
  if (!tests_residual(ksp) || has_type_among(ksp, {KSPLSQR, KSPCGLS, KSPCGNE})) return false;
  // How many digits an absolute tolerance means is not known yet, nor how many the program's own test wants.
  constexpr PetscReal kUsual = 1e-8;
  const bool has_other = ksp->abstol >= kLeastAbsolute || ksp->converged != KSPConvergedDefault;
  return may_vouch(has_other ? greatest(ksp->rtol, kUsual) : ksp->rtol, ksp->max_it);
}

// Another solver, a monitor or an operator may apply the same preconditioner. An eigensolver applies its own through
// a solve of the solver that it stands for.
Supervision::Applying::Applying(PC pc) {
  auto* solve = find<Supervision>();
  if (solve == nullptr || solve->ksp_->pc != pc) return;
  auto* outer = solve->vouches_ ? nullptr : find<Supervision>(solve->outer());
  if (outer != nullptr && outer->ksp_ == solve->ksp_) solve = outer;
  if (solve->vouches_ && !solve->is_preconditioning_ && !solve->is_multiplying_ && !application_calls("PC"))
    mark_.emplace(solve->is_preconditioning_, true);
}

bool Supervision::vouches_for_call() {
  return find<Supervision>([](const Supervision& solve) { return solve.is_preconditioning_; }) != nullptr;
}

void Supervision::note_use(PC pc) {
  bool is_nearest = true;
  for (auto* solve = find<Supervision>(); solve != nullptr; solve = find<Supervision>(solve->outer())) {
    std::vector<Use>& used = solve->attempt_.used;
    if (std::none_of(used.begin(), used.end(), [&](const Use& use) { return use.pc == pc; }))
      used.push_back({referenced<PCDestroy>(pc), StandIn::of(pc)->token, is_nearest});
    is_nearest = is_nearest && !solve->watches_;
  }
}

void Supervision::note_change_of_preconditioner() {
  for (auto* solve = find<Supervision>(); solve != nullptr; solve = find<Supervision>(solve->outer()))
    solve->attempt_.was_disturbed = true;
}

Supervision::~Supervision() {
  for (Use& use : attempt_.used) {
    use.token.reset();
    (void)guarded([&] {
      if (StandIn* stand_in = StandIn::of(use.pc)) stand_in->after_solve();
    });
  }
}

void Supervision::begin() {
  PC pc = ksp_->pc;
  const Kind& kind = kind_of(pc);
  if (kind.is_leaf) return;
  const bool is_covered = vouches_for_call();
  if (tests_residual(ksp_)) {
    // These may make their inner solvers when they are first applied.
    const bool may_make_one =
        is_large_enough_to_serve(pc->pmat) && (kind.inner_role == Role::field || kind.on_host == Reason::program_code);
    watches_ = may_make_one || any_rank(comm_of(ksp_), StandIn::any_exists());
  }
  vouches_ = watches_ && method_may_vouch(ksp_);
  checks_ = vouches_ && !is_covered;
  // Its first application would find this too, but the solve is planned before that.
  if (!vouches_ && may_give_way(pc)) {
    const Applying marked(pc);
    if (!vouches_for_call()) StandIn::of(pc)->takes_call(false);
  }
}

void Supervision::begin_attempt(Vec guess) {
  attempt_ = {};
  attempt_.guess = guess;
  attempt_.most_iterations = ksp_->max_it;
  attempt_.has_usual_test = ksp_->converged == KSPConvergedDefault;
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
    // A test of the program's may only be telling that the stand-in has diverged.
    now.is_stopped_by_program = !now.has_usual_test && norm / ksp_->divtol <= now.first_norm;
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
  return any_rank(comm_of(ksp_), std::any_of(attempt_.used.begin(), attempt_.used.end(),
                                             [](const Use& use) { return may_give_way(use.pc); }));
}

Grade Supervision::grade(Vec x) {
  // A stand-in for the whole system knows the sizes of its rows.
  StandIn* whole = nullptr;
  for (const Use& use : attempt_.used) {
    Mat own = static_cast<PC>(use.pc)->pmat;
    if (whole == nullptr && may_give_way(use.pc) && (own == ksp_->pc->pmat || own == ksp_->pc->mat))
      whole = StandIn::of(use.pc);
  }
  if (!attempt_.residual) attempt_.residual.emplace(ksp_, whole, attempt_.guess);
  Claim claim{Claim::Test::other, ksp_->rtol, ksp_->abstol};
  if (attempt_.first_norm >= 0) {
    const NoTraps quietly;
    const bool is_usual = attempt_.has_usual_test;
    const bool is_own_norm = ksp_->normtype != KSP_NORM_UNPRECONDITIONED && whole != nullptr && shows_iterate(ksp_);
    claim = {!is_usual     ? Claim::Test::program
             : is_own_norm ? Claim::Test::preconditioned
                           : Claim::Test::other,
             least<PetscReal>(is_usual ? ksp_->ttol / ksp_->rnorm0 : attempt_.least_norm / attempt_.first_norm, 1)};
  }
  const ScopedValue multiplying(is_multiplying_, true);
  return attempt_.residual->grade(x, claim);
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
  const bool here = std::any_of(attempt_.used.begin(), attempt_.used.end(), [](const Use& use) {
    const StandIn* stand_in = StandIn::of(use.pc);
    return stand_in != nullptr && (stand_in->may_give_way() || stand_in->can_renew());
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
  if (const StandIn* own = StandIn::of(ksp_->pc); own != nullptr && own->trouble) {
    for (auto* solve = this; solve != nullptr; solve = find<Supervision>(solve->outer()))
      solve->trouble_ = own->trouble;
  }
  if (!watches_) return false;
  if (checks_ && any_rank(comm_of(ksp_), attempt_.was_disturbed) && !attempt_.is_stopped_by_program) return true;
  const bool repeats = has_failed() && can_do_better();
  const std::string outcome = attempt_.is_rejected   ? "left too large a true residual"
                              : attempt_.has_stalled ? "stalled"
                                                     : std::string("ended with ") + KSPConvergedReasons[ksp_->reason];
  for (const Use& use : attempt_.used) {
    StandIn* stand_in = StandIn::of(use.pc);
    if (stand_in == nullptr) continue;
    if (!repeats) {
      if (use.is_nearest && digits_gained() > 0) stand_in->note_solve(ksp_->its, digits_gained());
      // What has gone stale is made anew for the next solve, even if that has the same values.
      const bool is_frozen = static_cast<PC>(use.pc)->reusepreconditioner || ksp_->pc->reusepreconditioner;
      if (find<Supervision>(outer()) == nullptr && !is_frozen && stand_in->wants_renewal()) stand_in->renew();
    } else if (stand_in->can_renew()) {
      stand_in->renew();
    } else if (stand_in->may_give_way()) {
      stand_in->give_way({Reason::stand_in_failed, "a solve with it " + outcome});
      trouble_ = stand_in->trouble;
    }
  }
  return repeats;
}

const char* Supervision::served_by() const {
  const StandIn* first = attempt_.used.empty() ? nullptr : StandIn::of(attempt_.used[0].pc);
  return first != nullptr ? first->name() : "";
}

}  // namespace graft
