// Unmodified Krylov methods: their results, their traffic, and what fusion saves them.
#include "ksp_fixtures.hpp"

namespace test {
namespace {

const std::vector<KSPType> methods = {KSPCG,     KSPGMRES,   KSPBCGS,   KSPMINRES, KSPCHEBYSHEV,
                                      KSPPIPECG, KSPGROPPCG, KSPPIPECR, KSPPGMRES};

Values positive_definite() { return symmetric(diffusion_values(1)); }

TEST_CASE("Krylov methods take stock's iterations to stock's residual", "[krylov]") {
  const MatPair A = make_mats(stencil(9, 8, 7), positive_definite());
  for (const KSPType method : methods) check_solve(A, method, PCJACOBI);
}

TEST_CASE("Krylov methods solve a nonsymmetric system with a rank that has no rows", "[krylov]") {
  const MatPair A = make_mats(stencil(7, 6, 5), diffusion_values(2), Split::gap);
  for (const KSPType method : thinned<KSPType>({KSPBICG, KSPGMRES, KSPBCGS, KSPFGMRES, KSPTFQMR, KSPGCR, KSPLGMRES})) {
    check_solve(A, method, PCJACOBI);
  }
  check_solve(A, KSPGMRES, PCBJACOBI);
  check_solve(A, KSPGMRES, PCSOR);
}

TEST_CASE("Methods that keep pointers into their vectors solve all the same", "[krylov][mixes-types]") {
  const MatPair A = make_mats(stencil(7, 6, 5), diffusion_values(2));
  check_solve(A, KSPFBCGSR, PCJACOBI);
  check_solve(A, KSPFBCGSR, PCBJACOBI);
  if (!complex_scalars) check_solve(A, KSPIBCGS, PCJACOBI);
}

TEST_CASE("CG solves in every format, and again after the values change", "[krylov][format][serial]") {
  const Pattern pattern = stencil(32, 4, 3);
  for (const std::string& forced : formats()) {
    CAPTURE(forced);
    const MatPair A = make_mats(pattern, positive_definite(), Split::serial, forced);
    check_solve(A, KSPCG, PCJACOBI);
    set_values(A, pattern, [](PetscInt i, PetscInt j) { return scalar(i == j ? 6 : -1); });
    check_solve(A, KSPCG, PCNONE);
  }
}

TEST_CASE("Jacobi follows a change on the device, and still takes 1 for a zero", "[krylov][traffic]") {
  Random random(6);
  const MatPair A = make_mats(stencil(9, 8, 7), positive_definite());
  const VecPair x = right_vecs(A, random);
  const VecPair y = left_vecs(A, random);
  const Pair<OwnedKSP> ksp{make_ksp(A.stock, KSPCG, PCJACOBI), make_ksp(A.graft, KSPCG, PCJACOBI)};
  Pair<PC> pc;
  BOTH(KSPGetPC, ksp, &pc);
  BOTH(KSPSolve, ksp, y, x);
  BOTH(MatScale, A, 2.0);
  const GraftCounters cost = cost_of([&] { BOTH(PCApply, pc, x, y); });
  CHECK(cost.host_fallbacks == 0);
  CHECK(cost.bytes_to_host < 20 * scalar_bytes);
  BOTH(VecSet, x, 3.0);
  for (const PetscInt row : {0, 400}) {
    set_entry(A, row, row, 0);
    BOTH(PCApply, pc, x, y);
    CHECK(agree(y));
  }
}

TEST_CASE("Point-block Jacobi sees the block size", "[krylov]") {
  const Values values = [random = random_values(3)](PetscInt i, PetscInt j) {
    return random(i, j) + scalar(i / 2 == j / 2 && i != j ? 12 : 0);  // useless to plain Jacobi
  };
  check_solve(make_mats(blocked(stencil(5, 4, 3), 2, true), values), KSPGMRES, PCPBJACOBI);
}

// Long and thin, so that a rank's halo is far smaller than its part of a vector.
struct Rod {
  static constexpr PetscInt side = 5;
  static constexpr PetscInt iterations = 10;

