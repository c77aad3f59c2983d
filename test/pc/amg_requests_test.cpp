// graftamg in the place of GAMG and BoomerAMG.
#include <list>
#include <map>

#include "amg_fixtures.hpp"
#include "sharing_fixtures.hpp"

namespace test {
namespace {

using Options = std::vector<std::pair<std::string, std::string>>;

std::list<ScopedOption> scoped(const Options& options) {
  std::list<ScopedOption> all;
  for (const auto& [name, value] : options) all.emplace_back(name, value);
  return all;
}

PetscInt stock_iterations(const Problem& problem, const std::string& request) {
  const ScopedSetting off("-graft_amg", "0", "1");
  const AmgSystem system(problem, KSPCG, request.c_str(), MATAIJ);
  const PetscInt iterations = iterations_of(system);
  CHECK(!system.is_served());
  return iterations;
}

bool is_request(const std::string& type) {
  const std::vector<std::string> all = requests();
  return std::find(all.begin(), all.end(), type) != all.end();
}

// They are of the kinds that legacy FEniCS, PyLith, Underworld and MOOSE give.
TEST_CASE_METHOD(StandingIn, "The options of real codes are served in at most twice stock's iterations and 3 more",
                 "[amg][device][redirects]") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {PCML, ""},
      {PCGAMG, "-mg_fine_ksp_max_it 5 -mg_fine_pc_type vpbjacobi"},
      {PCGAMG, "-mg_levels_3_ksp_max_it 5 -ksp_guess_type pod"},
      {PCGAMG, "-mg_levels_ksp_type richardson -mg_levels_pc_type sor"},
      {PCGAMG,
       "-pc_gamg_repartition 1 -pc_mg_type additive -pc_gamg_agg_nsmooths 2 -mg_levels_ksp_max_it 3 "
       "-mg_levels_ksp_converged_maxits 1 -pc_gamg_mat_partitioning_type average"},
      {PCGAMG, "-pc_mg_type kaskade"},
      {PCGAMG, "-mg_levels_pc_type asm -mg_levels_sub_pc_type ilu -pc_mg_type full"},
      {PCHYPRE, "-pc_hypre_boomeramg_max_iter 4"},
      {PCHYPRE, "-pc_hypre_boomeramg_nodal_coarsen 6 -pc_hypre_boomeramg_vec_interp_variant 3"},
      {PCHYPRE, "-pc_hypre_boomeramg_relax_type_all backward-SOR/Jacobi -pc_hypre_boomeramg_tol 1e-2"}};
  for (const Problem& each : {diffusion(14), jumps(14)}) {
    for (const auto& [request, options] : thinned(cases, 2)) {
      if (!is_request(request)) continue;
      CAPTURE(request, options);
      const auto given = scoped_options(options);
      const auto iterations = [&, type = request.c_str()](bool is_served) {
        const ScopedSetting serving("-graft_amg", is_served ? "1" : "0", "1");
        const AmgSystem system(each, KSPFGMRES, type, MATAIJ);
        // Later releases of PETSc read the options for the finest level, whose blocks then need their sizes.
        PetscInt rows = 0;
        OK(MatGetLocalSize(system.A, &rows, nullptr));
        Indices sizes(rows, 1);
        OK(MatSetVariableBlockSizes(system.A, rows, sizes.data()));
        const PetscInt count = system.solve(std::sqrt(solver_tolerance) / 10).iterations;
        CHECK(system.is_served() == is_served);
        return count;
      };
      CHECK(iterations(true) <= 2 * iterations(false) + 3);
    }
  }
}

TEST_CASE_METHOD(StandingIn, "A request is served in about its own iterations, and keeps its type", "[amg][device]") {
  const ScopedSetting strict("-graft_strict", "1", "0");
  const ScopedSetting on_device("-graft_require_device", "1", "0");
  for (const std::string& request : requests()) {
    CAPTURE(request);
    if (request == PCML && !has_redirects()) continue;
    const AmgSystem system = asking_for(request);
    const auto iterations = static_cast<double>(iterations_of(system));
    CHECK(system.is_served() == (has_redirects() || request == PCHYPRE));
    CHECK(contains(system.view(), "type: " + request));
    CHECK(contains(system.view(), "Complexity"));
    const ScopedSetting anywhere("-graft_require_device", "0", "1");
    CHECK(iterations <= (request == PCGAMG ? 1.5 : 3) * static_cast<double>(stock_iterations(problem, request)));
  }
}

