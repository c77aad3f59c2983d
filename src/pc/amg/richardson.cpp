// Multigrid as a solver of its own, as PETSc's PCApplyRichardson is for GAMG and hypre.
#include "backend/traps.hpp"
#include "pc/amg/pc_multigrid.hpp"

namespace graft {

// To finish the cycles is no failure. hypre has no absolute tolerance, and its relative one is for the load.
CycleOutcome PcMultigrid::iterate(Vec b, Vec x, Vec residual, CycleLimits limits) {
  const bool is_hypre = has_type(pc_, PCHYPRE);
  if (is_hypre) limits.absolute = 0;
  const bool tests = limits.relative > 0 || limits.absolute > 0;
  PetscReal first = 0;
  PetscReal goal = 0;
  Patience patience;
  // GAMG tests its last cycle too, and hypre does not. A single one is a preconditioner, and not worth the product.
  const bool tests_last = tests && !is_hypre && limits.cycles > 1;
  for (PetscInt done = 0; done < limits.cycles || tests_last; ++done) {
    const bool from_zero = done == 0 && limits.guess_is_zero;
    if (!from_zero) check(MatResidual(pc_->useAmat ? pc_->mat : pc_->pmat, b, x, residual));
    if (tests) {
      const PetscReal norm = two_norm(from_zero ? b : residual);
      if (PetscIsInfOrNanReal(norm)) return {done, PCRICHARDSON_DIVERGED_DTOL};
      if (done == 0) {
        const PetscReal load = is_hypre ? two_norm(b) : 0;
        first = norm;
        goal = greatest(limits.relative * (load > 0 ? load : norm), limits.absolute);
      }
      if (norm <= goal) {
        if (from_zero) check(VecSet(x, 0));
        return {done, norm < limits.absolute ? PCRICHARDSON_CONVERGED_ATOL : PCRICHARDSON_CONVERGED_RTOL};
      }
      const NoTraps quietly;
      const bool has_diverged = limits.divergence > 1 && norm > limits.divergence * first;
      if (has_diverged || (may_give_way() && patience.runs_out(done, norm))) return {done, PCRICHARDSON_DIVERGED_DTOL};
    }
    if (done == limits.cycles) break;
    if (from_zero) {
      apply(b, x, false);
      continue;
    }
    keep_duplicate(x, correction_);
    apply(residual, correction_, false);
    check(VecAXPY(x, 1, correction_));
  }
  return {limits.cycles, PCRICHARDSON_CONVERGED_ITS};
}

}  // namespace graft
