// The improved BiCGStab of Yang and Brent (2002), which has one reduction in an iteration. PETSc's works on the
// vectors' arrays, so this one takes its place on a device. It has the same iterates, tests and reasons.
#include <petsc/private/kspimpl.h>

#include "ksp/hooks.hpp"
#include "petsc/hooks.hpp"
#include "vec/scopes.hpp"

namespace graft {
namespace {

// Below, A is the preconditioned operator. The letters are the paper's.
class Iteration {
 public:
  explicit Iteration(KSP ksp) : ksp_(ksp) {}

  PetscErrorCode run() {
    PetscFunctionBegin;
    PetscCall(KSPInitialResidual(ksp_, x_, t_, s_, r_, ksp_->vec_rhs));
    if (ksp_->normtype != KSP_NORM_NONE) {
      PetscCall(VecNorm(r_, NORM_2, &norm_));
      KSPCheckNorm(ksp_, norm_);
    }
    PetscCall(test(0));
    if (has_ended()) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(begin());
    for (ksp_->its = has_ended() ? ksp_->its : 1; !has_ended() && ksp_->its <= ksp_->max_it; ++ksp_->its) {
      PetscCall(step());
      if (has_ended()) PetscFunctionReturn(PETSC_SUCCESS);
      PetscCall(test(ksp_->its));
      if (has_ended()) PetscFunctionReturn(KSPUnwindPreconditioner(ksp_, x_, t_));
      PetscCall(KSP_PCApplyBAorAB(ksp_, r_, u_, t_));
    }
    if (has_ended()) PetscFunctionReturn(PETSC_SUCCESS);
    ksp_->reason = KSP_DIVERGED_ITS;
    PetscFunctionReturn(KSPUnwindPreconditioner(ksp_, x_, t_));
  }

 private:
  bool has_ended() const { return ksp_->reason != KSP_CONVERGED_ITERATING; }

  PetscErrorCode test(PetscInt iteration) {
    PetscFunctionBegin;
    PetscCall(KSPMonitor(ksp_, iteration, norm_));
    PetscCall(ksp_->converged(ksp_, iteration, norm_, &ksp_->reason, ksp_->cnvP));
    PetscFunctionReturn(PETSC_SUCCESS);
  }

  PetscErrorCode break_down(const char* name) {
    PetscFunctionBegin;
    PetscCheck(!ksp_->errorifnotconverged, comm_of(ksp_), PETSC_ERR_NOT_CONVERGED,
               "KSPSolve has not converged: %s is zero in iteration %" PetscInt_FMT, name, ksp_->its);
    ksp_->reason = KSP_DIVERGED_NANORINF;
    PetscFunctionReturn(PETSC_SUCCESS);
  }

  // The shadow residual is r0, and f0 is its product with the transpose of A.
  PetscErrorCode begin() {
    PetscFunctionBegin;
    PetscCall(VecCopy(r_, r0_));
    PetscCall(KSP_PCApplyBAorAB(ksp_, r_, u_, t_));
    Mat matrix = ksp_->pc->mat;
    const bool is_right = ksp_->pc_side == PC_RIGHT;
    PetscCall(is_right ? KSP_MatMultTranspose(ksp_, matrix, r0_, t_) : KSP_PCApplyTranspose(ksp_, r0_, t_));
    PetscCall(is_right ? KSP_PCApplyTranspose(ksp_, t_, f0_) : KSP_MatMultTranspose(ksp_, matrix, t_, f0_));
    for (Vec zero : {q_, v_, z_}) PetscCall(VecSet(zero, 0));
    PetscCall(VecDot(r0_, r0_, &phi_));
    KSPCheckDot(ksp_, phi_);
    PetscCall(VecDot(r0_, u_, &sigma_));
    PetscFunctionReturn(PETSC_SUCCESS);
  }