TEST_CASE_METHOD(StandingIn, "A small matrix gets the method that was asked for", "[amg]") {
  const ScopedSetting larger("-graft_amg_rows", "1332", "200");
  for (const std::string& request : requests()) {
    const AmgSystem system = asking_for(request);
    CHECK(iterations_of(system) == stock_iterations(problem, request));
    CHECK(!system.is_served());
  }
}

TEST_CASE_METHOD(StandingIn, "Requests are served within other preconditioners", "[amg][device][redirects]") {
  problem = truss(24, 5);
  const ScopedSetting smaller("-graft_amg_rows", "20", "200");
  for (const std::string& request : requests()) {
    const std::vector<std::pair<PCType, Options>> places{
        {PCBJACOBI, {{"-sub_pc_type", request}}},
        {PCFIELDSPLIT, {{"-fieldsplit_pc_type", request}}},
        {PCASM, {{"-sub_pc_type", request}}},
        {PCKSP, {{"-ksp_pc_type", request}, {"-ksp_ksp_max_it", "3"}}},
        {PCGAMG, {{"-pc_gamg_coarse_eq_limit", "200"}, {"-mg_coarse_pc_type", request}}}};
    for (const auto& [outer, options] : thinned(places, 2)) {
      CAPTURE(request, std::string(outer));
      const auto given = scoped(options);
      const AmgSystem system = asking_for(outer, KSPFGMRES);
      iterations_of(system);
      CHECK(system.is_served());
    }
  }
}

TEST_CASE_METHOD(StandingIn, "Options with a meaning are translated, and the others run as stock",
                 "[amg][device][redirects]") {
  struct Case {
    const char* request;
    Options options;
    const char* shown;  // null if it is not served
  };
  const std::vector<Case> cases{
      {PCGAMG, {{"-pc_mg_cycle_type", "w"}, {"-mg_coarse_pc_type", "svd"}}, "W cycle"},
      {PCGAMG,
       {{"-mg_levels_ksp_max_it", "4"}, {"-mg_levels_pc_type", "jacobi"}, {"-pc_gamg_threshold", "0.02"}},
       "sweeps=4"},
      {PCGAMG, {{"-mg_levels_ksp_type", "richardson"}}, "l1jacobi"},
      {PCGAMG, {{"-mg_levels_ksp_type", "richardson"}, {"-mg_levels_pc_type", "sor"}}, "chebyshev smoother, sweeps=3"},
      {PCGAMG, {{"-mg_levels_ksp_monitor", ":/dev/null"}}, nullptr},
      {PCML, {{"-pc_ml_maxNlevels", "2"}, {"-pc_ml_Threshold", "0.01"}}, "levels=2"},
      {PCML, {{"-pc_ml_nullspace", "scalar"}}, nullptr},
      {PCHYPRE, {{"-pc_hypre_boomeramg_agg_nl", "1"}, {"-pc_hypre_boomeramg_coarsen_type", "HMIS"}}, "aggressive"},
      {PCHYPRE, {{"-pc_hypre_boomeramg_max_levels", "2"}, {"-pc_hypre_boomeramg_P_max", "2"}}, "levels=2"},
      {PCHYPRE, {{"-pc_hypre_boomeramg_max_iter", "2"}}, "sweeps=5"},
      {PCHYPRE, {{"-pc_hypre_type", "parasails"}}, nullptr}};
  for (const Case& one : thinned(cases, 2)) {
    if (!is_request(one.request)) continue;
    // A hypre with 64-bit indices may have no other type, and fails in every later call once it is asked for one.
    if (sizeof(PetscInt) > 4 && one.options[0].first == "-pc_hypre_type") continue;
    CAPTURE(one.options[0].first);
    const auto given = scoped(one.options);
    const AmgSystem system = asking_for(one.request, KSPGMRES);
    iterations_of(system);
    CHECK(system.is_served() == (one.shown != nullptr));
    if (one.shown != nullptr) CHECK(contains(system.view(), one.shown));
    for (const auto& option : one.options) {
      PetscBool used = PETSC_FALSE;
      OK(PetscOptionsUsed(nullptr, option.first.c_str() + 1, &used));
      CHECK(used == PETSC_TRUE);
    }
  }
}

