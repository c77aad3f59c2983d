// GAMG and geometric multigrid, and the direct and algebraic solvers that stay on the host.
#include "ksp_fixtures.hpp"

namespace test {
namespace {

std::vector<Mat> operators_of(KSP ksp) {
  PC pc = nullptr;
  PetscInt levels = 0;
  OK(KSPGetPC(ksp, &pc));
  OK(PCMGGetLevels(pc, &levels));
  std::vector<Mat> operators;
  for (PetscInt level = 0; level < levels; ++level) {
    KSP smoother = nullptr;
    OK(LOOKED_UP(PCMGGetSmoother)(pc, level, &smoother));
    OK(KSPGetOperators(smoother, &operators.emplace_back(), nullptr));
    if (level > 0) OK(LOOKED_UP(PCMGGetInterpolation)(pc, level, &operators.emplace_back()));
  }
  return operators;
}

void set_interpolations(KSP ksp, OwnedDM grid) {
  PC pc = nullptr;
  OK(KSPGetPC(ksp, &pc));
  for (PetscInt level = 2; level > 0; --level) {
    OwnedDM coarser;
    OwnedMat interpolation;
    OK(DMCoarsen(grid, PETSC_COMM_WORLD, coarser.out()));
    OK(DMCreateInterpolation(coarser, grid, interpolation.out(), nullptr));
    OK(PCMGSetInterpolation(pc, level, interpolation));
    grid = std::move(coarser);
  }
}

// Long and thin, so that halos and the coarsest level are far smaller than a rank's part of a vector.
struct Beam {
  static constexpr PetscInt side = 5;
  static constexpr PetscInt length = 193;
  static constexpr PetscInt fine_bytes = side * side * length * scalar_bytes;

  static void check_levels(KSP ksp) {
    const std::vector<Mat> operators = operators_of(ksp);
    CHECK(operators.size() >= 5);
    for (Mat level : operators) CHECK(contains(type_of(level), MATAIJGRAFT));
  }

  static void check_traffic(const GraftCounters& cost, PetscInt cycles) {
    CHECK(cost.bytes_to_device < cycles * fine_bytes / 2);
    CHECK(cost.bytes_to_host < cycles * fine_bytes / 2);
    CHECK(cost.device_bytes == 0);
  }

