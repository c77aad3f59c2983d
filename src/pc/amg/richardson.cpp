#include "pc/amg/richardson.hpp"

#include "backend/traps.hpp"

namespace graft {

CycleOutcome RichardsonCycles::run(Mat A, Vec b, Vec x, Vec residual, const CycleLimits& limits, CycleManner manner,
                                   const std::function<void(Vec, Vec)>& cycle) {
  const bool tests = limits.relative > 0 || limits.absolute > 0;
  PetscReal first = 0;
  PetscReal goal = 0;
  Patience patience;
  // GAMG tests its last cycle too, and hypre does not. A single one is a preconditioner, and not worth the product.
  const bool tests_last = tests && !manner.is_hypre && limits.cycles > 1;
  for (PetscInt done = 0; done < limits.cycles || tests_last; ++done) {
    const bool from_zero = done == 0 && limits.guess_is_zero;
    if (!from_zero) check(MatResidual(A, b, x, residual));
    if (tests) {
      const PetscReal norm = two_norm(from_zero ? b : residual);
      if (PetscIsInfOrNanReal(norm)) return {done, PCRICHARDSON_DIVERGED_DTOL};
      if (done == 0) {
        const PetscReal load = manner.is_hypre ? two_norm(b) : 0;
        first = norm;
        goal = greatest(limits.relative * (load > 0 ? load : norm), limits.absolute);
      }
      if (norm <= goal) {
        if (from_zero) check(VecSet(x, 0));
        return {done, norm < limits.absolute ? PCRICHARDSON_CONVERGED_ATOL : PCRICHARDSON_CONVERGED_RTOL};
      }
      const NoTraps quietly;
      const bool has_diverged = limits.divergence > 1 && norm > limits.divergence * first;
      if (has_diverged || (manner.gives_up && patience.runs_out(done, norm))) return {done, PCRICHARDSON_DIVERGED_DTOL};
    }
    if (done == limits.cycles) break;
    if (from_zero) {
      cycle(b, x);
      continue;
    }
    keep_duplicate(x, correction_);
    cycle(residual, correction_);
    check(VecAXPY(x, 1, correction_));
  }
  return {limits.cycles, PCRICHARDSON_CONVERGED_ITS};
}

}  // namespace graft
