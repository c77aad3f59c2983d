#include "ksp/matrix_free.hpp"

#include "pc/stand_in.hpp"
#include "ksp/shared/obstacles.hpp"
#include "ksp/offload.hpp"
#include "petsc/hooks.hpp"
#include "vec/scopes.hpp"

namespace graft {
namespace {

class Covered : Immovable {
 public:
  explicit Covered(HostProducts& products) : products_(products) { products.set_covered(true); }
  ~Covered() {
    (void)guarded([&] { products_.set_covered(false); });
  }

 private:
  HostProducts& products_;
};

}  // namespace

MatrixFreeSolve::MatrixFreeSolve(PC pc)
    : pc_(pc), outer_(innermost_), adoption_(Adoption::of(pc)), host_products_({pc->mat, pc->pmat}) {
  if (adoption_.verdict.way == Verdict::Way::share) {
    group_ = Group::of(comm_of(pc));
    finish_set_up(pc);
    const Covered covered(host_products_);
    obstacle_ = against_sharing(pc, nullptr, nullptr);
    host_fields_ = against_fields_in_groups(pc);
    if (obstacle_.empty() && weighs_adoption() && !uses_graft_multigrid(pc)) {
      prospect_.emplace(pc, Work::preconditioner, ranks_a_device(), adoption_.was_shared);
    }
  }
  innermost_ = this;
  intercept(true);
}

MatrixFreeSolve::~MatrixFreeSolve() {
  intercept(false);
  innermost_ = outer_;
}

std::string MatrixFreeSolve::end() {
  if (!prospect_) return obstacle_;
  prospect_->forgo_iterations(applications_);
  return kNoGain;
}

MatrixFreeSolve* MatrixFreeSolve::of(PC pc) {
  MatrixFreeSolve* solve = innermost_;
  while (solve != nullptr && solve->pc_ != pc) solve = solve->outer_;
  return solve;
}

void MatrixFreeSolve::intercept(bool intercepts) {
  intercepts_ = intercepts;
  const auto exchange = [&](Apply operation, PetscErrorCode (*ours)(PC, Vec, Vec)) {
    auto& entry = pc_->ops[0].*operation;
    if (intercepts) take_over(entry, ours, own_.*operation);
    if (!intercepts && entry == ours) entry = own_.*operation;
  };
  exchange(&_PCOps::apply, apply<&_PCOps::apply>);
  exchange(&_PCOps::applytranspose, apply<&_PCOps::applytranspose>);
}

MatrixFreeSolve::Interruption::Interruption(PC pc) : solve_(of(pc)) {
  if (solve_ != nullptr && !solve_->intercepts_) solve_ = nullptr;
  if (solve_ != nullptr) solve_->intercept(false);
}

MatrixFreeSolve::Interruption::~Interruption() {
  if (solve_ != nullptr) solve_->intercept(true);
}

// Here and below, PETSc's step is not guarded, so that an exception of the application's passes as it would without
// Graft.
template <auto Operation>
PetscErrorCode MatrixFreeSolve::apply(PC pc, Vec b, Vec x) {
  MatrixFreeSolve& solve = *of(pc);
  const Interruption as_itself(pc);
  // One rank may be applying it by itself, in the program's code.
  if (application_is_calling()) return (pc->ops[0].*Operation)(pc, b, x);
  return solve.group_ ? solve.apply_on_shared_devices(Operation, b, x) : solve.apply_on_own_device(Operation, b, x);
}

PetscErrorCode MatrixFreeSolve::apply_on_own_device(Apply operation, Vec b, Vec x) {
  std::optional<Covered> covered;
  std::optional<DeviceScope> scope;
  PetscErrorCode code = guarded([&] {
    covered.emplace(host_products_);
    scope.emplace(comm_of(pc_), adoption_.store);
    if (has_application_part(pc_)) scope->observe();
    for (Vec v : {b, x}) enter_scope(v);
  });
  if (code == PETSC_SUCCESS) code = (pc_->ops[0].*operation)(pc_, b, x);
  return code != PETSC_SUCCESS ? code : guarded([&] { scope->end(); });
}

// As many applications are taken to follow as have been made, or as the last solve had.
bool MatrixFreeSolve::is_worth_sharing() {
  const double done = applications_++;
  if (prospect_ && prospect_->iterations_pay(greatest(done, adoption_.last_iterations - done), done)) prospect_.reset();
  if (!prospect_ && obstacle_.empty()) obstacle_ = group_->start();
  return !prospect_ && obstacle_.empty();
}

PetscErrorCode MatrixFreeSolve::apply_on_shared_devices(Apply operation, Vec b, Vec x) {
  std::optional<Covered> covered;
  std::optional<SharedSolvers> solvers;
  PetscErrorCode code = guarded([&] {
    adoption_.work_vectors.reset();
    if (!is_worth_sharing()) return;
    covered.emplace(host_products_);
    obstacle_ = solvers.emplace(group_).prepare(pc_, b, x);
    if (!obstacle_.empty()) solvers.reset();
  });
  if (code == PETSC_SUCCESS) code = (pc_->ops[0].*operation)(pc_, b, x);
  if (code != PETSC_SUCCESS || !solvers) return code;
  code = guarded([&] {
    solvers->scope().bring_to_host(x, Intent::read);
    solvers->bring_memories();
    try {
      group_->raise_failure();
      adoption_.was_shared = true;
      adoption_.work_vectors = solvers->scope().leave_behind();
    } catch (const Error& failure) {
      SharedSolvers::give_way(solvers, failure);
      adoption_.refuse(obstacle_ = failure.what());
      check(PCSetUp(pc_));
    }
  });
  return code != PETSC_SUCCESS || solvers ? code : (pc_->ops[0].*operation)(pc_, b, x);
}

}  // namespace graft