  Pattern pattern = stencil(side, side, (length - 1) * ranks() + 1);
};

TEST_CASE_METHOD(Beam, "GAMG takes stock's iterations, with every level on the device", "[multigrid]") {
  const MatPair A = make_mats(pattern, symmetric(diffusion_values(1)), Split::even);
  check_solve(A, KSPCG, PCGAMG);
  const OwnedKSP ksp = make_ksp(A.graft, KSPCG, PCGAMG);
  OK(KSPSetUp(ksp));
  check_levels(ksp);

  constexpr PetscInt cycles = 3;
  const GraftCounters cost = cost_of_iterations(A.graft, KSPGMRES, PCGAMG, cycles);
  check_traffic(cost, cycles);
  // A vendor's product absorbs no smoothing step.
  if (!has_device_memory() || backend() == "kokkos" || ranks() > 1 || option("-graft_fuse") == "0") return;
  // A level has 4 smoothing steps, a residual and 2 transfers; GMRES has 4 launches of its own.
  const auto smoothed_levels = static_cast<PetscInt>(operators_of(ksp).size() / 2);
  CHECK(cost.kernel_launches <= cycles * (7 * smoothed_levels + 5));
  CHECK(cost.host_waits <= cycles * 3);
}

TEST_CASE("GAMG follows new values, with blocks and with its interpolation reused or not", "[multigrid]") {
  const Pattern pattern = blocked(stencil(9, 8, 7), 2, true);
  const auto values = [](std::uint64_t seed) {
    return symmetric([random = random_values(seed)](PetscInt i, PetscInt j) {
      return scalar(i == j ? 14 : -std::abs(PetscRealPart(random(i, j))));
    });
  };
  for (const char* reused : thinned<const char*>({"1", "0"})) {
    const ScopedOption reuse("-pc_gamg_reuse_interpolation", reused);
    const MatPair A = make_mats(pattern, values(0));
    const Pair<OwnedKSP> ksp{make_ksp(A.stock, KSPCG, PCGAMG), make_ksp(A.graft, KSPCG, PCGAMG)};
    Random random(1);
    const VecPair b = left_vecs(A, random);
    const VecPair x = duplicate(b);
    for (std::uint64_t step = 1; step <= 3; ++step) {
      CAPTURE(reused, step);
      set_values(A, pattern, values(step));
      BOTH(MatScale, A, static_cast<PetscReal>(step));
      BOTH(KSPSolve, ksp, b, x);
      Pair<PetscInt> iterations;
      BOTH(KSPGetIterationNumber, ksp, &iterations);
      CHECK(std::abs(iterations.graft - iterations.stock) <= 1);
    }
  }
}

TEST_CASE_METHOD(Beam, "Geometric multigrid keeps Galerkin levels on the device", "[multigrid]") {
  const ScopedOption levels("-pc_mg_levels", "3");
  const ScopedOption galerkin("-pc_mg_galerkin", "both");
  const ScopedOption smoother("-mg_levels_pc_type", "jacobi");
  Pair<PetscInt> iterations;
  for (const bool graft : {false, true}) {
    OwnedDM grid;
    OK(DMDACreate3d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, side,
                    side, pattern.rows / (side * side), 1, 1, ranks(), 1, 1, nullptr, nullptr, nullptr, grid.out()));
    OK(DMSetMatType(grid, graft ? MATAIJGRAFT : MATAIJ));
    OK(DMSetVecType(grid, graft ? VECGRAFT : VECSTANDARD));
    OK(DMSetUp(grid));
    OwnedMat A;
    OK(DMCreateMatrix(grid, A.out()));
    set_values(A, pattern, symmetric(diffusion_values(1)));
    const OwnedKSP ksp = make_ksp(A, KSPCG, PCMG);
    set_interpolations(ksp, std::move(grid));
    OwnedVec x;
    OwnedVec b;
    OK(MatCreateVecs(A, x.out(), b.out()));
    fill(b, [](PetscInt i) { return Random(1).keyed(0, i).value(); });
    OK(KSPSolve(ksp, b, x));
    OK(KSPGetIterationNumber(ksp, graft ? &iterations.graft : &iterations.stock));
    if (!graft) continue;
    check_levels(ksp);
    check_traffic(cost_of([&] { OK(KSPSolve(ksp, b, x)); }), iterations.graft + 1);
  }
  CHECK(iterations.stock > 1);
  CHECK(std::abs(iterations.graft - iterations.stock) <= 1);
}

TEST_CASE("A matrix that is not multiplied is not uploaded for its diagonal", "[multigrid][traffic]") {
  const MatPair A = make_mats(stencil(6, 5, 4), random_values(1));
  VecPair diagonal;
  BOTH(MatCreateVecs, A, nullptr, &diagonal);
  CHECK(cost_of([&] { BOTH(MatGetDiagonal, A, diagonal); }).bytes_to_device == 0);
  CHECK(agree(diagonal, exactly));
}

TEST_CASE("Direct solvers and hypre work on the host, and are counted", "[multigrid]") {
  const MatPair A = make_mats(stencil(7, 6, 5), symmetric(diffusion_values(1)));
  const auto check_fallback = [&](PCType preconditioner) {
    const GraftCounters cost = cost_of([&] { check_solve(A, KSPGMRES, preconditioner); });
    if (has_device_memory()) CHECK(cost.host_fallbacks > 0);
  };
  check_fallback(ranks() == 1 ? PCLU : PCREDUNDANT);
  if (PetscDefined(HAVE_HYPRE) != 0 && !complex_scalars) check_fallback(PCHYPRE);
  if (PetscDefined(HAVE_MUMPS) == 0) return;
  const ScopedOption mumps("-pc_factor_mat_solver_type", "mumps");
  check_fallback(PCLU);
  check_fallback(PCCHOLESKY);
}

}  // namespace
}  // namespace test