TEST_CASE_METHOD(StandingIn, "Options count although the program has removed them since", "[amg][device]") {
  for (const std::string& request : requests()) {
    const std::map<std::string, Options::value_type> untranslated{{PCGAMG, {"-pc_gamg_agg_nsmooths", "4"}},
                                                                  {PCML, {"-pc_ml_nullspace", "scalar"}},
                                                                  {PCHYPRE, {"-pc_hypre_boomeramg_numfunctions", "2"}}};
    std::optional<ScopedOption> brief(std::in_place, untranslated.at(request).first, untranslated.at(request).second);
    const AmgSystem system = asking_for(request, KSPGMRES);
    brief.reset();
    iterations_of(system);
    CHECK(!system.is_served());
  }
}

TEST_CASE_METHOD(StandingIn, "GAMG's calls are translated", "[amg][device][redirects]") {
  problem = truss(24, 4);
  const AmgSystem blind = asking_for(PCGAMG);
  const AmgSystem placed = asking_for(PCGAMG);
  const AmgSystem rough = asking_for(PCGAMG);
  placed.give_coordinates(problem);
  OK(PCGAMGSetNSmooths(rough.pc(), 0));
  OK(PCGAMGSetReuseInterpolation(rough.pc(), PETSC_FALSE));
  CHECK(iterations_of(placed) < iterations_of(blind));
  CHECK(iterations_of(blind) < iterations_of(rough));
  for (const AmgSystem* system : {&placed, &rough}) {
    OK(MatScale(system->A, 2));
    iterations_of(*system);
    CHECK(system->figure("builds=") == (system == &placed ? 1 : 2));
  }
}

TEST_CASE_METHOD(StandingIn, "A program that fetches GAMG's levels gets GAMG's", "[amg]") {
  for (const bool counts_first : {true, false}) {
    const AmgSystem system = asking_for(PCGAMG);
    OK(KSPSetUp(system.ksp));
    PetscInt levels = 1;
    // On several ranks, the count is that of the levels that serve.
    if (counts_first && ranks() > 1) continue;
    if (counts_first) OK(PCMGGetLevels(system.pc(), &levels));
    KSP solver = nullptr;
    Mat A = nullptr;
    OK(counts_first ? LOOKED_UP(PCMGGetSmoother)(system.pc(), levels - 1, &solver)
                    : LOOKED_UP(PCMGGetCoarseSolve)(system.pc(), &solver));
    OK(KSPGetOperators(solver, &A, nullptr));
    CHECK((A == system.A) == counts_first);
    CHECK(iterations_of(system) == stock_iterations(problem, PCGAMG));
    CHECK(!system.is_served());
  }
}

