// Watches KSPSetUp and KSPSolve, and lends Graft's objects to the solves that it adopts.
//
// Only three steps see those objects: the method's set-up, the preconditioner's, and the iteration. All that PETSc
// does around them (a DM's callbacks, scaling, initial guesses, viewing) works on the application's own.
#include <optional>
#include <utility>

#include "ksp/adopt.hpp"
#include "ksp/stand_ins.hpp"
#include "ksp/twin.hpp"
#include "ksp/verdict.hpp"
#include "petsc/attachment.hpp"
#include "petsc/callers.hpp"
#include "petsc/fallbacks.hpp"
#include "petsc/journal.hpp"
#include "petsc/redirect.hpp"
#include "petsc/runtime.hpp"
#include "petsc/type_name.hpp"

namespace graft {
namespace {

using Way = Verdict::Way;

PetscErrorCode KSPSetUp_Watched(KSP ksp);
PetscErrorCode KSPSolve_Watched(KSP ksp);

// A call of KSPSetUp or KSPSolve, during which the method's two steps pass through this file.
class Watch {
 public:
  explicit Watch(KSP ksp) : ksp_(ksp), outer_(innermost_), nested_(current_phase() != Phase::outside) {
    innermost_ = this;
    step_in();
  }
  ~Watch() {
    innermost_ = outer_;
    // A callback may have changed the method.
    if (ksp_->ops->setup == KSPSetUp_Watched) ksp_->ops->setup = set_up;
    if (ksp_->ops->solve == KSPSolve_Watched) ksp_->ops->solve = iterate;
  }
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  static Watch* over(KSP ksp) {
    Watch* watch = innermost_;
    while (watch != nullptr && watch->ksp_ != ksp) watch = watch->outer_;
    return watch;
  }
  static Watch* over(PC pc) { return innermost_ != nullptr && innermost_->ksp_->pc == pc ? innermost_ : nullptr; }

  // A solver within an adopted one gets Graft's objects from that.
  static bool within_adopted() {
    return innermost_ != nullptr && innermost_->verdict_ && innermost_->verdict_->way == Way::adopt;
  }

  void step_in() {
    if (ksp_->ops->setup != KSPSetUp_Watched) set_up = std::exchange(ksp_->ops->setup, KSPSetUp_Watched);
    if (ksp_->ops->solve != KSPSolve_Watched) iterate = std::exchange(ksp_->ops->solve, KSPSolve_Watched);
  }

  // Reached late, since a DM makes the operators during set-up.
  const Verdict& verdict() {
    if (!verdict_) verdict_ = judge(ksp_, nested_);
    return *verdict_;
  }
  bool nested() const { return nested_; }

  PetscErrorCode (*set_up)(KSP) = nullptr;
  PetscErrorCode (*iterate)(KSP) = nullptr;

 private:
  static inline Watch* innermost_ = nullptr;

  KSP ksp_;
  Watch* outer_;
  bool nested_;
  std::optional<Verdict> verdict_;
};

// What an adopted method works with.
class Loans {
 public:
  explicit Loans(KSP ksp) : ksp_(ksp) {
    if (TwinOperators::around(ksp->pc) == nullptr) operators_.emplace(ksp->pc);
    if (ksp->vec_sol == nullptr) {
      // Work vectors are duplicates of the solution, so there has to be one.
      Vec* made = nullptr;
      check(KSPCreateVecs(ksp, 1, &made, 0, nullptr));
      *model_.out() = *made;
      check(PetscFree(made));
    }
    borrowed_solution_ = solution_.borrow(ksp->vec_sol != nullptr ? ksp->vec_sol : model_);
    right_hand_side_.borrow(ksp->vec_rhs);
    if (model_ != nullptr) ksp->vec_sol = model_;
  }
  ~Loans() {
    if (model_ != nullptr) ksp_->vec_sol = nullptr;
  }
  Loans(const Loans&) = delete;
  Loans& operator=(const Loans&) = delete;

