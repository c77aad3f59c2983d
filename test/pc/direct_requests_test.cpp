// graftlu in the place of the package that a program has asked for.
#include "direct_fixtures.hpp"

namespace test {
namespace {

constexpr std::array kFactors{MAT_FACTOR_LU, MAT_FACTOR_CHOLESKY};

OwnedMat plain_solid() { return solid_diffusion(1); }

// Runs the body with the first package that this PETSc has for such a matrix.
void with_a_package(MatFactorType type, const std::function<void(const std::string&)>& body) {
  const std::vector<std::string> packages = packages_for(plain_solid(), type);
  if (!packages.empty()) body(packages[0]);
}

TEST_CASE("Each package's LU and Cholesky are served", "[direct][sharing][device]") {
  const auto twice = [](const DirectSolve& solver, Mat A) {
    Scalars seen = solver.solve();
    set_solid_diffusion(A, 2);
    append(seen, solver.solve());
    return seen;
  };
  with_each_placement([&] {
    for (const std::string matrix : {MATAIJ, MATBAIJ, MATSBAIJ}) {
      const auto make = [&] { return solid_diffusion(1, matrix.c_str()); };
      for (const MatFactorType type : kFactors) {
        for (const std::string& package : thinned(packages_for(make(), type))) {
          CAPTURE(matrix);
          // These are registered, and then refuse.
          const bool is_refused = package == MATSOLVERSUPERLU_DIST ||
                                  (package == MATSOLVERCHOLMOD && complex_scalars) ||
                                  (package == MATSOLVERMUMPS && matrix == MATBAIJ);
          if (is_refused && type == MAT_FACTOR_CHOLESKY) continue;
          CHECK(check_request(make, type, package, twice) ==
                (!complex_scalars || type == MAT_FACTOR_LU || package == MATSOLVERMUMPS));
        }
      }
    }
  });
}

// It has a random pattern and symmetry, rows in random units, and at times constraints or an empty row.
struct RandomSystem {
  explicit RandomSystem(std::uint64_t seed) : random(seed) {
    for (PetscInt i = 0; i < size; ++i) {
      pattern.add(i, i);
      for (PetscInt k = is_constraint(i) ? 0 : random.below(4); k > 0; --k) {
        const PetscInt j = random.below(size);
        if (is_constraint(j)) continue;
        pattern.add(i, j);
        if (is_symmetric || random.below(2) == 0) pattern.add(j, i);
      }
      if (!is_constraint(i)) continue;
      pattern.add(i, i - 1);
      pattern.add(i - 1, i);
    }
  }

  [[nodiscard]] bool is_constraint(PetscInt i) const { return has_constraints && i % 5 == 4; }
  [[nodiscard]] OwnedMat make() const {
    const auto unit = [&](PetscInt i) { return std::pow(10.0, scaling * random.keyed(i, -1).real()); };
    const Values any = is_symmetric ? symmetric(random_values(size)) : random_values(size);
    const auto entry = [&](PetscInt i, PetscInt j) {
      if (is_singular && (i == 0 || j == 0)) return scalar(0);
      if (is_constraint(i) || is_constraint(j)) return scalar(i == j ? 0 : 10 * unit(i) * (is_symmetric ? unit(j) : 1));
      return (i == j ? scalar(i % 7 == 0 ? -20 : 20) : any(i, j)) * scalar(unit(i) * (is_symmetric ? unit(j) : 1));
    };
    return make_mat(pattern, entry, MATAIJ, split);
  }