TEST_CASE_METHOD(StandingIn, "The method that was asked for takes over from one that fails",
                 "[amg][device][redirects]") {
  for (const std::string& request : requests()) {
    CAPTURE(request);
    const PetscInt stock = stock_iterations(problem, request);
    const AmgSystem system = asking_for(request);
    OK(KSPSetUp(system.ksp));
    REQUIRE(system.is_served());

    // A test that finds the first attempt, which began from a guess, to have diverged.
    std::vector<PetscReal> first_norms;
    const auto test = [](KSP, PetscInt iteration, PetscReal norm, KSPConvergedReason* reason,
                         void* data) -> PetscErrorCode {
      std::vector<PetscReal>& firsts = *static_cast<std::vector<PetscReal>*>(data);
      if (iteration == 0) firsts.push_back(norm);
      *reason = firsts.size() == 1 && iteration == 2  ? KSP_DIVERGED_DTOL
                : norm < solver_tolerance * firsts[0] ? KSP_CONVERGED_RTOL
                                                      : KSP_CONVERGED_ITERATING;
      return {};
    };
    OK(KSPSetConvergenceTest(system.ksp, test, &first_norms, nullptr));
    OK(KSPSetErrorIfNotConverged(system.ksp, PETSC_TRUE));
    OK(KSPSetInitialGuessNonzero(system.ksp, PETSC_TRUE));
    OK(VecSet(system.x, 0.1));
    OK(KSPSetTolerances(system.ksp, solver_tolerance, 0, 1e-6, PETSC_DEFAULT));
    OK(KSPSolve(system.ksp, system.b, system.x));
    PetscInt iterations = 0;
    OK(KSPGetIterationNumber(system.ksp, &iterations));
    CHECK(std::abs(iterations - stock) <= 1);
    REQUIRE(first_norms.size() == 2);
    CHECK(agree(Pair<PetscReal>{1, first_norms[1] / first_norms[0]}, 1000));
    CHECK(!system.is_served());
  }
}

TEST_CASE_METHOD(
    StandingIn,
    "A solve that has too few iterations is the stock method's, and one that stalls is done again by the stock method",
    "[amg][device][redirects][serial]") {
  if (requests().size() > 1) {
    const AmgSystem system = asking_for(PCHYPRE);
    OK(KSPSetTolerances(system.ksp, solver_tolerance, 0, 1e5, stock_iterations(problem, PCHYPRE)));
    iterations_of(system);
    CHECK(!system.is_served());
  }
  const AmgSystem crawling = asking_for(PCGAMG, KSPRICHARDSON);
  PetscInt norms = 0;
  OK(KSPRichardsonSetScale(crawling.ksp, 1e-3));
  OK(KSPSetTolerances(crawling.ksp, 1e-3, 0, 1e5, 120));
  const auto count = [](KSP, PetscInt, PetscReal, void* data) -> PetscErrorCode {
    ++*static_cast<PetscInt*>(data);
    return {};
  };
  OK(KSPMonitorSet(crawling.ksp, count, &norms, nullptr));
  CHECK(crawling.solve(1e-3).reason == KSP_DIVERGED_ITS);
  CHECK(norms == 101 + 121);
  CHECK(!crawling.is_served());
}

TEST_CASE_METHOD(StandingIn, "A set-up that fails, or a solve with no tolerance, is the stock method's",
                 "[amg][device]") {
  for (const std::string& request : requests()) {
    CAPTURE(request);
    const AmgSystem once = asking_for(request, KSPPREONLY);
    once.solve();
    CHECK(!once.is_served());
  }
  if (requests().size() == 1) return;
  const AmgSystem system = asking_for(PCHYPRE);
  {
    const ScopedSetting short_of_memory = scoped_memory_limit(rank() == 0 ? 1000 : 0);
    OK(PCSetUp(system.pc()));
  }
  CHECK(iterations_of(system) == stock_iterations(problem, PCHYPRE));
  CHECK(!system.is_served());
}

TEST_CASE_METHOD(StandingIn, "A served preconditioner can be reset, retyped and destroyed",
                 "[amg][device][redirects]") {
  const PetscInt64 held = counters().device_bytes;
  for (const std::string& request : requests()) {
    const AmgSystem system = asking_for(request);
    const PetscInt first = iterations_of(system);
    OK(KSPReset(system.ksp));
    OK(KSPSetOperators(system.ksp, system.A, system.A));
    CHECK(iterations_of(system) == first);
    OK(KSPSolveTranspose(system.ksp, system.b, system.x));
    OK(PCSetType(system.pc(), PCJACOBI));
    CHECK(iterations_of(system) > first);
    OK(PCSetType(system.pc(), request.c_str()));
    CHECK(iterations_of(system) == first);
    CHECK(system.is_served());
  }
  CHECK(counters().device_bytes == held);
}

}  // namespace
}  // namespace test
