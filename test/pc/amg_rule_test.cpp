// Where a result depends on which multigrid ran, it is that of the method that was asked for.
#include <petsc/private/kspimpl.h>
#include <petsc/private/pcimpl.h>

#include "application_fixtures.hpp"
#include "sharing_fixtures.hpp"

namespace test {
namespace {

using Scenario = std::function<Scalars(const AmgSystem&)>;

// The stock methods estimate eigenvalues, which magnifies rounding.
constexpr PetscInt kTerms = sizeof(PetscReal) == sizeof(double) ? 10000000 : 1000;

void for_each_layout(const std::function<void()>& body) {
  body();
  if (ranks() == 1) return;
  const ScopedSetting shares("-graft_share", "1", "0");
  const ScopedSetting groups("-graft_ranks_per_device", "2", "0");
  body();
}

// What the program sees is the same with graftamg allowed and without.
void check_as_stock(const StandingIn& fixture, const Scenario& scenario, PCType outer = nullptr) {
  for_each_layout([&] {
    for (const std::string& request : requests()) {
      CAPTURE(request);
      const auto nested = scoped_options("-pc_composite_pcs " + request + ",jacobi -pc_composite_type multiplicative");
      Pair<Scalars> seen;
      seen.graft = scenario(fixture.asking_for(outer != nullptr ? outer : request));
      const ScopedSetting off("-graft_amg", "0", "1");
      seen.stock = scenario(fixture.asking_for(outer != nullptr ? outer : request));
      // ML estimates eigenvalues from a new random vector in each set-up.
      if (request == PCML) CHECK(relative_difference(seen.graft, seen.stock) < 5e-3);
      if (request != PCML) CHECK(agree(seen, kTerms));
    }
  });
}

Scalars applied(const AmgSystem& system) {
  OK(PCApply(system.pc(), system.b, system.x));
  return local_values(system.x);
}

// The solution, and then the reason and the count.
Scalars solved_by(const AmgSystem& system, KSPType method, PetscReal tolerance, PetscInt most) {
  OK(KSPSetType(system.ksp, method));
  OK(KSPSetNormType(system.ksp, KSP_NORM_DEFAULT));
  OK(KSPSetTolerances(system.ksp, tolerance, 0, PETSC_DEFAULT, most));
  OK(KSPSolve(system.ksp, system.b, system.x));
  Scalars seen = local_values(system.x);
  seen.insert(seen.end(), {scalar(static_cast<KSP>(system.ksp)->reason), scalar(static_cast<KSP>(system.ksp)->its)});
  return seen;
}

PetscErrorCode count_calls(KSP /*ksp*/, PetscInt /*iteration*/, PetscReal /*norm*/, void* calls) {
  ++*static_cast<int*>(calls);
  return {};
}

TEST_CASE_METHOD(StandingIn, "A preconditioner that the program applies by itself is the one that it asked for",
                 "[amg][device]") {
  check_as_stock(*this, applied);
  check_as_stock(*this, [](const AmgSystem& system) {
    OwnedVec work;
    PetscInt cycles = 0;
    PCRichardsonConvergedReason reason{};
    OK(VecDuplicate(system.x, work.out()));
    OK(PCApplyRichardson(system.pc(), system.b, system.x, work, 1e-3, 0, 1e5, 30, PETSC_TRUE, &cycles, &reason));
    Scalars seen = local_values(system.x);
    seen.insert(seen.end(), {scalar(cycles), scalar(reason)});
    return seen;
  });
}

TEST_CASE_METHOD(StandingIn, "A solve with no tolerance, or no room to reach it, runs once and as stock",
                 "[amg][device]") {
  for (PCType outer : {PCType{}, PCCOMPOSITE}) {
    check_as_stock(
        *this, [](const AmgSystem& system) { return solved_by(system, KSPPREONLY, 1e-5, 100); }, outer);
  }
  check_as_stock(*this, [](const AmgSystem& system) { return solved_by(system, KSPRICHARDSON, 0, 3); });
  check_as_stock(*this, [](const AmgSystem& system) {
    int calls = 0;
    OK(KSPMonitorSet(system.ksp, count_calls, &calls, nullptr));
    Scalars seen = solved_by(system, KSPCG, 1e-5, 2);
    CHECK(calls == 3);
    return seen;
  });
}

TEST_CASE_METHOD(StandingIn, "A cycle in the outermost operator is the one that was asked for", "[amg][device]") {
  const auto multiply = [](Mat S, Vec x, Vec y) -> PetscErrorCode {
    PC cycle = nullptr;
    OK(MatShellGetContext(S, &cycle));
    OK(PCApply(cycle, x, y));
    return VecAXPY(y, 1, x);
  };
  for (const bool also_preconditions : {false, true}) {
    CAPTURE(also_preconditions);
    check_as_stock(*this, [&](const AmgSystem& system) {
      PetscInt rows = 0;
      OwnedMat S;
      OK(VecGetLocalSize(system.x, &rows));
      OK(MatCreateShell(PETSC_COMM_WORLD, rows, rows, PETSC_DETERMINE, PETSC_DETERMINE, system.pc(), S.out()));
      OK(MatShellSetOperation(S, MATOP_MULT, reinterpret_cast<void (*)()>(+multiply)));
      const OwnedKSP other = make_ksp(S, KSPGMRES, PCNONE);
      KSP outer = also_preconditions ? static_cast<KSP>(system.ksp) : static_cast<KSP>(other);
      if (also_preconditions) OK(KSPSetOperators(outer, S, system.A));
      if (also_preconditions) OK(PCSetUseAmat(system.pc(), PETSC_FALSE));
      OK(KSPSetTolerances(outer, solver_tolerance / 100, 0, PETSC_DEFAULT, 1000));
      OK(KSPSolve(outer, system.b, system.x));
      return local_values(system.x);
    });
  }
}

TEST_CASE_METHOD(StandingIn, "The method that takes over has the values that it would have had",
                 "[amg][device][redirects]") {
  for (const int history : {0, 1, 2}) {
    CAPTURE(history);
    const bool is_frozen = history > 0;
    check_as_stock(*this, [&](const AmgSystem& system) {
      iterations_of(system);
      if (history < 2) system.set_values(diffusion(11, 2));
      iterations_of(system);
      OK(KSPSetReusePreconditioner(system.ksp, is_frozen ? PETSC_TRUE : PETSC_FALSE));
      OK(MatShift(system.A, 0.5));
      iterations_of(system);
      CHECK(system.is_served() == (option("-graft_amg") == "1"));
      Scalars seen = applied(system);
      OK(KSPSetReusePreconditioner(system.ksp, PETSC_FALSE));
      OK(MatShift(system.A, 0.5));
      for (const PetscScalar entry : applied(system)) seen.push_back(entry);
      return seen;
    });
  }
}

TEST_CASE_METHOD(StandingIn, "The method that takes over has the values from before the program wrote to the arrays",
                 "[amg][device][redirects][serial]") {
  check_as_stock(*this, [](const AmgSystem& system) {
    PetscScalar* values = nullptr;
    OK(MatSeqAIJGetArray(system.A, &values));
    PetscScalar* kept = values;
    OK(MatSeqAIJRestoreArray(system.A, &values));
    iterations_of(system);
    // The finest levels of GAMG and ML work with the matrix itself.
    if (contains(system.view(), "type: hypre")) kept[0] *= 2;
    return applied(system);
  });
}

TEST_CASE_METHOD(StandingIn, "A solve that estimates the spectrum is served", "[amg][device][redirects]") {
  const AmgSystem system = asking_for(PCGAMG);
  OK(KSPSetComputeSingularValues(system.ksp, PETSC_TRUE));
  iterations_of(system);
  CHECK(system.is_served());
}

TEST_CASE_METHOD(StandingIn, "A monitor that reads GAMG's levels does not change the solve",
                 "[amg][device][redirects]") {
  const auto read = [](KSP ksp, PetscInt iteration, PetscReal, void* complexity) -> PetscErrorCode {
    PetscReal grids = 0;
    return iteration != 1 ? PetscErrorCode{}
                          : PCMGGetGridComplexity(ksp->pc, &grids, static_cast<PetscReal*>(complexity));
  };
  for_each_layout([&] {
    const AmgSystem undisturbed = asking_for(PCGAMG, KSPGMRES);
    const AmgSystem system = asking_for(PCGAMG, KSPGMRES);
    PetscReal complexity = 0;
    OK(KSPMonitorSet(system.ksp, read, &complexity, nullptr));
    CHECK(iterations_of(system) == iterations_of(undisturbed));
    CHECK(agree(local_values(system.x), local_values(undisturbed.x), kTerms));
    CHECK(complexity > 1);
    CHECK((undisturbed.is_served() && !system.is_served()));
    iterations_of(system);
  });
}

TEST_CASE_METHOD(StandingIn, "A monitor's own cycles are those that were asked for, and its solution is the solve's",
                 "[amg][device]") {
  const auto look = [](KSP ksp, PetscInt iteration, PetscReal norm, void* seen) -> PetscErrorCode {
    if (iteration != 2) return {};
    OwnedVec v;
    OwnedVec r;
    PetscReal true_norm = 0;
    for (OwnedVec* one : {&v, &r}) OK(VecDuplicate(ksp->vec_rhs, one->out()));
    OK(PCApply(ksp->pc, ksp->vec_rhs, v));
    *static_cast<Scalars*>(seen) = local_values(v);
    // With the preconditioner on the right, this applies it too.
    OK(KSPBuildSolution(ksp, v, nullptr));
    OK(MatResidual(ksp->pc->mat, ksp->vec_rhs, v, r));
    OK(VecNorm(r, NORM_2, &true_norm));
    CHECK(std::abs(true_norm / norm - 1) < 1e-3);
    return {};
  };
  check_as_stock(*this, [&](const AmgSystem& system) {
    Scalars seen;
    OK(KSPSetType(system.ksp, KSPGMRES));
    OK(KSPSetNormType(system.ksp, KSP_NORM_UNPRECONDITIONED));
    OK(KSPMonitorSet(system.ksp, look, &seen, nullptr));
    iterations_of(system);
    return seen;
  });
}

TEST_CASE_METHOD(StandingIn, "A solve that the program stops keeps its iterate, its reason and its history",
                 "[amg][device][redirects]") {
  const auto stop = [](KSP, PetscInt iteration, PetscReal, KSPConvergedReason* reason, void* chosen) -> PetscErrorCode {
    *reason = iteration == 4 ? *static_cast<KSPConvergedReason*>(chosen) : KSP_CONVERGED_ITERATING;
    return {};
  };
  for (KSPConvergedReason chosen : {KSP_DIVERGED_ITS, KSP_DIVERGED_DTOL, KSP_CONVERGED_ITS, KSP_CONVERGED_RTOL}) {
    CAPTURE(chosen);
    const AmgSystem system = asking_for(PCGAMG);
    int calls = 0;
    OK(KSPSetConvergenceTest(system.ksp, stop, &chosen, nullptr));
    OK(KSPMonitorSet(system.ksp, count_calls, &calls, nullptr));
    CHECK(system.solve().reason == chosen);
    CHECK(calls == 5);
    CHECK(system.is_served());
    PetscReal size = 0;
    OK(VecNorm(system.x, NORM_2, &size));
    CHECK(size > 1);
  }
}

TEST_CASE_METHOD(StandingIn, "Richardson's method tests the true residual, and to finish its cycles is no failure",
                 "[amg][device][redirects]") {
  std::vector<std::string> types = requests();
  types.emplace_back(PCGRAFTAMG);
  for_each_layout([&] {
    for (const std::string& type : types) {
      CAPTURE(type);
      const AmgSystem system = asking_for(type, KSPRICHARDSON);
      OK(KSPSetNormType(system.ksp, KSP_NORM_PRECONDITIONED));
      const Outcome outcome = system.solve();
      CAPTURE(outcome);
      CHECK(outcome.reason == KSP_CONVERGED_RTOL);
      CHECK((outcome.residual <= 1.01 * solver_tolerance && outcome.residual > solver_tolerance / 20));
      CHECK(system.is_served() == (type != PCGRAFTAMG));
      if (type == PCGRAFTAMG) {
        OK(KSPSetTolerances(system.ksp, solver_tolerance, PETSC_DEFAULT, PETSC_DEFAULT, outcome.iterations));
        CHECK(system.solve().reason == KSP_CONVERGED_RTOL);
      }

      const auto inner = scoped_options("-ksp_ksp_type richardson -ksp_ksp_max_it 2 -ksp_pc_type " + type);
      const AmgSystem nested = asking_for(PCKSP, KSPFGMRES);
      KSP cycles = nullptr;
      iterations_of(nested);
      OK(PCKSPGetKSP(nested.pc(), &cycles));
      CHECK((cycles->reason == KSP_CONVERGED_ITS && cycles->its == 2));
      CHECK(nested.is_served() == (type != PCGRAFTAMG));
    }
  });
}

}  // namespace
}  // namespace test