  Random random;
  PetscInt size = 10 + random.below(300);
  bool is_symmetric = random.below(2) == 0;
  bool has_constraints = random.below(2) == 0;
  bool is_singular = random.below(6) == 0;
  double scaling = static_cast<double>(random.below(2)) * (is_symmetric ? 0.5 : 2);
  Split split = random.pick<Split>({Split::even, Split::uneven, Split::gap});
  Pattern pattern{size, size};
};

TEST_CASE("Random systems get the package's solution, or its reason", "[direct][sharing][device]") {
  std::uint64_t seed = 0;
  with_each_placement([&] {
    for (int k = 0; k < (ranks() == 1 ? 40 : 8); ++k) {
      const RandomSystem system(++seed);
      CAPTURE(seed, system.size, system.is_symmetric, system.has_constraints, system.is_singular);
      const MatFactorType type = system.is_symmetric && seed % 2 == 0 ? MAT_FACTOR_CHOLESKY : MAT_FACTOR_LU;
      with_a_package(type, [&](const std::string& package) {
        const bool is_served = check_request([&] { return system.make(); }, type, package, solve_once);
        if (package == MATSOLVERMUMPS) CHECK(is_served == !system.is_singular);
      });
    }
  });
}

TEST_CASE("A frozen factor keeps its values, whatever befalls the device", "[direct][sharing][faults]") {
  with_a_package(MAT_FACTOR_LU, [](const std::string& package) {
    const auto job = [&] {
      const OwnedMat A = plain_solid();
      const DirectSolve solver(A, MAT_FACTOR_LU, package);
      Scalars seen = solver.solve();
      OK(KSPSetReusePreconditioner(solver.ksp, PETSC_TRUE));
      set_solid_diffusion(A, 2);
      for (const bool transposed : {false, true, false}) append(seen, solver.solve(transposed));
      OK(KSPSetReusePreconditioner(solver.ksp, PETSC_FALSE));
      append(seen, solver.solve());
      return seen;
    };
    const Scalars expected = job();
    const ScopedSetting serves("-graft_direct", "1", "0");
    with_each_placement(
        [&] { with_each_mishap([&] { CHECK(relative_difference(job(), expected) <= direct_tolerance); }); });
  });
}

TEST_CASE("Under a Krylov method, the factor is that of the other matrix", "[direct][sharing][device]") {
  with_a_package(MAT_FACTOR_LU, [](const std::string& package) {
    const auto given = scoped_options("-ksp_type gmres -ksp_max_it 3 -ksp_rtol 1e-30");
    const OwnedMat A = solid_diffusion(1);
    const OwnedMat P = solid_diffusion(2);
    const Scalars expected = DirectSolve(A, MAT_FACTOR_LU, package, P).solve();
    const ServingDirect serving;
    with_each_placement([&] {
      const DirectSolve solver(A, MAT_FACTOR_LU, package, P);
      CHECK(relative_difference(solver.solve(), expected) <= direct_tolerance);
      CHECK(solver.is_served());
    });
  });
}

TEST_CASE("A bare factor outlives its matrix", "[direct][device]") {
  with_a_package(MAT_FACTOR_LU, [](const std::string& package) {
    const auto job = [&] {
      OwnedMat A = plain_solid();
      OwnedMat F;
      OwnedIS rows;
      OwnedIS columns;
      OwnedVec x;
      OwnedVec b;
      MatFactorInfo info;
      OK(MatFactorInfoInitialize(&info));
      info.fill = 5;
      OK(MatCreateVecs(A, x.out(), b.out()));
      OK(MatGetFactor(A, package.c_str(), MAT_FACTOR_LU, F.out()));
      if (ranks() == 1) OK(MatGetOrdering(A, MATORDERINGRCM, rows.out(), columns.out()));
      OK(MatLUFactorSymbolic(F, A, rows, columns, &info));
      OK(MatLUFactorNumeric(F, A, &info));
      if (option("-graft_direct") == "1") A.reset();
      MatSolverType name = nullptr;
      OK(MatFactorGetSolverType(F, &name));
      CHECK(name == package);
      OK(VecSet(b, 1));
      OK(VecSet(x, 2));
      OK(MatSolveAdd(F, b, x, x));
      return local_values(x);
    };
    const Scalars expected = job();
    const ServingDirect serving;
    CHECK(relative_difference(job(), expected) <= direct_tolerance);
  });
}

TEST_CASE("The package that takes over finds a matrix of the same type", "[direct][serial][device][real]") {
  const auto several = [](const DirectSolve& solver, Mat /*A*/) {
    solver.solve();
    std::array<_n_Vecs, 2> both{{{1, solver.b}, {1, solver.x}}};
    OK(MatSolves(solver.factor(), both.data(), &both[1]));
    return local_values(solver.x);
  };
  CHECK(!check_request([] { return solid_diffusion(1, MATSBAIJ); }, MAT_FACTOR_CHOLESKY, MATSOLVERPETSC, several));
}

TEST_CASE("The report lists a bare factor's solves", "[direct][device]") {
  // The report keeps the largest kinds of solve, of which other tests have left many.
  const OwnedMat A = make_mat(stencil(50000, 1, 1), diffusion_values(1), MATAIJ);
  const DirectSolve solver(A, MAT_FACTOR_LU, MATSOLVERGRAFT);
  OK(KSPSetUp(solver.ksp));
  OK(MatSolve(solver.factor(), solver.b, solver.x));
  const char* report = nullptr;
  OK(GraftGetReport(&report));
  const std::string text = report;
  const std::size_t first = text.find(R"("MatSolve")");
  REQUIRE(first != std::string::npos);
  CHECK(contains(text.substr(first, text.find('}', first) - first), "graftlu"));
}

TEST_CASE("Where PETSc's own result depends on its pivots, it is PETSc's", "[direct][serial][device][real]") {
  const auto changed = [](const std::function<PetscErrorCode(Mat)>& change) {
    return [change] {
      OwnedMat A = plain_solid();
      OK(change(A));
      return A;
    };
  };
  const auto indefinite = changed([](Mat A) { return MatShift(A, -1); });
  const auto tiny = changed([](Mat A) { return MatScale(A, PETSC_MACHINE_EPSILON); });
  const auto lopsided = changed([](Mat A) {
    OK(MatSetValue(A, 1, 0, 0.5, INSERT_VALUES));
    assemble(A);
    return PetscErrorCode{};
  });
  const auto zero_pivot = changed([](Mat A) {
    for (PetscInt row = 0; row < 210; row += 2) OK(MatSetValue(A, row, row, 0, INSERT_VALUES));
    assemble(A);
    return PetscErrorCode{};
  });
  CHECK(!check_request(lopsided, MAT_FACTOR_CHOLESKY, MATSOLVERPETSC, solve_once));
  for (const MatFactorType type : kFactors) {
    CHECK(!check_request(tiny, type, MATSOLVERPETSC, solve_once));
    CHECK(!check_request(zero_pivot, type, MATSOLVERPETSC, solve_once));
    CHECK(!check_request(floating_solid, type, MATSOLVERPETSC, solve_once));
    for (const char* shift : {"positive_definite", "nonzero"}) {
      const ScopedOption shifts("-pc_factor_shift_type", shift);
      CHECK(check_request(plain_solid, type, MATSOLVERPETSC, solve_once));
      CHECK(!check_request(indefinite, type, MATSOLVERPETSC, solve_once));
      CHECK(!check_request(zero_pivot, type, MATSOLVERPETSC, solve_once));
    }
  }
  {
    const auto given =
        scoped_options("-pc_factor_shift_type nonzero -pc_factor_zeropivot 2 -pc_factor_shift_amount 1e6");
    CHECK(!check_request(changed([](Mat A) { return MatScale(A, 1e6); }), MAT_FACTOR_LU, MATSOLVERPETSC, solve_once));
  }
  const auto pivots = [](const DirectSolve& solver, Mat /*A*/) {
    solver.solve();
    OK(MatGetDiagonal(solver.factor(), solver.x));
    return local_values(solver.x);
  };
  CHECK(!check_request(plain_solid, MAT_FACTOR_LU, MATSOLVERPETSC, pivots));
}

TEST_CASE("A factorisation in place is PETSc's", "[direct][serial][device]") {
  const ScopedOption in_place("-pc_factor_in_place", "1");
  const auto solve = [](const DirectSolve& solver, Mat /*A*/) {
    OK(VecSet(solver.b, 1));
    OK(KSPSolve(solver.ksp, solver.b, solver.x));
    return local_values(solver.x);
  };
  CHECK(!check_request(plain_solid, MAT_FACTOR_LU, MATSOLVERPETSC, solve));
  CHECK(!check_request([] { return solid_diffusion(1, MATBAIJ); }, MAT_FACTOR_LU, MATSOLVERPETSC, solve));
}

TEST_CASE("A band is left to the package, and a solid is not", "[direct][device]") {
  with_a_package(MAT_FACTOR_LU, [](const std::string& package) {
    const ScopedSetting adopts("-graft_adopt", "1", "0");
    const ScopedSetting serves("-graft_direct", "1", "0");
    const ScopedSetting weighs("-graft_if_faster", "1", backend() == "cuda" ? "1" : "0");
    const auto launches_for = [&](const Pattern& pattern) {
      const OwnedMat A = make_mat(pattern, diffusion_values(1), MATAIJ);
      const DirectSolve solver(A, MAT_FACTOR_LU, package);
      return anywhere(cost_of([&] { OK(KSPSetUp(solver.ksp)); }).kernel_launches > 0);
    };
    CHECK(!launches_for(stencil(3, 1, 10000)));
    CHECK(launches_for(stencil(24, 24, 24)));
  });
}

#ifdef PETSC_HAVE_MUMPS
TEST_CASE("MUMPS's controls that change no result are accepted, and its getters answer on one rank",
          "[direct][device][real]") {
  const auto given = scoped_options("-mat_mumps_icntl_14 150 -mat_mumps_icntl_13 1 -mat_mumps_cntl_1 0.1");
  const auto indefinite = [] {
    OwnedMat A = plain_solid();
    OK(MatShift(A, -1));
    return A;
  };
  const auto ask = [](const DirectSolve& solver, Mat /*A*/) {
    OK(MatMumpsSetIcntl(solver.factor(), 7, 2));
    OK(MatMumpsSetIcntl(solver.factor(), 24, 1));
    solver.solve();
    std::array<PetscInt, 7> counts{};
    OK(MatGetInertia(solver.factor(), counts.data(), &counts[1], nullptr));
    CHECK(counts[0] > 0);
    if (rank() == ranks() - 1) {
      OK(MatMumpsGetInfog(solver.factor(), 12, &counts[2]));
      OK(MatMumpsGetInfog(solver.factor(), 1, &counts[3]));
      OK(MatMumpsGetInfog(solver.factor(), 28, &counts[4]));
      OK(MatMumpsGetIcntl(solver.factor(), 14, &counts[5]));
      OK(MatMumpsGetIcntl(solver.factor(), 24, &counts[6]));
    }
    return Scalars(counts.begin(), counts.end());
  };
  CHECK(check_request(indefinite, MAT_FACTOR_CHOLESKY, MATSOLVERMUMPS, ask));
}

TEST_CASE("With ICNTL(24), a singular system is solved and its null pivot is counted", "[direct][device][double]") {
  const auto given = scoped_options("-mat_mumps_icntl_24 1");
  const auto without_mean = [](const DirectSolve& solver, Mat /*A*/) {
    solver.solve();
    PetscScalar sum = 0;
    PetscInt rows = 0;
    OK(VecSum(solver.x, &sum));
    OK(VecGetSize(solver.x, &rows));
    OK(VecShift(solver.x, -sum / static_cast<PetscReal>(rows)));
    PetscInt nulls = 0;
    OK(MatMumpsGetInfog(solver.factor(), 28, &nulls));
    if (solver.is_served()) CHECK(nulls == 1);
    return local_values(solver.x);
  };
  for (const MatFactorType type : kFactors) CHECK(check_request(floating_solid, type, MATSOLVERMUMPS, without_mean));
}

TEST_CASE("What graftlu does not have comes from MUMPS itself, whenever it is asked for", "[direct][device][real]") {
  const auto determinant = [](const DirectSolve& solver) {
    PetscReal mantissa = 0;
    PetscInt exponent = 0;
    OK(MatMumpsGetRinfog(solver.factor(), 12, &mantissa));
    OK(MatMumpsGetInfog(solver.factor(), 34, &exponent));
    return Scalars{std::log2(std::abs(mantissa)) + static_cast<PetscReal>(exponent)};
  };
  const auto at_first = [&](const DirectSolve& solver, Mat /*A*/) {
    const ScopedOption asked("-mat_mumps_icntl_33", "1");
    solver.solve();
    return determinant(solver);
  };
  const auto later = [&](const DirectSolve& solver, Mat A) {
    solver.solve();
    OK(MatMumpsSetIcntl(solver.factor(), 33, 1));
    set_solid_diffusion(A, 2);
    solver.solve();
    return determinant(solver);
  };
  const auto null_space = [](const DirectSolve& solver, Mat /*A*/) {
    const auto given = scoped_options("-mat_mumps_icntl_24 1 -mat_mumps_cntl_3 1e-10 -mat_mumps_icntl_20 0");
    solver.solve();
    OK(MatMumpsSetIcntl(solver.factor(), 25, 1));
    OK(MatSolve(solver.factor(), solver.b, solver.x));
    OK(VecNormalize(solver.x, nullptr));
    OK(VecAbs(solver.x));
    return local_values(solver.x);
  };
  const auto schur = [](const DirectSolve& solver, Mat /*A*/) {
    OwnedMat S;
    PetscReal norm = 0;
    OK(MatFactorSetSchurIS(solver.factor(), make_is(PETSC_COMM_SELF, {3, 50, 51})));
    solver.solve();
    OK(MatFactorCreateSchurComplement(solver.factor(), S.out(), nullptr));
    OK(MatNorm(S, NORM_FROBENIUS, &norm));
    return Scalars{norm};
  };
  CHECK(!check_request(plain_solid, MAT_FACTOR_LU, MATSOLVERMUMPS, at_first));
  CHECK(!check_request(plain_solid, MAT_FACTOR_LU, MATSOLVERMUMPS, later));
  CHECK(!check_request(floating_solid, MAT_FACTOR_LU, MATSOLVERMUMPS, null_space));
  if (ranks() == 1) CHECK(!check_request(plain_solid, MAT_FACTOR_LU, MATSOLVERMUMPS, schur));
}
#endif

}  // namespace
}  // namespace test
