#include "ksp/shared/solve.hpp"

#include "pc/stand_in.hpp"
#include "ksp/supervision.hpp"
#include "ksp/shared/obstacles.hpp"
#include "mat/shared/operations.hpp"
#include "mat/types.hpp"
#include "vec/nests.hpp"

namespace graft {

SharedSolve::SharedSolve(KSP ksp, std::shared_ptr<Group> group)
    : ksp_(ksp),
      solution_(ksp->vec_sol),
      group_(std::move(group)),
      adoption_(Adoption::of(ksp->pc)),
      guess_is_zero_(ksp->guess_zero == PETSC_TRUE) {}

void SharedSolve::begin() {
  finish_set_up(ksp_->pc);
  reason_ = against_sharing(ksp_);
  if (!reason_.empty()) return;
  if (!weighs_adoption() || adoption_.method.value().is_estimate || uses_graft_multigrid(ksp_->pc)) {
    move();
  } else {
    prospect_.emplace(ksp_->pc, work_of(keeps_basis(ksp_), false), ranks_a_device(), adoption_.was_shared);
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
  SharedScope& scope = solvers_.emplace(group_, solution_).scope();
  reason_ = solvers_->prepare(ksp_);
  if (!reason_.empty()) return solvers_.reset();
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
    for (Vec part : leaves_of(ksp_->vec_sol)) scope.use_zeros(part);
  }
}

void SharedSolve::review() {
  reason_ = solvers_->prepare(ksp_);
  if (reason_.empty()) return;
  solvers_->scope().bring_all_to_host();
  solvers_.reset();
}

void SharedSolve::take_failure(const Error& failure) {
  SharedSolvers::give_way(solvers_, failure);
  adoption_.refuse(reason_ = failure.what());
}

bool SharedSolve::end() {
  if (has_moved_) {
    if (solvers_) solvers_->bring_results();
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
    if (solvers_) adoption_.work_vectors = solvers_->scope().leave_behind();
    solvers_.reset();
  } else if (reason_.empty() && prospect_) {
    prospect_->forgo_iterations(static_cast<double>(ksp_->its));
    reason_ = kNoGain;
  }
  return false;
}

}  // namespace graft