  // Zeros are made on the device faster than they are uploaded.
  void take_zero_guess() const {
    Vec x = ksp_->vec_sol;
    if (borrowed_solution_ && ksp_->guess_zero == PETSC_TRUE) check(x->ops->set(x, 0));
  }

  void give_back() {
    solution_.give_back();
    right_hand_side_.give_back();
  }

 private:
  KSP ksp_;
  std::optional<TwinOperators> operators_;
  Handle<Vec, VecDestroy> model_;
  BorrowedVector solution_, right_hand_side_;
  bool borrowed_solution_ = false;
};

struct WorkVectors {
  bool on_device = false;
};

void set_up_method(KSP ksp, Watch& watch) {
  const InPhase phase(Phase::setting_up);
  if (watch.set_up != nullptr) check(watch.set_up(ksp));
  // Some methods choose their iteration here.
  watch.step_in();
  if (watch.verdict().way == Way::native) return;
  attached<WorkVectors>(header(ksp), "GraftWorkVectors").on_device = watch.verdict().way == Way::adopt;
}

// The verdict changes with the preconditioner, for one.
void follow_verdict(KSP ksp, Watch& watch) {
  if (watch.verdict().way == Way::native) return;
  if (attached<WorkVectors>(header(ksp), "GraftWorkVectors").on_device == (watch.verdict().way == Way::adopt)) return;
  if (ksp->ops->reset != nullptr) check(ksp->ops->reset(ksp));
  set_up_method(ksp, watch);
}

PetscErrorCode KSPSetUp_Watched(KSP ksp) {
  return guarded([&] {
    Watch& watch = *Watch::over(ksp);
    std::optional<Loans> loans;
    if (watch.verdict().way == Way::adopt) loans.emplace(ksp);
    set_up_method(ksp, watch);
    if (loans) loans->give_back();
  });
}

void note_solve(KSP ksp, Watch& watch) {
  const Verdict& verdict = watch.verdict();
  if (!keeps_journal() || (watch.nested() && verdict.way != Way::adopt) || rank_in(comm_of(ksp)) != 0) return;
  constexpr std::array<const char*, 3> kWhere{"device", "adopted", "left alone"};
  journal().add(SolveKind{prefix_of(ksp), type_name(ksp), type_name(ksp->pc), type_name(ksp->pc->mat),
                          ksp->pc->mat->rmap->N, kWhere[static_cast<std::size_t>(verdict.way)], verdict.reason},
                {1, ksp->its});
}

PetscErrorCode KSPSolve_Watched(KSP ksp) {
  Watch& watch = *Watch::over(ksp);
  std::optional<Loans> loans;
  PetscErrorCode code = guarded([&] {
    if (watch.verdict().way == Way::adopt) loans.emplace(ksp);
    follow_verdict(ksp, watch);
    if (loans && ksp->reason == KSP_CONVERGED_ITERATING) loans->take_zero_guess();
  });
  if (code != PETSC_SUCCESS) return code;
  {
    // Unguarded, so that an exception of the application's passes as it would without Graft.
    const InPhase phase(Phase::iterating);
    code = watch.iterate(ksp);
  }
  if (code != PETSC_SUCCESS) return code;
  return guarded([&] {
    if (loans) loans->give_back();
    loans.reset();
    note_solve(ksp, watch);
  });
}

template <auto Replacement, class... Vectors>
PetscErrorCode watched(KSP ksp, Vectors... vectors) {
  std::optional<Watch> watch;
  if (ksp != nullptr && header(ksp)->classid == KSP_CLASSID && Watch::over(ksp) == nullptr &&
      !Watch::within_adopted()) {
    // PETSc's default, which would come too late: setting a type clears the method's steps.
    const PetscErrorCode code = has_type(ksp, "") ? KSPSetType(ksp, KSPGMRES) : PETSC_SUCCESS;
    if (code != PETSC_SUCCESS) return code;
    watch.emplace(ksp);
  }
  // A direct solve of a few rows belongs on the host, so -graft_strict allows it.
  std::optional<InPhase> phase;
  if (ksp != nullptr && std::strstr(prefix_of(ksp), "mg_coarse_") != nullptr) phase.emplace(Phase::coarse_grid);
  return original<Replacement>(ksp, vectors...);
}

PetscErrorCode KSPSetUp_Graft(KSP ksp) { return watched<KSPSetUp_Graft>(ksp); }
PetscErrorCode KSPSolve_Graft(KSP ksp, Vec b, Vec x) { return watched<KSPSolve_Graft>(ksp, b, x); }
PetscErrorCode KSPSolveTranspose_Graft(KSP ksp, Vec b, Vec x) { return watched<KSPSolveTranspose_Graft>(ksp, b, x); }

// Jacobi puts off its first set-up until it is applied, and -graft_strict must not take that for iterating.
void excuse_first_application(PC jacobi) {
  static PetscErrorCode (*own)(PC, Vec, Vec) = nullptr;
  static constexpr PetscErrorCode (*kFirst)(PC, Vec, Vec) = [](PC pc, Vec x, Vec y) {
    const InPhase phase(Phase::setting_up);
    pc->ops->apply = own;
    return own(pc, x, y);
  };
  if (jacobi->ops->apply != kFirst) own = std::exchange(jacobi->ops->apply, kFirst);
}

// Every PCApply calls this.
PetscErrorCode PCSetUp_Graft(PC pc) {
  const bool has_work =
      pc != nullptr && header(pc)->classid == PC_CLASSID && pc->mat != nullptr && pc->pmat != nullptr &&
      (!pc->setupcalled || (!pc->reusepreconditioner && compat::seen_by(pc).values != header(pc->pmat)->state));
  if (!has_work) return original<PCSetUp_Graft>(pc);
  std::optional<TwinOperators> operators;
  const PetscErrorCode code = guarded([&] {
    if (options().strict && !pc->setupcalled && has_type(pc, PCJACOBI)) excuse_first_application(pc);
    if (TwinOperators::around(pc) != nullptr) return;
    if (!pc->setupcalled) TwinOperators::forget(pc);
    Watch* watch = Watch::over(pc);
    if (TwinOperators::have_set_up(pc) || (watch != nullptr && watch->verdict().way == Way::adopt))
      operators.emplace(pc);
  });
  const InPhase phase(Phase::setting_up);
  return code != PETSC_SUCCESS ? code : original<PCSetUp_Graft>(pc);
}

// PETSc gets the twins, and the application its own matrices.
PetscErrorCode show_originals(PetscErrorCode code, PC pc, const void* caller, Mat* A, Mat* P) {
  if (code != PETSC_SUCCESS || header(pc)->olist == nullptr) return code;
  return guarded([&] {
    const TwinOperators* operators = TwinOperators::around(pc);
    if (operators == nullptr || !is_in_application(caller)) return;
    for (Mat* given : {A, P}) {
      if (given != nullptr) *given = operators->original_of(*given);
    }
  });
}

PetscErrorCode PCGetOperators_Graft(PC pc, Mat* A, Mat* P) {
  return show_originals(original<PCGetOperators_Graft>(pc, A, P), pc, __builtin_return_address(0), A, P);
}

PetscErrorCode KSPGetOperators_Graft(KSP ksp, Mat* A, Mat* P) {
  const PetscErrorCode code = original<KSPGetOperators_Graft>(ksp, A, P);
  return code != PETSC_SUCCESS ? code : show_originals(code, ksp->pc, __builtin_return_address(0), A, P);
}

}  // namespace

void redirect_solves(const Options& options) {
  if (!options.adopt && !options.strict && !keeps_journal()) return;
  GRAFT_REDIRECT(KSPSetUp, KSPSetUp_Graft);
  GRAFT_REDIRECT(KSPSolve, KSPSolve_Graft);
  GRAFT_REDIRECT(KSPSolveTranspose, KSPSolveTranspose_Graft);
  GRAFT_REDIRECT(PCSetUp, PCSetUp_Graft);
  GRAFT_REDIRECT(PCGetOperators, PCGetOperators_Graft);
  GRAFT_REDIRECT(KSPGetOperators, KSPGetOperators_Graft);
}

}  // namespace graft
