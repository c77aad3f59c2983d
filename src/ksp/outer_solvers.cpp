#include "ksp/outer_solvers.hpp"

#include <petsc/private/snesimpl.h>
#include <petsc/private/tsimpl.h>

#include "backend/traps.hpp"
#include "petsc/hooks.hpp"
#include "petsc/type_name.hpp"
#include "petsc/wrappers.hpp"

namespace graft {
namespace {

TS stepper = nullptr;
SNES nonlinear = nullptr;

// It is not guarded, so that an exception of the application's passes as it would without Graft.
template <class Solver, Solver& Innermost>
struct AtWork {
  static PetscErrorCode call(PetscErrorCode (*stock)(Solver), Solver solver) {
    const auto leave = [outer = Innermost](Solver* place) { *place = outer; };
    const std::unique_ptr<Solver, decltype(leave)> within(&(Innermost = solver), leave);
    return stock(solver);
  }
};

constexpr std::size_t kTypes = 32;

void watch(TS ts) { wrap_stock<AtWork<TS, stepper>, kTypes>(ts->ops->step); }
void watch(SNES snes) { wrap_stock<AtWork<SNES, nonlinear>, kTypes>(snes->ops->solve); }

// Of one nonlinear solve.
double usual_solves(SNES snes) {
  constexpr double kNewtonSteps = 3;
  return snes == nullptr || has_type(snes, SNESKSPONLY) ? 1 : least(kNewtonSteps, static_cast<double>(snes->max_its));
}

}  // namespace

void watch_outer_solvers() {
  check(SNESInitializePackage());
  check(TSInitializePackage());
  WrappedConstructors<SNES, watch, kTypes>::install(SNESList);
  WrappedConstructors<TS, watch, kTypes>::install(TSList);
}

double solves_ahead() {
  const NoTraps quietly;
  double ahead = nonlinear != nullptr ? usual_solves(nonlinear) - 1 - static_cast<double>(nonlinear->iter) : 0;
  ahead = greatest(ahead, 0.0);
  if (stepper == nullptr) return ahead;
  // Steps grow, and events end runs.
  constexpr double kFarthest = 10;
  const double by_time = (stepper->max_time - stepper->ptime) / stepper->time_step;
  const double steps = least(least(kFarthest, by_time), static_cast<double>(stepper->max_steps - stepper->steps));
  return ahead + greatest(0.0, steps - 1) * usual_solves(stepper->snes);
}

}  // namespace graft
