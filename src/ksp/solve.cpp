#include "ksp/solve.hpp"

#include "ksp/hooks.hpp"
#include "ksp/reporting.hpp"
#include "mat/block_storage.hpp"
#include "mat/operators.hpp"
#include "mat/shared/operations.hpp"
#include "mat/types.hpp"
#include "pc/describe.hpp"
#include "pc/program_code.hpp"
#include "petsc/callers.hpp"
#include "petsc/fallbacks.hpp"
#include "vec/in_place.hpp"
#include "vec/nests.hpp"

namespace graft {
namespace {

using Site = Decision::Site;

// GMRES's work vectors stay on the host if they were made outside a scope, so make them again inside it. It keeps
// nothing in them from one solve to the next.
void renew_work_vectors(KSP ksp) {
  if (KspRecord::of(ksp).has_resident_vectors || !has_type(ksp, KSPGMRES)) return;
  check(ksp->ops->reset(ksp));
  check(ksp->ops->setup(ksp));
}

}  // namespace

void enter_own_scope(KSP ksp, DeviceScope& scope) {
  // A block matrix that was never assembled by itself has PETSc's operations.
  for (Mat A : {ksp->pc->mat, ksp->pc->pmat}) {
    if (is_block_matrix(A) && multiplies_on_host(A)) make_adoptable(A);
  }
  const std::uint64_t epoch = DeviceScope::epoch();
  if (std::exchange(KspRecord::of(ksp).inspected, epoch) != epoch && may_run_program(ksp)) scope.observe();
  // Work vectors are duplicates of these.
  for (Vec v : {ksp->vec_sol, ksp->vec_rhs}) {
    for (Vec leaf : leaves_of(v)) scope.attach(leaf);
  }
}

NamesAlike::NamesAlike(KSP ksp) {
  const bool named = is_named(ksp->pc->pmat);
  for (Vec v : {ksp->vec_sol, ksp->vec_rhs}) {
    if (PetscDefined(USE_DEBUG) == 0 || v == nullptr || state_of(v) == nullptr || is_named(v) == named) continue;
    renamed_.push_back(referenced<VecDestroy>(v));
    (named ? rename_as_graft : rename_as_parent)(v);
  }
}

NamesAlike::~NamesAlike() {
  for (Vec v : renamed_) (void)guarded([&] { (is_named(v) ? rename_as_graft : rename_as_parent)(v); });
}

// A field's solver or an eigensolver's may work on the host in the midst of a solve on the device, and so may those
// inside it.
bool KspSolve::may_stay_on_host(Role role, Frame* around) {
  const auto* outer = find<KspSolve>(around);
  return role == Role::field || role == Role::spectral || (outer != nullptr && outer->may_stay_on_host_);
}

// A direct solve of a few rows belongs on the host, so -graft_strict allows it.
Phase KspSolve::phase_of(KSP ksp, Role role) {
  if (role == Role::coarse) return Phase::host_part;
  const bool may_stay = (current_phase() == Phase::iterating || role == Role::spectral) &&
                        may_stay_on_host(role, innermost()) && !has_named_part(ksp->pc->pmat);
  const bool is_shared = SharedScope::around(comm_of(ksp)) != nullptr;
  return may_stay && !is_shared && blocker_of_most(describe(ksp->pc, false)) ? Phase::host_part : Phase::iterating;
}

KspSolve::KspSolve(KSP ksp, Role role)
    : Frame(header(ksp), phase_of(ksp, role)),
      ksp_(ksp),
      role_(role),
      is_inner_(surrounds(comm_of(ksp), outer())),
      may_stay_on_host_(may_stay_on_host(role, outer())),
      guess_is_zero_(ksp->guess_zero == PETSC_TRUE),
      solution_(ksp->vec_sol),
      supervision_(ksp) {}

void KspSolve::keep_guess() {
  if (guess_is_zero_ || guess_ != nullptr) return;
  // The copy must outlast a shared scope.
  if (SharedScope* scope = SharedScope::around(comm_of(ksp_))) scope->bring_to_host(solution_, Intent::read);
  const SharedScope::Pause on_host;
  check(VecDuplicate(solution_, guess_.out()));
  check(VecCopy(solution_, guess_));
}

void KspSolve::begin_attempt() {
  hook_applications(ksp_->pc);
  if (!std::exchange(has_begun_, true)) supervision_.begin();
  outer_stay_ = Offload::around(comm_of(ksp_));
  if (outer_stay_ == nullptr) {
    decide_and_move();
  } else if (DeviceScope* scope = outer_stay_->own()) {
    enter_own_scope(ksp_, *scope);
    renew_work_vectors(ksp_);
  } else {
    join_shared(*outer_stay_);
  }
  if (supervision_.watches()) keep_guess();
  supervision_.begin_attempt(guess_);
  callbacks_.emplace(*this);
}

void KspSolve::decide_and_move() {
  PC pc = ksp_->pc;
  Adoption& adoption = Adoption::of(pc);
  adoption.work_vectors.reset();
  const bool is_brief = static_cast<bool>(adoption.method.emplace(ksp_, role_, is_inner_).brief);
  decision_ = decide(pc, ksp_);
  progress_ = {};
  if (decision_.site == Site::named) on_device_.emplace(Timed::on_device, !decision_.host_part);
  if (decision_.site != Site::host && !decision_.host_product) {
    multiplied = referenced<MatDestroy>(pc->mat);
    for (Vec v : {ksp_->vec_sol, ksp_->vec_rhs}) make_nest_adoptable(v);
  }
  if (decision_.site == Site::device && decision_.host_product) {
    host_products_.emplace(std::vector{pc->mat, pc->pmat});
  } else if (decision_.site == Site::device && !decision_.estimate) {
    move(false);
  } else if (decision_.site == Site::device) {
    move_if_gainful(ksp_->normtype == KSP_NORM_NONE ? static_cast<double>(ksp_->max_it) : adoption.last_iterations, -1);
  }
  if (!options().require_device || is_brief || (decision_.site != Site::host && !decision_.host_part)) return;
  throw Error(Cause::forbidden,
              std::string("-graft_require_device: ") + type_name(ksp_) + " with " + type_name(pc) +
                  " would not run on the device: " + first_of({decision_.blocker, decision_.host_part}).text());
}

// `done` is negative before the method has begun.
void KspSolve::move_if_gainful(double remaining, double done) {
  if (is_worth_moving(comm_of(ksp_), decision_.estimate.value(), remaining, greatest(done, 0.0))) move(done >= 0);
}

void KspSolve::move(bool has_begun) {
  PC pc = ksp_->pc;
  Group& group = *decision_.group;
  decision_.estimate.reset();
  if (const Blocker found = group.start()) return stay_on_host(found);
  keep_guess();
  Offload& offload = offload_.emplace(header(ksp_), group, Adoption::of(pc), solution_);
  // PETSc has just cleared the solution on the host, and the device makes zeros faster than they are uploaded.
  const bool is_cleared = guess_is_zero_ && !has_begun && ksp_->reason == KSP_CONVERGED_ITERATING;
  const std::vector<Vec> cleared = leaves_of(is_cleared ? solution_ : nullptr);
  if (DeviceScope* scope = offload.own()) {
    enter_own_scope(ksp_, *scope);
    names_.emplace(ksp_);
    renew_work_vectors(ksp_);
    for (Vec v : cleared) {
      if (state_of(v)->residency == Residency::borrowed) state_of(v)->span.note_zeros();
    }
    return;
  }
  // The program's callbacks may have changed the solver since it was planned.
  Blocker found = has_begun ? offload.include(pc, ksp_, ksp_->vec_rhs, solution_) : Blocker();
  // The preconditioner's blocks then take their values from that copy.
  if (!found && is_adoptable(pc->mat)) gathered(*offload.shared(), pc->mat);
  if (!found) found = offload.prepare(pc, ksp_);
  // A failure that is found now costs no iteration, unless it has changed the preconditioner.
  if (const Blocker failure = offload.look_for_failure()) {
    found = failure;
    if (has_begun) Supervision::note_change_of_preconditioner();
  }
  if (found) {
    offload_.reset();
    return stay_on_host(found);
  }
  for (Vec v : cleared) offload.shared()->use_zeros(v);
}

void KspSolve::join_shared(Offload& outer) {
  Vec b = ksp_->vec_rhs;
  Vec x = ksp_->vec_sol;
  if (!outer.include(ksp_->pc, ksp_, b, x)) {
    for (Vec v : {b, x}) enter_scope(v);
    return;
  }
  is_shown_ = any_rank(comm_of(ksp_), may_run_program_in_inner_solvers_too(ksp_)) && outer.show_to_application();
  outer.shared()->bring_to_host(b, Intent::read);
  // Zeros need not travel.
  outer.shared()->bring_to_host(x, guess_is_zero_ ? Intent::write : Intent::update);
  for (Vec part : leaves_of(guess_is_zero_ ? x : nullptr)) {
    if (is_standard(part)) std::fill_n(parent_data(part).array, part->map->n, PetscScalar(0));
  }
  const Frame part(header(ksp_), may_stay_on_host_ ? Phase::host_part : Phase::outside);
  note_fallback("PCApply", 2 * x->map->n * static_cast<std::int64_t>(sizeof(Scalar)));
  on_host_.emplace();
}

void KspSolve::after_test(PetscInt iteration, PetscReal norm, KSPConvergedReason& reason) {
  if (has_failed_) {
    reason = KSP_DIVERGED_BREAKDOWN;
    return;
  }
  if (supervision_.watches()) supervision_.note_norm(iteration, norm, reason);
  if (reason != KSP_CONVERGED_ITERATING || !may_move()) return;
  const auto done = static_cast<double>(iteration);
  move_if_gainful(progress_.remaining(Adoption::of(ksp_->pc).method.value().goal, done, norm), done);
}

// The program may have changed the solver. Those around an inner one are in the middle of a step, and must not be set
// up now.
void KspSolve::after_program() {
  Offload& offload = *stay();
  offload.take_from_application();
  const Blocker found = offload.include(ksp_->pc, ksp_, ksp_->vec_rhs, ksp_->vec_sol);
  if (!found || !offload_) return;
  offload.shared()->bring_all_to_host();
  const Blocker failure = offload.end();
  has_failed_ = static_cast<bool>(failure);
  offload_.reset();
  stay_on_host(first_of({failure, found}));
}

// Returns whether a device has failed. The outermost solve deals with that, so this one must not report a breakdown.
bool KspSolve::leave_outer_stay() {
  on_host_.reset();
  if (std::exchange(is_shown_, false)) {
    outer_stay_->take_from_application();
    outer_stay_->include(ksp_->pc, ksp_, ksp_->vec_rhs, ksp_->vec_sol);
  }
  if (ksp_->reason >= 0 || ksp_->reason == KSP_DIVERGED_ITS || !outer_stay_->has_failed_in(comm_of(ksp_))) return false;
  ksp_->reason = KSP_CONVERGED_ITS;
  return true;
}

bool KspSolve::end_attempt() {
  // Chebyshev's method leaves a work vector in this place if it ends at a NaN.
  ksp_->vec_sol = solution_;
  if (!has_failed_) supervision_.check_attempt();
  callbacks_.reset();
  if (outer_stay_ != nullptr && leave_outer_stay()) return false;
  names_.reset();
  on_device_.reset();
  host_products_.reset();
  if (offload_) {
    offload_->bring_results();
    has_failed_ = static_cast<bool>(offload_->end());
    offload_.reset();
  }
  if (!std::exchange(has_failed_, false) && !supervision_.end_attempt()) {
    if (outer_stay_ == nullptr) finish();
    return false;
  }
  check(guess_ == nullptr ? VecSet(ksp_->vec_sol, 0) : VecCopy(guess_, ksp_->vec_sol));
  ksp_->reason = KSP_CONVERGED_ITERATING;
  ksp_->its = 0;
  if (ksp_->res_hist_reset == PETSC_TRUE) ksp_->res_hist_len = 0;
  return true;
}

void KspSolve::finish() {
  Adoption::of(ksp_->pc).note_solve(ksp_->pc->pmat, ksp_->its);
  if (decision_.model) add_predicted_seconds(decision_.model->seconds(static_cast<double>(ksp_->its)));
  if (decision_.estimate) {
    record_missed_gain(
        decision_.estimate->lasting_gain(decision_.host_product ? applications_ : static_cast<double>(ksp_->its)));
    stay_on_host(lack_of_gain(comm_of(ksp_)));
  }
  const char* served_by = supervision_.served_by();
  if (role_ == Role::estimator || (is_inner_ && decision_.site != Site::device && *served_by == 0)) return;
  report_solve(ksp_, decision_.site != Site::host,
               {first_of({decision_.blocker, decision_.host_product}), decision_.host_part, supervision_.trouble()},
               served_by);
}

KspSolve* KspSolve::matrix_free_with(PC pc) {
  auto* solve = dynamic_cast<KspSolve*>(find<Frame>([&](Frame& frame) {
    const auto* one = dynamic_cast<KspSolve*>(&frame);
    return frame.solver() == header(pc) || (one != nullptr && one->ksp_->pc == pc);
  }));
  const bool is_matrix_free = solve != nullptr && solve->host_products_ && solve->decision_.site == Site::device;
  // One rank may be applying it by itself, in the program's code.
  return is_matrix_free && !application_is_calling() ? solve : nullptr;
}

// PETSc's step is not guarded, so that an exception of the application's passes as it would without Graft.
PetscErrorCode KspSolve::apply_on_device(const Application& call, PetscErrorCode (*apply)(const Application&)) {
  PC pc = call.pc;
  const ScopeExit uncover([&] { (void)guarded([&] { host_products_.value().set_covered(false); }); });
  std::optional<Offload> offload;
  PetscErrorCode code = guarded([&] {
    Adoption& adoption = Adoption::of(pc);
    // As many applications are taken to follow as have been made, or as the last solve had.
    const double done = applications_++;
    if (decision_.estimate &&
        !is_worth_moving(comm_of(pc), *decision_.estimate, greatest(done, adoption.last_iterations - done), done))
      return;
    decision_.estimate.reset();
    if (const Blocker found = decision_.group->start()) return stay_on_host(found);
    host_products_.value().set_covered(true);
    offload.emplace(header(pc), *decision_.group, adoption);
    if (offload->own() != nullptr && has_program_part(pc)) offload->own()->observe();
    const Blocker found = offload->own() != nullptr ? Blocker() : offload->include(pc, nullptr, call.b, call.x);
    for (Vec v : {call.b, call.x}) enter_scope(v);
    if (!found) return;
    offload.reset();
    stay_on_host(found);
  });
  if (code == PETSC_SUCCESS) code = apply(call);
  if (code != PETSC_SUCCESS || !offload) return code;
  return guarded([&] {
    if (SharedScope* scope = offload->shared()) scope->bring_to_host(call.x, Intent::read);
    offload->bring_memories();
    const Blocker failure = offload->end();
    if (!failure) return;
    stay_on_host(failure);
    if (*supervision_.served_by() != 0) Supervision::note_change_of_preconditioner();
    host_products_.value().set_covered(false);
    check((call.is_transposed() ? pc->ops->applytranspose : pc->ops->apply)(pc, call.b, call.x));
  });
}

}  // namespace graft
