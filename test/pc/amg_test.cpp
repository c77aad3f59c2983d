// The methods of graftamg.
#include "amg_fixtures.hpp"

namespace test {
namespace {

constexpr bool is_double = sizeof(PetscReal) == sizeof(double);
constexpr std::array<const char*, 2> coarsenings{"classical", "aggregation"};

OwnedVec applied(const AmgSystem& system, Vec v, bool transposed = false) {
  OwnedVec result;
  OK(VecDuplicate(v, result.out()));
  OK((transposed ? PCApplyTranspose : PCApply)(system.pc(), v, result));
  return result;
}

// u' M v against v' N u, where N is M itself or its transpose.
PetscReal mismatch(const AmgSystem& system, bool transposed) {
  fill(system.x, [random = Random(8)](PetscInt i) { return random.keyed(1, i).value(); });
  std::array<PetscScalar, 2> forms{};
  OK(VecTDot(applied(system, system.b), system.x, forms.data()));
  OK(VecTDot(applied(system, system.x, transposed), system.b, &forms[1]));
  return PetscAbsScalar(forms[0] - forms[1]) / PetscAbsScalar(forms[0]);
}

TEST_CASE("Every coarsening, smoother, cycle and precision converges quickly", "[amg]") {
  const Problem problem = diffusion(11);
  const ScopedOption deep("-pc_graftamg_coarse_rows", "10");
  const ScopedOption spread("-pc_graftamg_gather_rows", "20");
  const std::vector<std::array<const char*, 3>> variants{{"-pc_graftamg_cycle", "w", "W cycle"},
                                                         {"-pc_graftamg_smoother", "l1jacobi", "l1jacobi smoother"},
                                                         {"-pc_graftamg_precision", "full", "full precision"},
                                                         {"-pc_graftamg_sweeps", "1", "sweeps=1"},
                                                         {"-pc_graftamg_max_weights", "0", "V cycle"},
                                                         {"-pc_graftamg_truncation", "0.3", "chebyshev smoother"},
                                                         {"-pc_graftamg_aggressive_levels", "2", "V cycle"},
                                                         {"-pc_graftamg_smoothing_steps", "2", "V cycle"},
                                                         {"-pc_graftamg_levels", "2", "levels=2"}};
  for (const char* coarsening : coarsenings) {
    for (const auto& [name, value, shown] : thinned(variants, 4)) {
      CAPTURE(coarsening, std::string(name));
      const ScopedOption type("-pc_graftamg_type", coarsening);
      const ScopedOption variant(name, value);
      const AmgSystem system(problem, KSPCG);
      CHECK(iterations_of(system) <= 22);
      CHECK(contains(system.view(), shown));
      CHECK(contains(system.view(), coarsening));
    }
  }
}

TEST_CASE("Iterations stay level as the grid grows, and set-up brings back next to nothing", "[amg][serial]") {
  for (const char* coarsening : coarsenings) {
    CAPTURE(coarsening);
    const ScopedOption type("-pc_graftamg_type", coarsening);
    const Problem problem = diffusion(32);
    const AmgSystem large(problem, KSPCG);
    const GraftCounters cost = cost_of([&] { OK(KSPSetUp(large.ksp)); });
    CHECK(cost.bytes_to_host < problem.pattern.nonzeros() * (scalar_bytes + 4) / 500);
    CHECK(cost.host_fallbacks == 0);
    CHECK(iterations_of(large) <= iterations_of(AmgSystem(diffusion(11), KSPCG)) + 3);
  }
}

TEST_CASE("An iteration with graftamg moves only its sums", "[amg][serial][device]") {
  const Problem problem = diffusion(12);
  const GraftCounters cost =
      cost_of_iterations(make_mat(problem.pattern, problem.values, MATAIJGRAFT), KSPCG, PCGRAFTAMG, 3);
  CHECK(cost.bytes_to_device == 0);
  CHECK(cost.bytes_to_host <= 9 * scalar_bytes);
}

TEST_CASE("Coarsening crosses the ranks' boundaries, and small levels gather", "[amg][amg-ranks][parallel]") {
  const ScopedOption deep("-pc_graftamg_coarse_rows", "20");
  const ScopedOption spread("-pc_graftamg_gather_rows", "30");
  // Its strong links all run across the boundaries.
  const Problem layered = layers(12, 144);
  const Problem beam = truss(16, 4);
  for (const auto& [problem, coarsening] :
       {std::pair(&layered, "classical"), {&layered, "aggregation"}, {&beam, "classical"}, {&beam, "auto"}}) {
    CAPTURE(problem->pattern.block, std::string(coarsening));
    const ScopedOption type("-pc_graftamg_type", coarsening);
    const AmgSystem whole(*problem, KSPCG, PCGRAFTAMG, MATAIJGRAFT, Split::serial);
    const AmgSystem parts(*problem, KSPCG, PCGRAFTAMG, MATAIJGRAFT, Split::gap);
    if (problem == &beam) whole.give_coordinates(beam);
    if (problem == &beam) parts.give_coordinates(beam);
    CHECK(4 * iterations_of(parts) <= 5 * iterations_of(whole));
    CHECK(parts.figure("level 1: rows=") == whole.figure("level 1: rows="));
    CHECK(contains(parts.view(), "ranks=1, inverted"));
  }
}

TEST_CASE("Automatic coarsening is classical for anisotropy and jumps", "[amg]") {
  for (const Problem& problem : {layers(12, 1), jumps(12)}) {
    const AmgSystem system(problem, KSPCG);
    CHECK(iterations_of(system) <= 16);
    CHECK(contains(system.view(), "classical"));
  }
}

TEST_CASE("Rigid motions come from coordinates or a near-null space, with or without a block size", "[amg]") {
  const Problem beam = truss(is_double ? 40 : 12, 4);
  Problem undeclared = beam;
  undeclared.pattern.block = 1;
  const AmgSystem blind(beam, KSPCG);
  const AmgSystem placed(beam, KSPCG);
  const AmgSystem told(beam, KSPCG);
  const AmgSystem unblocked(undeclared, KSPCG, PCGRAFTAMG, MATAIJGRAFT, Split::serial);
  placed.give_coordinates(beam);
  told.give_rigid_motions(beam);
  unblocked.give_rigid_motions(beam);
  const PetscInt iterations = iterations_of(placed);
  CHECK(iterations < iterations_of(blind) * (is_double ? 0.6 : 1));
  CHECK(std::abs(iterations_of(told) - iterations) <= 1);
  CHECK(std::abs(iterations_of(unblocked) - iterations) <= 1);
  CHECK(contains(placed.view(), "aggregation"));
}

TEST_CASE("The cycle is symmetric with its matrix, and has an exact transpose", "[amg]") {
  const PetscReal rounding = 1e4 * PETSC_MACHINE_EPSILON;
  const ScopedOption deep("-pc_graftamg_coarse_rows", "10");
  const ScopedOption spread("-pc_graftamg_gather_rows", "20");
  for (const char* coarsening : coarsenings) {
    for (const char* cycle : {"v", "w"}) {
      CAPTURE(coarsening, cycle);
      const ScopedOption type("-pc_graftamg_type", coarsening);
      const ScopedOption shape("-pc_graftamg_cycle", cycle);
      // A coarse entry and its mirror image may round to neighbours in single precision.
      CHECK(mismatch(AmgSystem(diffusion(10), KSPCG), false) < std::max<PetscReal>(rounding, 1e-7));
      const AmgSystem flow(convection(10), KSPGMRES);
      CHECK(mismatch(flow, true) < rounding);
      CHECK(mismatch(flow, false) > 1e-2);
      CHECK(iterations_of(flow) <= 18);
      CHECK(contains(flow.view(), "l1jacobi"));
    }
  }
}

TEST_CASE("Single-precision levels reach tight tolerances at any scale", "[amg][real]") {
  const Problem plain = diffusion(10);
  const PetscReal extreme = is_double ? 1e100 : 1e10;
  for (const PetscReal scale : thinned<PetscReal>({1 / extreme, 1, extreme})) {
    for (const KSPType method : {KSPCG, KSPGMRES}) {
      CAPTURE(scale, method);
      const AmgSystem system({plain.pattern, [&](PetscInt i, PetscInt j) { return scale * plain.values(i, j); }},
                             method);
      const Outcome outcome = system.solve(is_double ? 1e-12 : 1e-5);
      CAPTURE(outcome);
      CHECK((outcome.converged() && outcome.iterations <= 20));
      CHECK(contains(system.view(), "single precision") == is_double);
    }
  }
}

TEST_CASE("Two set-ups give the same bits", "[amg]") {
  const PetscInt n = backend() == "cuda" ? 40 : 10;
  for (const Problem& problem : {jumps(n), truss(n, n / 2)}) {
    Pair<Scalars> results;
    for (Scalars* result : {&results.stock, &results.graft}) {
      const AmgSystem system(problem, KSPCG);
      if (!problem.coordinates.empty()) system.give_coordinates(problem);
      *result = local_values(applied(system, system.b));
    }
    CHECK(agree(results, exactly));
  }
}

TEST_CASE("New values redo the numbers, unless the levels no longer suit them", "[amg]") {
  const ScopedOption deep("-pc_graftamg_coarse_rows", "20");
  const ScopedOption spread("-pc_graftamg_gather_rows", "20");
  const AmgSystem system(diffusion(12), KSPCG);
  const GraftCounters building = cost_of([&] { OK(KSPSetUp(system.ksp)); });
  const PetscInt first = iterations_of(system);

  system.set_values(diffusion(12, 2));
  OK(MatScale(system.A, -1e3));
  CHECK(cost_of([&] { OK(KSPSetUp(system.ksp)); }).kernel_launches < building.kernel_launches * 0.6);
  CHECK(iterations_of(system) <= first + 3);
  CHECK(contains(system.view(), "builds=1, refreshes since the last=1"));

  system.set_values(layers(12, 12));
  CHECK(iterations_of(system) <= first + 6);
  CHECK(contains(system.view(), "builds=2, refreshes since the last=0"));

  OK(MatSetOption(system.A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  OK(MatSetValue(system.A, 5, 500, 0, ADD_VALUES));
  assemble(system.A);
  iterations_of(system);
  CHECK(system.figure("builds=") == 3);
}

TEST_CASE("Levels are rebuilt when convergence decays by small steps", "[amg][serial]") {
  const auto weakened = [](int steps) {
    return conduction(
        14, [=](PetscInt i, PetscInt j) { return j - i == 1 ? 1 : std::pow(0.3, steps); }, 1e-3);
  };
  const AmgSystem system(weakened(0), KSPCG);
  std::vector<PetscInt> iterations;
  for (int steps = 0; steps <= 5; ++steps) {
    system.set_values(weakened(steps));
    iterations.push_back(iterations_of(system));
  }
  CAPTURE(iterations);
  CHECK(system.figure("builds=") >= 2);
  CHECK(system.figure("builds=") <= 3);
  CHECK(*std::max_element(iterations.begin(), iterations.end()) <= 3 * iterations[0]);
}

TEST_CASE("graftamg takes stock and block matrices, and refuses what has no entries", "[amg]") {
  const Problem beam = truss(10, 4);
  const PetscInt named = iterations_of(AmgSystem(beam, KSPCG));
  const AmgSystem stock(beam, KSPCG, PCGRAFTAMG, MATAIJ);
  CHECK(std::abs(iterations_of(stock) - named) <= 1);
  OwnedMat blocks;
  OK(MatConvert(stock.A, MATBAIJ, MAT_INITIAL_MATRIX, blocks.out()));
  OK(KSPSetOperators(stock.ksp, blocks, blocks));
  CHECK(std::abs(iterations_of(stock) - named) <= 1);

  OwnedMat shell;
  OK(MatCreateShell(PETSC_COMM_WORLD, 4, 4, PETSC_DETERMINE, PETSC_DETERMINE, nullptr, shell.out()));
  CHECK(fails_with(KSPSetUp(make_ksp(shell, KSPCG, PCGRAFTAMG)), "needs the matrix's entries"));
}

TEST_CASE("A wrong option of graftamg is refused by name", "[amg][serial]") {
  const AmgSystem system(diffusion(3), KSPCG);
  for (const auto& [name, value] : {std::pair("-pc_graftamg_sweeps", "0"),
                                    {"-pc_graftamg_threshold", "-1"},
                                    {"-pc_graftamg_coarse_rows", "100000"}}) {
    const ScopedOption wrong(name, value);
    CHECK(fails_with(PCSetFromOptions(system.pc()), name));
  }
}

}  // namespace
}  // namespace test
