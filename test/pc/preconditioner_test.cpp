// PETSc's preconditioners on Graft's matrices: results, iteration counts and traffic.
#include <list>

#include "ksp_fixtures.hpp"

namespace test {
namespace {

constexpr PetscInt loosely = 1024;

struct Setup {
  KSPType method;
  PCType preconditioner;
  std::string options{};  // names and values in turn

  [[nodiscard]] std::list<ScopedOption> apply() const {
    std::list<ScopedOption> scope;
    std::istringstream words(options);
    for (std::string name, value; words >> name >> value;) scope.emplace_back(name, value);
    return scope;
  }
};

std::vector<Setup> device_setups() {
  const std::string blocks = "-pc_bjacobi_local_blocks 3 ";
  const std::string split_icc = "-ksp_pc_side symmetric -sub_pc_type icc";
  std::vector<Setup> setups = {{KSPGMRES, PCBJACOBI},
                               {KSPCG, PCBJACOBI, "-sub_pc_type icc"},
                               {KSPBICG, PCBJACOBI},
                               {KSPGMRES, PCBJACOBI, blocks},
                               {KSPBICG, PCBJACOBI, blocks},
                               {KSPGMRES, PCBJACOBI, split_icc},
                               {KSPGMRES, PCBJACOBI, blocks + split_icc},
                               {KSPGMRES, PCBJACOBI, "-sub_pc_factor_levels 1 -sub_pc_factor_mat_ordering_type rcm"},
                               {KSPGMRES, PCBJACOBI, "-sub_pc_factor_shift_type nonzero"},
                               {KSPGMRES, PCASM},
                               {KSPCG, PCSOR},
                               {KSPGMRES, PCSOR, "-pc_sor_local_forward 1 -pc_sor_omega 1.2"},
                               {KSPCG, PCSOR, "-pc_sor_its 2"},
                               {KSPCG, PCJACOBI, "-pc_jacobi_type rowmax"},
                               {KSPGMRES, PCJACOBI, "-pc_jacobi_type rowsum -pc_jacobi_abs 1"},
                               {KSPGMRES, PCJACOBI, "-ksp_pc_side symmetric"},
                               {KSPBICG, PCPBJACOBI}};
  if (ranks() == 1) setups.insert(setups.end(), {{KSPGMRES, PCILU}, {KSPCG, PCICC}});
  return setups;
}

Values positive_definite() {
  return [values = symmetric(diffusion_values(1))](PetscInt i, PetscInt j) {
    return values(i, j) * scalar(i == j ? 1.05 : 1);
  };
}

TEST_CASE("Preconditioned solves take stock's iterations", "[pc]") {
  const MatPair A = make_mats(stencil(8, 7, 6), positive_definite());
  std::vector<Setup> setups = device_setups();
  setups.insert(setups.end(), {{KSPBICG, PCASM, "-pc_asm_local_blocks 2 -pc_asm_overlap 2 -pc_asm_type basic"},
                               {KSPGMRES, PCBJACOBI, "-pc_bjacobi_blocks 2"},
                               {KSPGMRES, PCBJACOBI, "-sub_pc_factor_mat_solver_type petsc"},
                               {KSPGMRES, PCBJACOBI, "-sub_pc_factor_drop_tolerance 0.1,0.1,5"},
                               {KSPGMRES, PCASM, "-sub_pc_factor_in_place 1"}});
  for (const Setup& setup : setups) {
    CAPTURE(setup.options);
    // Debian's PETSc with 64-bit indices fails to partition a rank's part, with stock matrices too.
    if (sizeof(PetscInt) == 8 && ranks() > 1 && contains(setup.options, "-pc_asm_local_blocks")) continue;
    const auto scope = setup.apply();
    check_solve(A, setup.method, setup.preconditioner);
  }
}

TEST_CASE("A preconditioned iteration moves only scalars and the halo", "[pc][traffic]") {
  constexpr PetscInt side = 4;
  constexpr PetscInt iterations = 3;
  const OwnedMat A =
      make_mat(stencil(side, side, 60 * ranks()), symmetric(diffusion_values(1)), MATAIJGRAFT, Split::even);
  // Three exchanges with two neighbours, and a long MDot.
  constexpr PetscInt64 allowed = iterations * (3 * 2 * side * side + 20) * scalar_bytes;
  for (const Setup& setup : device_setups()) {
    CAPTURE(setup.method, setup.preconditioner, setup.options);
    const auto scope = setup.apply();
    const GraftCounters cost = cost_of_iterations(A, setup.method, setup.preconditioner, iterations);
    CHECK(cost.bytes_to_device <= allowed);
    CHECK(cost.bytes_to_host <= allowed);
    CHECK(cost.host_fallbacks == 0);
    CHECK(cost.device_bytes == 0);
  }
}

Pair<OwnedKSP> make_ksps(const MatPair& A, PCType type) {
  return {make_ksp(A.stock, KSPGMRES, type), make_ksp(A.graft, KSPGMRES, type)};
}

void check_application(const Pair<OwnedKSP>& ksp, const MatPair& A, bool transposed_too = true) {
  Random random(2);
  const VecPair b = left_vecs(A, random);
  const VecPair x = duplicate(b);
  Pair<PC> pc;
  BOTH(KSPGetPC, ksp, &pc);
  BOTH(KSPSetUp, ksp);
  BOTH(KSPSetUpOnBlocks, ksp);
  for (const auto apply : {PCApply, PCApplyTranspose}) {
    if (apply == PCApplyTranspose && !transposed_too) break;
    move_to_device(b);
    CHECK(cost_of([&] { BOTH(apply, pc, b, x); }).host_fallbacks == 0);
    CHECK(all_finite(local_values(x.stock)));
    CHECK(agree(x, loosely));
  }
}

Values heavy_diagonal(std::uint64_t seed) {
  return [values = random_values(seed)](PetscInt i, PetscInt j) { return values(i, j) + scalar(i == j ? 12 : 0); };
}

TEST_CASE("Block preconditioners follow new values and patterns, with a rank that has no rows", "[pc]") {
  for (const PetscInt size : {2, 8}) {
    const Pattern pattern = blocked(stencil(4, 3, 2), size, true);
    for (const Setup& setup :
         {Setup{KSPGMRES, PCPBJACOBI}, Setup{KSPGMRES, PCBJACOBI},
          Setup{KSPGMRES, PCBJACOBI, "-pc_bjacobi_local_blocks 2 -sub_pc_factor_mat_ordering_type nd"}}) {
      CAPTURE(size, setup.preconditioner, setup.options);
      const auto scope = setup.apply();
      const MatPair A = make_mats(pattern, heavy_diagonal(1), setup.options.empty() ? Split::gap : Split::even);
      const Pair<OwnedKSP> ksp = make_ksps(A, setup.preconditioner);
      check_application(ksp, A);
      set_values(A, pattern, heavy_diagonal(2));
      check_application(ksp, A);
      BOTH(MatSetOption, A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE);
      set_entry(A, 0, 2 * size, 3);
      assemble(A);
      check_application(ksp, A);
    }
  }
}

TEST_CASE("Point-block Jacobi takes blocks of several sizes", "[pc]") {
  const MatPair A = make_mats(stencil(12, 3, 2), heavy_diagonal(3), Split::even);
  Indices sizes;
  for (PetscInt left = Layout(72, Split::even).local(); left > 0; left -= sizes.back()) {
    sizes.push_back(std::min(left, static_cast<PetscInt>(sizes.size()) % 4 + 1));
  }
  BOTH(MatSetVariableBlockSizes, A, static_cast<PetscInt>(sizes.size()), sizes.data());
  check_solve(A, KSPGMRES, PCVPBJACOBI);
  check_application(make_ksps(A, PCVPBJACOBI), A, false);  // older versions of PETSc have no transpose
}

TEST_CASE("A zero pivot fails the solve, unless a shift is asked for", "[pc]") {
  const MatPair A = make_mats(stencil(6, 5, 4), positive_definite());
  set_entry(A, 0, 0, 0);
  assemble(A);
  Random random(1);
  const VecPair b = left_vecs(A, random);
  const Pair<OwnedKSP> ksp = make_ksps(A, PCBJACOBI);
  Pair<KSPConvergedReason> reason;
  BOTH(KSPSolve, ksp, b, duplicate(b));
  BOTH(KSPGetConvergedReason, ksp, &reason);
  CHECK(reason.graft == KSP_DIVERGED_PC_FAILED);
  CHECK(reason.graft == reason.stock);

  for (const std::string options :
       {"-sub_pc_factor_shift_type nonzero -sub_pc_factor_shift_amount 0.5",
        "-sub_pc_factor_shift_type inblocks -sub_pc_factor_shift_amount 0.5", "-sub_pc_type icc"}) {
    CAPTURE(options);
    const auto scope = Setup{KSPGMRES, PCBJACOBI, options}.apply();
    check_application(make_ksps(A, PCBJACOBI), A);
  }
}

void check_sweeps(const MatPair& A, int type, PetscReal omega, PetscReal shift, PetscInt its, PetscInt local_its) {
  CAPTURE(type, omega, shift, its, local_its);
  Random random(5);
  const VecPair b = left_vecs(A, random);
  const VecPair x = right_vecs(A, random);
  move_to_device(b);
  const GraftCounters cost =
      cost_of([&] { BOTH(MatSOR, A, b, omega, static_cast<MatSORType>(type), shift, its, local_its, x); });
  if (type != SOR_APPLY_UPPER) CHECK(cost.host_fallbacks == 0);
  CHECK(all_finite(local_values(x.stock)));
  CHECK(agree(x, loosely));
}

TEST_CASE("Every kind of SOR sweep gives PETSc's result, by rows and by inodes", "[pc][sor]") {
  std::vector<int> types = {SOR_LOCAL_FORWARD_SWEEP, SOR_LOCAL_BACKWARD_SWEEP, SOR_LOCAL_SYMMETRIC_SWEEP};
  if (ranks() == 1) types.insert(types.end(), {SOR_FORWARD_SWEEP, SOR_BACKWARD_SWEEP, SOR_SYMMETRIC_SWEEP});
  Random random(6);
  Pattern lopsided = scattered(90, 90, 8, random);
  for (PetscInt i = 0; i < lopsided.rows; ++i) lopsided.add(i, i);
  for (const bool inodes : {false, true}) {
    CAPTURE(inodes);
    const Pattern pattern = inodes ? blocked(stencil(4, 3, 3), 3, false) : lopsided;
    const MatPair A = make_mats(pattern, heavy_diagonal(4), inodes ? Split::even : Split::gap);
    for (const int type : types) {
      for (const int guess : {0, static_cast<int>(SOR_ZERO_INITIAL_GUESS)}) {
        check_sweeps(A, type | guess, 1, 0, 1, 1);
        check_sweeps(A, type | guess, 1, 0, 2, 2);
        check_sweeps(A, type | guess, 1.3, 0.5, 2, 2);
      }
    }
    check_sweeps(A, SOR_APPLY_UPPER, 1.1, 0, 1, 1);
    // In parallel, some versions of PETSc have Eisenstat's trick for inodes only.
    if (ranks() > 1 && !inodes) continue;
    check_sweeps(A, SOR_EISENSTAT | SOR_ZERO_INITIAL_GUESS, 1, 0, 1, 1);
    if (ranks() == 1) check_sweeps(A, SOR_EISENSTAT | SOR_ZERO_INITIAL_GUESS, 1.3, 0, 1, 1);
    check_solve(A, KSPGMRES, PCEISENSTAT);
  }
}

TEST_CASE("SOR sees every change of the matrix", "[pc][sor]") {
  const Pattern pattern = stencil(5, 4, 3);
  const MatPair A = make_mats(pattern, heavy_diagonal(1));
  const auto check = [&] { check_sweeps(A, SOR_LOCAL_SYMMETRIC_SWEEP, 1, 0, 1, 1); };
  BOTH(MatSetOption, A, MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE);
  BOTH(MatStoreValues, A);
  check();
  BOTH(MatScale, A, 2);
  check();
  BOTH(MatAXPY, A, 1, make_mats(pattern, heavy_diagonal(2)), SAME_NONZERO_PATTERN);
  BOTH(MatRetrieveValues, A);
  // PETSc's own SOR keeps the old diagonal after MatRetrieveValues.
  OK(MatScale(A.stock, 1 / scalar(2)));
  OK(MatScale(A.stock, 2));
  assemble(A.stock);
  check();
  BOTH(MatSetOption, A, MAT_NEW_NONZERO_LOCATIONS, PETSC_TRUE);
  set_entry(A, 0, 2, 3);
  assemble(A);
  check();
}

TEST_CASE("SOR reports a zero on the diagonal as PETSc does", "[pc][sor][serial]") {
  const MatPair A = make_mats(stencil(5, 4, 3), heavy_diagonal(1), Split::serial);
  set_entry(A, 7, 7, 0);
  assemble(A);
  Random random(1);
  const VecPair b = left_vecs(A, random);
  CHECK(fails_with(MatSOR(A.graft, b.graft, 1, SOR_FORWARD_SWEEP, 0, 1, 1, duplicate(b).graft), "Zero diagonal"));
}

}  // namespace
}  // namespace test
