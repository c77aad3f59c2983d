// What the time steppers, nonlinear solvers and optimisers that are at work say about the linear solves to come.
#include <petsc/private/snesimpl.h>
#include <petsc/private/taoimpl.h>
#include <petsc/private/tsimpl.h>

#include "backend/traps.hpp"
#include "ksp/hooks.hpp"
#include "pc/weighing.hpp"
#include "petsc/hooks.hpp"
#include "petsc/type_name.hpp"
#include "petsc/wrappers.hpp"

namespace graft {
namespace {

// Gives the linear solves of one nonlinear solve.
double usual_solves(SNES snes) {
  constexpr double kNewtonSteps = 3;
  return snes == nullptr || has_type(snes, SNESKSPONLY) ? 1 : least(kNewtonSteps, static_cast<double>(snes->max_its));
}

// A method that has outlasted the usual number of steps is taken to go on for a share of those that it has made.
double steps_ahead(double usual, double share, PetscInt done, PetscInt most) {
  const auto made = static_cast<double>(done);
  return greatest(0.0,
                  least(greatest(usual - 1 - made, std::floor(share * made)), static_cast<double>(most) - 1 - made));
}

double solves_after_this(SNES snes) { return steps_ahead(usual_solves(snes), 0.25, snes->iter, snes->max_its); }

// Bounds and trust regions take more steps than Newton's method does, and a number that varies far more.
double solves_after_this(Tao tao) {
  constexpr double kUsualSteps = 4;
  return steps_ahead(kUsualSteps, 1, tao->niter, tao->max_it);
}

double solves_after_this(TS ts) {
  // Steps grow, and events end runs.
  constexpr double kFarthest = 10;
  const NoTraps quietly;
  const double by_time = (ts->max_time - ts->ptime) / ts->time_step;
  const double steps = least(least(kFarthest, by_time), static_cast<double>(ts->max_steps - ts->steps));
  return greatest(0.0, steps - 1) * usual_solves(ts->snes);
}

template <class Solver>
struct OuterSolve final : Repetition {
  using Repetition::Repetition;
  double solves_ahead() const override { return solves_after_this(reinterpret_cast<Solver>(solver())); }

  // It is not guarded, so that an exception of the application's passes as it would without Graft.
  static PetscErrorCode call(PetscErrorCode (*stock)(Solver), Solver solver) {
    const OuterSolve frame(header(solver));
    return stock(solver);
  }
};

constexpr std::size_t kTypes = 32;
void watch(TS ts) { wrap_stock<OuterSolve<TS>, kTypes>(ts->ops->step); }
void watch(SNES snes) { wrap_stock<OuterSolve<SNES>, kTypes>(snes->ops->solve); }
void watch(Tao tao) { wrap_stock<OuterSolve<Tao>, 2 * kTypes>(tao->ops->solve); }

}  // namespace

void hook_outer_solvers() {
  check(SNESInitializePackage());
  check(TSInitializePackage());
  check(TaoInitializePackage());
  WrappedConstructors<Tao, watch, 2 * kTypes>::install(TaoList);
  WrappedConstructors<SNES, watch, kTypes>::install(SNESList);
  WrappedConstructors<TS, watch, kTypes>::install(TSList);
}

}  // namespace graft