  PetscErrorCode step() {
    PetscFunctionBegin;
    const PetscScalar rho = phi_ - omega_ * older_sigma_ + omega_ * alpha_ * pi_;
    const PetscScalar delta = ksp_->its == 1 ? rho : rho / tau_;
    const PetscScalar beta = delta / omega_;
    tau_ = sigma_ + beta * tau_ - delta * pi_;
    if (tau_ == PetscScalar(0)) PetscFunctionReturn(break_down("tau"));
    const PetscScalar last_alpha = std::exchange(alpha_, rho / tau_);
    // The paper lacks the ratio of the alphas.
    PetscCall(VecAXPBYPCZ(z_, alpha_, -alpha_ * delta, alpha_ / last_alpha * beta, r_, v_));
    PetscCall(VecAXPBYPCZ(v_, 1, -delta, beta, u_, q_));
    PetscCall(VecWAXPY(s_, -alpha_, v_, r_));
    PetscCall(KSP_PCApplyBAorAB(ksp_, v_, q_, t_));
    PetscCall(VecWAXPY(t_, -alpha_, q_, u_));

    const bool has_norm = ksp_->normtype != KSP_NORM_NONE;
    const bool lags = has_norm && ksp_->lagnorm == PETSC_TRUE && ksp_->its > 1;
    const std::array<Vec, 3> with_t{f0_, s_, t_};
    const std::array<Vec, 2> with_r0{s_, q_};
    std::array<PetscScalar, 3> of_t{};
    std::array<PetscScalar, 2> of_r0{};
    PetscScalar gamma = 0;
    PetscCall(VecMDotBegin(t_, 3, with_t.data(), of_t.data()));
    PetscCall(VecMDotBegin(r0_, 2, with_r0.data(), of_r0.data()));
    PetscCall(VecDotBegin(f0_, s_, &gamma));
    if (lags) PetscCall(VecNormBegin(r_, NORM_2, &norm_));
    PetscCall(VecMDotEnd(t_, 3, with_t.data(), of_t.data()));
    PetscCall(VecMDotEnd(r0_, 2, with_r0.data(), of_r0.data()));
    PetscCall(VecDotEnd(f0_, s_, &gamma));
    if (lags) PetscCall(VecNormEnd(r_, NORM_2, &norm_));
    const auto [eta, theta, kappa] = of_t;
    if (kappa == PetscScalar(0)) PetscFunctionReturn(break_down("kappa"));
    if (theta == PetscScalar(0)) PetscFunctionReturn(break_down("theta"));
    std::tie(phi_, pi_) = std::tie(of_r0[0], of_r0[1]);
    omega_ = theta / kappa;
    older_sigma_ = std::exchange(sigma_, gamma - omega_ * eta);

    PetscCall(VecWAXPY(r_, -omega_, t_, s_));
    PetscCall(VecAXPBYPCZ(x_, 1, omega_, 1, z_, s_));
    if (has_norm && ksp_->lagnorm == PETSC_FALSE && ksp_->chknorm < ksp_->its) PetscCall(VecNorm(r_, NORM_2, &norm_));
    PetscFunctionReturn(PETSC_SUCCESS);
  }

  KSP ksp_;
  Vec x_ = ksp_->vec_sol;
  Vec* work_ = ksp_->work;
  Vec r0_ = work_[0], r_ = work_[1], u_ = work_[2], f0_ = work_[3], v_ = work_[4];
  Vec z_ = work_[5], q_ = work_[6], t_ = work_[7], s_ = work_[8];
  PetscScalar alpha_ = 1, omega_ = 1, phi_ = 0, pi_ = 0, tau_ = 0, sigma_ = 0, older_sigma_ = 0;
  PetscReal norm_ = 0;
};

struct Solving {
  static PetscErrorCode call(PetscErrorCode (*stock)(KSP), KSP ksp) {
    const auto is_grafts = [](Vec v) { return state_of(v) != nullptr; };
    const bool is_plain = !in_scope(comm_of(ksp)) && !is_grafts(ksp->vec_sol) && !is_grafts(ksp->vec_rhs) &&
                          std::none_of(ksp->work, ksp->work + ksp->nwork, is_grafts);
    return is_plain ? stock(ksp) : Iteration(ksp).run();
  }
};

void replace(KSP ksp) { wrap_stock<Solving, 1>(ksp->ops->solve); }

}  // namespace

void hook_ibcgs() { WrappedConstructors<KSP, replace, 1>::install(KSPList, {KSPIBCGS}); }

}  // namespace graft
