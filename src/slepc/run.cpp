#include "slepc/run.hpp"

#include "comm/agreement.hpp"
#include "graft.h"
#include "ksp/shared/obstacles.hpp"
#include "mat/operators.hpp"
#include "mat/shared/operations.hpp"
#include "mat/types.hpp"
#include "petsc/journal.hpp"

namespace graft {
namespace {

bool has_named_matrix(const SpectralProblem& problem) { return has_named_part(problem.matrix); }

// The same on all ranks, and found with no message.
std::string against_problem(const SpectralProblem& problem) {
  if (!options().adopt) return "-graft_adopt is off";
  if (!problem.obstacle.empty() || has_named_matrix(problem)) return problem.obstacle;
  return first_of({against_size(problem.matrix), against_taking_turns(problem.solver->comm)});
}

// Of a solve that has not begun, on the low side. One by blocks cannot move later.
double likely_steps(const SpectralProblem& problem) {
  return (problem.works_by_blocks ? 25 : 5) * static_cast<double>(problem.basis_size);
}

std::optional<Prospect> prospect_of(const SpectralProblem& problem) {
  if (!weighs_adoption() || has_named_matrix(problem)) return std::nullopt;
  const bool is_matrix_free = any_rank(problem.solver->comm, multiplies_on_host(problem.matrix));
  return Prospect(problem.matrix, problem.basis_size, is_matrix_free, ranks_a_device());
}

}  // namespace

bool SpectralRun::expects_to_move(const SpectralProblem& problem) {
  if (!against_problem(problem).empty()) return false;
  const std::optional<Prospect> prospect = prospect_of(problem);
  return !prospect || prospect->iterations_pay(likely_steps(problem));
}

SpectralRun::SpectralRun(SpectralProblem problem)
    : problem_(std::move(problem)), comm_(problem_.solver->comm), outer_(std::exchange(innermost_, this)) {}

SpectralRun::~SpectralRun() {
  leave();
  innermost_ = outer_;
}

void SpectralRun::begin() {
  reason_ = in_scope(comm_) ? "it is inside another solve" : against_problem(problem_);
  if (reason_.empty()) prospect_ = prospect_of(problem_);
  if (problem_.vouches && problem_.inner->pc != nullptr) supervision_.emplace(problem_.inner).vouch_for_eigensolver();
  if (reason_.empty()) prospect_ ? move_if_gainful(likely_steps(problem_)) : move();
  if (reason_.empty() || !options().require_device) return;
  throw Error(Cause::unsupported,
              "-graft_require_device: " + problem_.method + " would not run on the device: " + reason_);
}

// As many steps are taken to follow as have been made.
void SpectralRun::note_progress(PetscInt iterations) {
  const double done = static_cast<double>(iterations * problem_.basis_size) / 2;
  raise_failure();
  if (!problem_.works_by_blocks) move_if_gainful(done, done);
}

void SpectralRun::move_if_gainful(double steps, double done) {
  if (prospect_ && prospect_->iterations_pay(steps, done)) move();
}

void SpectralRun::move() {
  prospect_.reset();
  if (!has_named_matrix(problem_)) group_ = Group::of(comm_);
  reason_ = group_ ? group_->start() : against_back_end(problem_.matrix, has_named_matrix(problem_));
  if (!reason_.empty()) return;
  HostProducts& products = host_products_.emplace(problem_.operators);
  products.set_covered(true);
  KSP inner = problem_.inner;
  std::string own = group_ && inner != nullptr && has_steps_around(inner) ? kStepsAround : "";
  if (!group_ && device().backend().why_lost() != nullptr) own = device().backend().why_lost();
  for (Mat A : problem_.operators) own = first_of({own, group_ ? against_shared_operator(A) : against_matrix(A)});
  reason_ = first_on_any_rank(comm_, own);
  if (!reason_.empty()) return leave();

  at_work_.emplace(comm_);
  group_ ? (void)shared_.emplace(group_) : (void)scope_.emplace(comm_, std::make_shared<SolverStore>());
  bases_.emplace(comm_, problem_.works_by_blocks);
  for (Vec v : problem_.vectors) enter_scope(v);
  if (inner != nullptr) {
    mark_as_inner(inner, true);
    // PETSc then solves for one column after another.
    solve_by_blocks_ = std::exchange(inner->ops->matsolve, nullptr);
  }
  // What takes most memory comes now, and cuBLAS, while the host can still make up for a lack of either.
  bool fits = true;
  try {
    for (BV bv : problem_.bases) bases_->active(bv);
    for (BV bv : problem_.bases) bases_->active(bv).of.reserve();
    bases_->active(problem_.bases.at(0)).of.try_product();
    if (group_ && is_adoptable(problem_.matrix) && !HostProducts::covers(problem_.matrix))
      gathered(shared_->scope(), problem_.matrix);
    raise_failure();
  } catch (const Error& failure) {
    if (failure.cause() != Cause::out_of_memory && failure.cause() != Cause::unsupported) throw;
    reason_ = failure.what();
    fits = false;
  }
  if (all_ranks(comm_, fits)) return;
  reason_ = first_on_any_rank(comm_, reason_);
  leave();
}

void SpectralRun::leave() {
  if (solve_by_blocks_ != nullptr) problem_.inner->ops->matsolve = std::exchange(solve_by_blocks_, nullptr);
  bases_.reset();
  shared_.reset();
  scope_.reset();
  at_work_.reset();
  host_products_.reset();
}

bool SpectralRun::show_to_application() {
  bases_.value().bring_exposed_to_host();
  if (scope_) scope_->observe();
  if (shared_ && !shared_->show_to_application()) return false;
  host_products_.value().set_covered(false);
  return true;
}

void SpectralRun::take_from_application() {
  host_products_.value().set_covered(true);
  if (shared_) shared_->take_from_application();
}

void SpectralRun::raise_failure() {
  if (shared_) group_->raise_failure();
}

void SpectralRun::end(PetscInt iterations) {
  const bool moved = is_on_device();
  if (moved) {
    bases_.value().bring_all_to_host();
    if (shared_) shared_->scope().bring_all_to_host();
    raise_failure();
    if (!host_products_.value().empty()) reason_ = "a matrix multiplies on the host";
    bases_.reset();
    if (scope_) scope_->end();
  } else if (prospect_) {
    prospect_->forgo_iterations(static_cast<double>(iterations * problem_.basis_size) / 2);
    reason_ = kNoGain;
  }
  report(iterations, moved);
  leave();
}

void SpectralRun::report(PetscInt iterations, bool moved) {
  const double seconds = take_solver_seconds();
  if (rank_in(comm_) != 0) return;
  PC pc = problem_.inner != nullptr ? problem_.inner->pc : nullptr;
  if (moved && pc != nullptr && pc->pmat != nullptr) {
    reason_ = first_of({reason_, group_ ? against_fields_in_groups(pc) : against_preconditioner(pc)});
  }
  Mat A = problem_.matrix;
  const char* where = !moved ? "left alone" : !reason_.empty() ? "mixed" : "device";
  const bool served = supervision_ && supervision_->was_served();
  journal().add(SolveKind{prefix_of(problem_.solver), problem_.method, problem_.transformation, type_name(A),
                          A->rmap->N, where, reason_, served ? PCGRAFTAMG : ""},
                {1, iterations, seconds});
}

}  // namespace graft
