#include "ksp/shared/solve.hpp"

#include "ksp/amg/stand_in.hpp"
#include "ksp/amg/supervision.hpp"
#include "ksp/shared/obstacles.hpp"
#include "mat/shared/operations.hpp"
#include "mat/types.hpp"
#include "petsc/fallbacks.hpp"

namespace graft {
namespace {

// Whether nothing in its work vectors counts once it has ended, except perhaps the residual in the first.
bool forgets(KSP ksp) {
  return ksp->calc_ritz == PETSC_FALSE &&
         has_type_among(
             ksp, {KSPCG, KSPCR, KSPGMRES, KSPFGMRES, KSPPGMRES, KSPBCGS, KSPFBCGS, KSPBCGSL, KSPBICG, KSPCGS, KSPTFQMR,
                   KSPMINRES, KSPSYMMLQ, KSPPIPECG, KSPGROPPCG, KSPRICHARDSON, KSPCHEBYSHEV, KSPPREONLY, "none"});
}

// What PETSc would put off until it first applies the preconditioner.
void finish_set_up(PC pc) {
  const SharedScope::Pause on_host;
  const InPhase phase(Phase::setting_up);
  const SolverAtWork within(comm_of(pc));
  check(PCSetUp(pc));
  const std::vector<KSP> blocks = block_solvers_of(pc);
  for (KSP block : blocks) {
    // Its matrix may be a part of the whole, and then changes with that.
    if (has_type(pc, PCBJACOBI) && blocks.size() == 1) check(KSPSetReusePreconditioner(block, pc->reusepreconditioner));
    check(KSPSetUp(block));
    check(PCSetUp(block->pc));
  }
  for (PC part : composite_parts(pc)) finish_set_up(part);
}

}  // namespace

SharedSolve::SharedSolve(KSP ksp, std::shared_ptr<Group> group)
    : ksp_(ksp),
      solution_(ksp->vec_sol),
      outer_(std::exchange(innermost_, this)),
      group_(std::move(group)),
      adoption_(Adoption::of(ksp->pc)),
      guess_is_zero_(ksp->guess_zero == PETSC_TRUE) {}

SharedSolve::~SharedSolve() { innermost_ = outer_; }

SharedSolve* SharedSolve::around(KSP inner) {
  const SharedScope* scope = SharedScope::around(comm_of(inner));
  return scope != nullptr && innermost_ != nullptr && innermost_->scope() == scope ? innermost_ : nullptr;
}

void SharedSolve::begin() {
  finish_set_up(ksp_->pc);
  reason_ = against_sharing(ksp_);
  if (!reason_.empty()) return;
  if (!weighs_adoption() || uses_graft_multigrid(ksp_->pc)) {
    move();
  } else {
    prospect_.emplace(ksp_->pc, keeps_basis(ksp_), ranks_a_device(), adoption_.was_shared);
    move_if_gainful(ksp_->normtype == KSP_NORM_NONE ? static_cast<double>(ksp_->max_it) : adoption_.last_iterations);
  }
  has_begun_ = true;
}

void SharedSolve::note_progress(PetscInt iteration, PetscReal norm) {
  move_if_gainful(progress_.remaining(ksp_, iteration, norm), static_cast<double>(iteration));
}

void SharedSolve::move_if_gainful(double iterations, double done) {
  if (prospect_ && prospect_->iterations_pay(iterations, done)) move();
}

void SharedSolve::move() {
  reason_ = group_->start();
  if (!reason_.empty()) return;
  SharedScope& scope = scope_.emplace(group_);
  reason_ = prepare(ksp_);
  if (!reason_.empty()) return leave();
  if (is_adoptable(ksp_->pc->mat)) gathered(scope, ksp_->pc->mat);
  try {
    group_->raise_failure();
  } catch (const Error& failure) {
    return take_failure(failure);
  }
  has_moved_ = adoption_.was_shared = true;
  if (!guess_is_zero_) {
    const SharedScope::Pause on_host;
    check(VecDuplicate(ksp_->vec_sol, guess_.out()));
    check(VecCopy(ksp_->vec_sol, guess_));
  } else if (!has_begun_) {
    scope.use_zeros(ksp_->vec_sol);
  }
}

std::string SharedSolve::prepare(KSP ksp) {
  finish_set_up(ksp->pc);
  std::string obstacle = against_sharing(ksp);
  included_[ksp] = obstacle.empty();
  if (!obstacle.empty()) return obstacle;
  if (std::find(solvers_.begin(), solvers_.end(), ksp) == solvers_.end()) {
    check(PetscObjectReference(header(ksp)));
    *solvers_.emplace_back().out() = ksp;
  }
  apply_on_devices(ksp->pc);
  return {};
}

void SharedSolve::apply_on_devices(PC pc) {
  if (std::any_of(applications_.begin(), applications_.end(), [&](auto& one) { return one.pc() == pc; })) return;
  applications_.emplace_back(*scope(), pc);
  for (PC part : composite_parts(pc)) apply_on_devices(part);
}

bool SharedSolve::include(KSP ksp) {
  const auto known = included_.find(ksp);
  return known != included_.end() ? known->second : prepare(ksp).empty();
}

void SharedSolve::bring_vectors_of_solvers() {
  scope()->bring_to_host(solution_, Intent::read);
  for (KSP solver : solvers_) {
    for (Vec v : {solver->vec_sol, solver->vec_rhs}) scope()->bring_to_host(v, Intent::read);
  }
}

bool SharedSolve::show_to_application() {
  bring_vectors_of_solvers();
  if (group_->has_failed()) return false;
  count_fallback("KSPSolve (callbacks)", ksp_->vec_sol->map->n * static_cast<std::int64_t>(sizeof(Scalar)), true);
  applications_.clear();
  included_.clear();
  return true;
}

// It may have changed the solver too. Those around the caller are in the middle of a step, and must not be set up now.
void SharedSolve::take_from_application(KSP caller) {
  scope()->distrust_copies();
  if (caller != ksp_) return (void)include(caller);
  reason_ = prepare(ksp_);
  if (reason_.empty()) return;
  scope()->bring_all_to_host();
  leave();
}

void SharedSolve::bring_results() {
  if (!std::all_of(solvers_.begin(), solvers_.end(), forgets)) return scope()->bring_all_to_host();
  bring_vectors_of_solvers();
  if (ksp_->nwork > 0 && has_type_among(ksp_, {KSPCG, KSPPIPECG, KSPGROPPCG}))
    scope()->bring_to_host(ksp_->work[0], Intent::read);
}

void SharedSolve::leave() {
  applications_.clear();
  included_.clear();
  scope_.reset();
}

// The host can make up for a lack of memory, and for what the device cannot do.
void SharedSolve::take_failure(const Error& failure) {
  const bool has_remedy = failure.cause() == Cause::out_of_memory || failure.cause() == Cause::unsupported;
  std::vector<PC> standing_in;
  for (const SharedApplication& application : applications_) {
    application.forget_failure();
    if (has_remedy && is_standing_in(application.pc())) standing_in.push_back(application.pc());
  }
  leave();
  if (!has_remedy) throw Error(failure);
  adoption_.refuse(reason_ = failure.what());
  for (PC pc : standing_in) hand_over(pc, "graftamg gave way");
}

bool SharedSolve::end() {
  if (has_moved_) {
    if (scope_) bring_results();
    try {
      group_->raise_failure();
    } catch (const Error& failure) {
      {
        const SharedScope::Pause on_host;
        restart(ksp_, guess_);
      }
      take_failure(failure);
      return true;
    }
    leave();
  } else if (reason_.empty() && prospect_) {
    prospect_->forgo_iterations(static_cast<double>(ksp_->its));
    reason_ = kNoGain;
  }
  return false;
}

}  // namespace graft