  void check_traffic(KSPType method, PetscInt64 products) const {
    CAPTURE(method);
    const GraftCounters cost = cost_of_iterations(A, method, PCJACOBI, iterations);
    const PetscInt64 halo = ranks() > 1 ? 2 * side * side : 0;
    constexpr PetscInt64 scalars = 40;
    const PetscInt64 allowed = has_device_memory() ? iterations * (products * halo + scalars) * scalar_bytes : 0;
    CHECK(cost.bytes_to_device <= allowed);
    CHECK(cost.bytes_to_host <= allowed);
    CHECK(cost.host_fallbacks == 0);
    CHECK(cost.device_bytes == 0);
    if (has_device_memory() && ranks() > 1) CHECK(cost.bytes_to_host >= iterations * side * side * scalar_bytes);
  }

  Pattern pattern = stencil(side, side, 40 * ranks());
  OwnedMat A = make_mat(pattern, positive_definite(), MATAIJGRAFT, Split::even);
};

TEST_CASE_METHOD(Rod, "With Jacobi an iteration moves only scalars and the halo", "[krylov][traffic]") {
  check_traffic(KSPCG, 1);
  check_traffic(KSPGMRES, 1);
  check_traffic(KSPBCGS, 2);
}

TEST_CASE_METHOD(Rod, "A null space made on the host is not moved in each iteration", "[krylov][traffic]") {
  for (const VecType type : {VECGRAFT, VECSTANDARD}) {
    CAPTURE(type);
    if (!(types_may_mix && redirects_reach_petsc()) && std::string(type) == VECSTANDARD) continue;
    const OwnedVec mode = make_vec(Layout(pattern.rows, Split::even), type);
    fill(mode, [](PetscInt i) { return scalar(i % 2 == 0 ? 1 : -1); });
    OK(VecNormalize(mode, nullptr));
    Vec list = mode;
    Handle<MatNullSpace, MatNullSpaceDestroy> space;
    OK(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_FALSE, 1, &list, space.out()));
    OK(MatSetNullSpace(A, space));
    check_traffic(KSPGMRES, 1);
  }
}

TEST_CASE("A small CG iteration takes 2 launches and 2 waits", "[krylov][traffic][serial][device]") {
  constexpr PetscInt iterations = 20;
  const ScopedSetting fusion = scoped_fusion(true);
  const OwnedMat A = make_mat(stencil(12, 12, 12), positive_definite(), MATAIJGRAFT, Split::serial);
  const GraftCounters cost = cost_of_iterations(A, KSPCG, PCJACOBI, iterations);
  CHECK(cost.kernel_launches >= iterations);
  CHECK(cost.kernel_launches <= (backend() == "kokkos" ? 4 : 2) * iterations);
  CHECK(cost.host_waits >= iterations);
  CHECK(cost.host_waits <= 2 * iterations);
}

TEST_CASE("A small product absorbs a whole MDot, so a GMRES iteration takes 3 launches",
          "[krylov][traffic][serial][device][own-products]") {
  constexpr PetscInt iterations = 12;
  const ScopedSetting fusion = scoped_fusion(true);
  const OwnedMat A = make_mat(stencil(12, 12, 12), positive_definite(), MATAIJGRAFT, Split::serial);
  const GraftCounters cost = cost_of_iterations(A, KSPGMRES, PCJACOBI, iterations);
  CHECK(cost.kernel_launches >= iterations);
  CHECK(cost.kernel_launches <= 3 * iterations + 1);
}

TEST_CASE("Fusion saves launches for every method", "[krylov][traffic][serial][device]") {
  const OwnedMat A = make_mat(stencil(10, 10, 10), positive_definite(), MATAIJGRAFT, Split::serial);
  for (const KSPType method : methods) {
    CAPTURE(method);
    const auto cost_with = [&](bool fused) {
      const ScopedSetting fusion = scoped_fusion(fused);
      return cost_of_iterations(A, method, PCJACOBI, 10);
    };
    const GraftCounters fused = cost_with(true);
    const GraftCounters unfused = cost_with(false);
    CHECK(fused.kernel_launches < unfused.kernel_launches);
    CHECK(fused.host_waits <= unfused.host_waits);
  }
}

TEST_CASE("A solve repeats bit for bit", "[krylov]") {
  Random random(4);
  const MatPair A = make_mats(stencil(9, 8, 7), positive_definite());
  const VecPair b = left_vecs(A, random);
  for (const KSPType method : {KSPCG, KSPBCGS}) {
    CAPTURE(method);
    const auto solve = [&] {
      const VecPair x = duplicate(b);
      OK(KSPSolve(make_ksp(A.graft, method, PCJACOBI), b.graft, x.graft));
      return local_values(x.graft);
    };
    const Scalars first = solve();
    CHECK(agree(solve(), first, exactly));
  }
}

}  // namespace
}  // namespace test
