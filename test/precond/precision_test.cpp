// -graft_precision mixed, and the multicolor orderings: what gives up PETSc's exact iterates for speed.
#include "block_fixtures.hpp"

namespace test {
namespace {

struct Outcome {
  Scalars applied;  // the preconditioner, to b
  PetscReal residual;
  PetscInt iterations;
  PetscInt64 held;
};

constexpr PetscReal tight = sizeof(PetscReal) == sizeof(double) ? 1e-11 : 1e-4;

Outcome solve_with(const std::string& options, MatType type = MATAIJ, PetscInt block = 1, PetscReal scale = 1) {
  const Adopting adopting;
  const auto given = scoped_options(options);
  Outcome outcome{};
  StockSystem s(type, block);
  OK(MatScale(s.A, scale));
  use(s, KSPFGMRES, PCBJACOBI);
  OK(KSPSetTolerances(s.ksp, 0, 0, 1e30, 1));
  outcome.held = cost_of([&] { s.solve(); }).device_bytes;
  OK(VecScale(s.x, scale));
  outcome.applied = local_values(s.x);
  OK(KSPSetTolerances(s.ksp, tight, 0, 1e30, 1000));
  s.solve();
  OK(KSPGetIterationNumber(s.ksp, &outcome.iterations));
  OwnedVec r;
  PetscReal size = 0;
  OK(VecDuplicate(s.b, r.out()));
  OK(MatResidual(s.A, s.b, s.x, r));
  OK(VecNorm(r, NORM_2, &outcome.residual));
  OK(VecNorm(s.b, NORM_2, &size));
  outcome.residual /= size;
  return outcome;
}

PetscReal distance(const Outcome& a, const Outcome& b) {
  PetscReal most = 0;
  for (std::size_t i = 0; i < a.applied.size(); ++i) most = std::max(most, PetscAbsScalar(a.applied[i] - b.applied[i]));
  MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPIU_REAL, MPI_MAX, PETSC_COMM_WORLD);
  return most;
}

ScopedSetting mixed_precision() { return {"-graft_precision", "mixed", "auto"}; }

void check_rounded(const std::string& options, MatType type, PetscInt block) {
  CAPTURE(options, type, block);
  const Outcome full = solve_with(options, type, block);
  const ScopedSetting mixed = mixed_precision();
  const Outcome rounded = solve_with(options, type, block);
  CHECK(rounded.residual < 10 * tight);
  CHECK(std::abs(rounded.iterations - full.iterations) <= 1);
  CHECK(distance(rounded, full) < 1e-5);
  // In single precision there is nothing to round, and on several ranks GAMG's set-up differs from run to run.
  if (sizeof(PetscReal) == sizeof(double)) {
    CHECK(distance(rounded, full) > 1e-12);
  } else if (ranks() == 1 || !contains(options, "gamg")) {
    CHECK(distance(rounded, full) == 0);
  }
}

void check_each_rounded(bool with_point_blocks = true) {
  check_rounded("-sub_pc_type ilu", MATAIJ, 1);
  check_rounded("-sub_pc_type icc", MATSBAIJ, 3);
  check_rounded("-sub_pc_factor_levels 1", MATBAIJ, 4);
  if (with_point_blocks) check_rounded("-pc_type pbjacobi", MATAIJ, 3);
  check_rounded("-pc_type sor", MATBAIJ, 2);
  check_rounded("-sub_pc_type sor", MATAIJ, 1);
}

TEST_CASE("Mixed precision rounds the preconditioner, and not the solution", "[precision][device]") {
  check_each_rounded();
}

TEST_CASE("Mixed precision holds for ranks that share a device", "[precision][sharing][parallel][device]") {
  // A group's point blocks are a matrix, which Kokkos Kernels multiplies in full precision.
  with_each_grouping([](int /*size*/) { check_each_rounded(backend() != "kokkos"); });
}

TEST_CASE("Mixed precision rounds the levels of PETSc's multigrid", "[precision][device][own-products]") {
  const ScopedOption format("-mat_graft_format", "block");
  for (const PetscInt block : {1, 3}) {
    check_rounded("-pc_type gamg -mg_levels_pc_type jacobi -mg_levels_ksp_type richardson", MATAIJ, block);
  }
}

TEST_CASE("Mixed precision saves memory, except for values out of single's range", "[precision][device]") {
  if (sizeof(PetscReal) != sizeof(double)) return;
  const std::string options = "-sub_pc_factor_zeropivot 0";
  for (const double scale : {1.0, 1e60, 1e-60}) {
    CAPTURE(scale);
    const Outcome full = solve_with(options, MATAIJ, 1, static_cast<PetscReal>(scale));
    const ScopedSetting mixed = mixed_precision();
    const Outcome rounded = solve_with(options, MATAIJ, 1, static_cast<PetscReal>(scale));
    CHECK(rounded.residual < 10 * tight);
    CHECK(distance(rounded, full) < 1e-5);
    CHECK(rounded.held < full.held);
    // L has no scale, so only U stays.
    if (scale != 1) CHECK(rounded.held > solve_with(options).held);
  }
}

TEST_CASE("Richardson's method with SOR keeps its precision", "[precision][device]") {
  const ScopedSetting mixed = mixed_precision();
  CHECK(solve_with("-ksp_type richardson -pc_type sor").residual < 10 * tight);
}

TEST_CASE("An unknown precision or ordering is refused", "[precision]") {
  {
    const ScopedOption unknown("-graft_precision", "half");
    CHECK(fails_with(GraftRegister(), "half"));
  }
  const StockSystem s = [] {
    StockSystem system;
    use(system, KSPCG, PCSOR);
    return system;
  }();
  const ScopedOption unknown("-pc_sor_ordering_type", "zigzag");
  CHECK(fails_with(KSPSetFromOptions(s.ksp), "zigzag"));
}

TEST_CASE("The multicolor ordering has no neighbours in a colour", "[multicolor][serial]") {
  const Pattern grid = stencil(7, 6, 5);
  const OwnedMat A = make_mat(grid, random_values(1), MATAIJ, Split::serial);
  OwnedIS rows;
  OwnedIS columns;
  const PetscInt* order = nullptr;
  OK(MatGetOrdering(A, MATORDERINGMULTICOLOR, rows.out(), columns.out()));
  OK(ISGetIndices(rows, &order));
  Indices colour(static_cast<std::size_t>(grid.rows), -1);
  for (PetscInt k = 0; k < grid.rows; ++k) colour[order[k]] = 2 * k / grid.rows;
  OK(ISRestoreIndices(rows, &order));
  for (PetscInt i = 0; i < grid.rows; ++i) {
    for (const PetscInt j : grid.entries[i]) CHECK((i == j || colour[i] + colour[j] == 1));
  }
}

TEST_CASE("Multicolor SOR is SOR on the reordered matrix", "[multicolor][serial][device]") {
  for (const PetscInt block : {1, 3, 4}) {
    CAPTURE(block);
    StockSystem s(MATAIJ, block);
    make_block_system(s, {MATAIJ, block, ""});
    const auto options = scoped_options("-ksp_type richardson -ksp_max_it 2 -ksp_initial_guess_nonzero 1");
    const auto relax = [&](Mat A, Vec b, Vec x) {
      OK(VecCopy(b, x));
      OK(KSPSolve(make_ksp(A, KSPRICHARDSON, PCSOR), b, x));
    };
    OwnedIS rows;
    OwnedIS columns;
    OwnedMat reordered;
    const OwnedVec b = make_vec(s.layout, VECSTANDARD);
    const OwnedVec x = make_vec(s.layout, VECSTANDARD);
    OK(MatGetOrdering(s.A, MATORDERINGMULTICOLOR, rows.out(), columns.out()));
    OK(MatPermute(s.A, rows, columns, reordered.out()));
    OK(VecCopy(s.b, b));
    OK(VecPermute(b, rows, PETSC_FALSE));
    relax(reordered, b, x);
    OK(VecPermute(x, rows, PETSC_TRUE));

    const Adopting adopting;
    const ScopedOption ordering("-pc_sor_ordering_type", MATORDERINGMULTICOLOR);
    relax(s.A, s.b, s.x);
    CHECK(agree(local_values(s.x), local_values(x), 1000));
  }
}

TEST_CASE("Multicolor SOR is the same whether or not ranks share a device", "[multicolor][sharing][parallel][device]") {
  for (const std::string options :
       {"-pc_type sor -pc_sor_ordering_type ", "-sub_pc_type sor -sub_pc_sor_ordering_type "}) {
    for (const PetscInt block : {1, 3, 6}) {
      CAPTURE(options, block);
      const Outcome apart = solve_with(options + MATORDERINGMULTICOLOR, MATAIJ, block);
      CHECK(distance(apart, solve_with(options + MATORDERINGNATURAL, MATAIJ, block)) > 1e-4);
      with_each_grouping([&](int /*size*/) {
        CHECK(distance(apart, solve_with(options + MATORDERINGMULTICOLOR, MATAIJ, block)) <
              1000 * PETSC_MACHINE_EPSILON);
      });
    }
  }
}

}  // namespace
}  // namespace test
