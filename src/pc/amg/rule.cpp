#include "pc/amg/rule.hpp"

#include "ksp/inspection.hpp"
#include "petsc/wrappers.hpp"

namespace graft {
namespace {

// Programs ask for a fixed number of iterations with tolerances below these.
constexpr PetscReal kLeastRelative = PETSC_MACHINE_EPSILON / 100;
constexpr PetscReal kLeastAbsolute = PETSC_MACHINE_EPSILON * PETSC_MACHINE_EPSILON;

// It is not guarded, so that an exception of the application's passes as it would without Graft.
struct Marking {
  template <class Function, class... Rest>
  static PetscErrorCode call(Function apply, PC pc, Rest... rest) {
    const Applying marked(pc);
    return apply(pc, rest...);
  }
};

// The wrapper stays, since it needs nothing from the solve.
template <class Function>
void mark(Function& operation) {
  constexpr std::size_t kTypes = 48;
  Wrappers<Marking, kTypes, Function>::wrap(operation, [](const void* address) { return !is_in_graft(address); });
}

}  // namespace

bool tests_residual(KSP ksp) {
  return ksp->normtype != KSP_NORM_NONE && !has_type_among(ksp, {KSPPREONLY, "none"}) &&
         ksp->converged != KSPConvergedSkip;
}

bool may_vouch(PetscReal tolerance, PetscInt most_iterations) {
  if (!(tolerance >= kLeastRelative)) return false;
  // A multigrid takes up to two iterations for a digit.
  return static_cast<PetscReal>(most_iterations) >= std::floor(4 - 2 * std::log10(least<PetscReal>(tolerance, 1)));
}

bool may_vouch(KSP ksp) {
  // Least squares leave a residual that says nothing.
  if (!tests_residual(ksp) || has_type_among(ksp, {KSPLSQR, KSPCGLS, KSPCGNE})) return false;
  // How many digits an absolute tolerance means is not known yet, nor how many the program's own test wants.
  constexpr PetscReal kUsual = 1e-8;
  const bool has_other = ksp->abstol >= kLeastAbsolute || ksp->converged != KSPConvergedDefault;
  return may_vouch(has_other ? greatest(ksp->rtol, kUsual) : ksp->rtol, ksp->max_it);
}

void RunningMethod::vouch() {
  vouches_ = true;
  _PCOps& operations = *ksp_->pc->ops;
  mark(operations.apply);
  mark(operations.applytranspose);
  mark(operations.applyrichardson);
}

bool RunningMethod::covers_call() {
  for (const RunningMethod* method = innermost_; method != nullptr; method = method->outer_) {
    if (method->is_preconditioning_) return true;
  }
  return false;
}

// Another solver, a monitor or an operator may apply the same preconditioner. An eigensolver applies its own through
// a run of the solver that it stands for.
Applying::Applying(PC pc) {
  RunningMethod* method = RunningMethod::innermost_;
  if (method == nullptr || method->ksp_->pc != pc) return;
  if (!method->vouches_ && method->outer_ != nullptr && method->outer_->ksp_ == method->ksp_) method = method->outer_;
  if (!method->vouches_ || method->is_preconditioning_ || method->is_multiplying_ || application_calls("PC")) return;
  method->is_preconditioning_ = true;
  method_ = method;
}

}  // namespace graft
