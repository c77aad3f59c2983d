// LU and Cholesky of the solver type graft, and its ordering.
#include "direct_fixtures.hpp"

namespace test {
namespace {

// What DirectSolve::solve() should find.
Scalars exact_solution(const DirectSolve& solver) {
  const Random random(1);
  OwnedVec exact;
  OK(VecDuplicate(solver.x, exact.out()));
  fill(exact, [&](PetscInt i) { return random.keyed(0, i).value(); });
  return local_values(exact);
}

void check_exact(const DirectSolve& solver) {
  for (const bool transposed : {false, true})
    CHECK(relative_difference(solver.solve(transposed), exact_solution(solver)) <= direct_tolerance);
}

TEST_CASE("The solver type graft factors each type of matrix, on any ranks", "[direct][sharing]") {
  const Pattern pattern = blocked(stencil(5, 4, 4), 2, true);
  const Values any = random_values(1);
  const Values general = [&](PetscInt i, PetscInt j) { return i == j ? scalar(i % 3 == 0 ? -20 : 20) : any(i, j); };
  with_each_placement([&] {
    for (const std::string type : {MATAIJ, MATAIJGRAFT, MATBAIJ, MATSBAIJ}) {
      for (const MatFactorType factor : {MAT_FACTOR_LU, MAT_FACTOR_CHOLESKY}) {
        CAPTURE(type, factor);
        const bool is_symmetric = factor == MAT_FACTOR_CHOLESKY || type == MATSBAIJ;
        const OwnedMat A = make_mat(pattern, is_symmetric ? symmetric(general) : general, type.c_str(),
                                    factor == MAT_FACTOR_LU ? Split::gap : Split::uneven);
        const DirectSolve solver(A, factor, MATSOLVERGRAFT);
        check_exact(solver);
        OK(MatShift(A, 3));
        check_exact(solver);
        CHECK(solver.is_served());
      }
    }
  });
}

TEST_CASE("It factors a nest with an empty block", "[direct]") {
  const OwnedMat A = solid_diffusion(1);
  PetscInt rows = 0;
  OK(MatGetSize(A, &rows, nullptr));
  Pattern ties(rows / 3, rows);
  for (PetscInt i = 0; i < 3 * ties.rows; ++i) ties.add(i / 3, i);
  const OwnedMat B = make_mat(
      ties, [](PetscInt, PetscInt j) { return scalar(1 + j % 2); }, MATAIJ);
  OwnedMat transpose;
  OwnedMat nest;
  OK(MatTranspose(B, MAT_INITIAL_MATRIX, transpose.out()));
  const std::array<Mat, 4> blocks{A, transpose, B, nullptr};
  OK(MatCreateNest(PETSC_COMM_WORLD, 2, nullptr, 2, nullptr, blocks.data(), nest.out()));
  for (const MatFactorType factor : {MAT_FACTOR_LU, MAT_FACTOR_CHOLESKY}) {
    const DirectSolve solver(nest, factor, MATSOLVERGRAFT);
    check_exact(solver);
    CHECK(solver.is_served());
    if (factor == MAT_FACTOR_LU) continue;
    std::array<PetscInt, 3> inertia{};
    OK(MatGetInertia(solver.factor(), inertia.data(), &inertia[1], &inertia[2]));
    CHECK(inertia == std::array<PetscInt, 3>{ties.rows, 0, rows});
  }
}

TEST_CASE("It solves for many columns at once, also in place", "[direct][sharing]") {
  const Pattern pattern = stencil(6, 5, 4);
  const OwnedMat A = make_mat(pattern, diffusion_values(1), MATAIJ);
  with_each_placement([&] {
    const DirectSolve solver(A, MAT_FACTOR_LU, MATSOLVERGRAFT);
    OK(KSPSetUp(solver.ksp));
    for (const bool transposed : {false, true}) {
      OwnedMat X;
      OwnedMat B;
      OwnedMat found;
      OK(MatCreateDense(PETSC_COMM_WORLD, Layout(pattern.rows).local(), PETSC_DECIDE, pattern.rows, 11, nullptr,
                        X.out()));
      OK(MatSetRandom(X, nullptr));
      OK((transposed ? MatTransposeMatMult : MatMatMult)(A, X, MAT_INITIAL_MATRIX, PETSC_DEFAULT, B.out()));
      OK(MatDuplicate(B, MAT_COPY_VALUES, found.out()));
      OK(transposed ? MatMatSolveTranspose(solver.factor(), B, found) : MatMatSolve(solver.factor(), found, found));
      PetscReal error = 0;
      OK(MatAXPY(found, -1, X, SAME_NONZERO_PATTERN));
      OK(MatNorm(found, NORM_INFINITY, &error));
      CHECK(error <= 11 * direct_tolerance);
    }
    CHECK(solver.is_served());
  });
}

// Gives the greatest error of a solve for that many columns of that type. `around` gets the solve as a function.
template <class Around>
PetscReal error_of_columns(const DirectSolve& solver, Mat A, PetscInt count, MatType type, Around around) {
  OwnedMat X;
  OwnedMat B;
  OwnedMat found;
  OK(MatCreateDense(PETSC_COMM_WORLD, static_cast<PetscInt>(local_values(solver.x).size()), PETSC_DECIDE,
                    PETSC_DETERMINE, count, nullptr, X.out()));
  OK(MatSetRandom(X, nullptr));
  OK(MatMatMult(A, X, MAT_INITIAL_MATRIX, PETSC_DEFAULT, B.out()));
  OK(MatProductClear(B));
  OK(MatConvert(B, type, MAT_INPLACE_MATRIX, B.out()));
  OK(MatDuplicate(B, MAT_DO_NOT_COPY_VALUES, found.out()));
  around([&] { OK(KSPMatSolve(solver.ksp, B, found)); });
  PetscReal error = 0;
  OK(MatConvert(found, MATDENSE, MAT_INPLACE_MATRIX, found.out()));
  OK(MatAXPY(found, -1, X, SAME_NONZERO_PATTERN));
  OK(MatNorm(found, NORM_INFINITY, &error));
  return error / static_cast<PetscReal>(count);
}

TEST_CASE("Columns of Graft's dense type stay on the device", "[direct][serial][device]") {
  const OwnedMat A = solid_diffusion(1);
  const DirectSolve solver(A, MAT_FACTOR_LU, MATSOLVERGRAFT);
  CHECK(error_of_columns(solver, A, 70, MATDENSEGRAFT, [&](const auto& solve) {
          solve();
          const GraftCounters cost = cost_of(solve);
          CHECK(cost.bytes_to_device == 0);
          CHECK(cost.bytes_to_host < 2000);
        }) <= direct_tolerance);
}

TEST_CASE("With little room on the device, fewer columns go at once", "[direct][sharing][device]") {
  const OwnedMat A = solid_diffusion(1);
  with_each_placement([&] {
    const DirectSolve solver(A, MAT_FACTOR_LU, MATSOLVERGRAFT);
    check_exact(solver);
    PetscInt rows = 0;
    OK(MatGetSize(A, &rows, nullptr));
    CHECK(error_of_columns(solver, A, 60, MATDENSE, [&](const auto& solve) {
            const PetscInt64 at_once = cost_of(solve).kernel_launches;
            const ScopedSetting little = scoped_memory_limit(counters().device_bytes + 100 * rows * scalar_bytes);
            CHECK(summed(cost_of(solve).kernel_launches) > 2 * summed(at_once));
          }) <= direct_tolerance);
    CHECK(solver.is_served());
  });
}

TEST_CASE("A new solver on a known pattern uploads only values, and named vectors stay on the device",
          "[direct][serial][device]") {
  const OwnedMat A = solid_diffusion(1, MATAIJGRAFT);
  DirectSolve(A, MAT_FACTOR_LU, MATSOLVERGRAFT).solve();
  set_solid_diffusion(A, 2);
  const DirectSolve solver(A, MAT_FACTOR_LU, MATSOLVERGRAFT);
  MatInfo info;
  OK(MatGetInfo(A, MAT_LOCAL, &info));
  CHECK(cost_of([&] { OK(KSPSetUp(solver.ksp)); }).bytes_to_device ==
        static_cast<PetscInt64>(info.nz_used) * scalar_bytes);
  OK(VecSet(solver.b, 1));
  const GraftCounters cost = cost_of([&] { OK(KSPSolve(solver.ksp, solver.b, solver.x)); });
  CHECK(cost.bytes_to_device == 0);
  CHECK(cost.bytes_to_host < 100);
}

TEST_CASE("A singular matrix has an inertia, and fails as PETSc's factors do", "[direct]") {
  const OwnedMat A = solid_diffusion(1);
  const PetscInt row = 17;
  OK(MatZeroRowsColumns(A, 1, &row, 0, nullptr, nullptr));
  const DirectSolve solver(A, MAT_FACTOR_CHOLESKY, MATSOLVERGRAFT);
  solver.solve();
  CHECK(solver.reason() == KSP_DIVERGED_PC_FAILED);
  PetscInt zero = 0;
  OK(MatGetInertia(solver.factor(), nullptr, &zero, nullptr));
  CHECK(zero == 1);
  set_solid_diffusion(A, 1);
  check_exact(solver);
  CHECK(solver.is_served());
}

TEST_CASE("Without room on the device, another solver takes over, or the error says so", "[direct][device]") {
  const OwnedMat A = solid_diffusion(1);
  const DirectSolve solver(A, MAT_FACTOR_LU, MATSOLVERGRAFT);
  const ScopedSetting little = scoped_memory_limit(1000);
  if (packages_for(A, MAT_FACTOR_LU).empty()) {
    CHECK(fails_with(KSPSetUp(solver.ksp), "out of device memory"));
  } else {
    check_exact(solver);
    CHECK(!solver.is_served());
  }
}

TEST_CASE("The ordering graftnd serves PETSc's factors as well as its own nested dissection does", "[direct][serial]") {
  for (const auto& [pattern, type] :
       {std::pair(stencil(14, 13, 12), MATAIJ), std::pair(blocked(stencil(40, 30, 1), 2, true), MATAIJ),
        std::pair(blocked(stencil(12, 11, 9), 2, true), MATBAIJ)}) {
    const OwnedMat A = make_mat(
        pattern, [](PetscInt i, PetscInt j) { return scalar(i == j ? 20 : -1); }, type);
    const auto fill_with = [&](const char* ordering) {
      const ScopedOption chosen("-pc_factor_mat_ordering_type", ordering);
      const DirectSolve solver(A, MAT_FACTOR_LU, MATSOLVERPETSC);
      check_exact(solver);
      MatInfo info;
      OK(MatGetInfo(solver.factor(), MAT_LOCAL, &info));
      return info.nz_used;
    };
    CAPTURE(type, pattern.rows);
    CHECK(fill_with(MATORDERINGGRAFTND) < 1.05 * fill_with(MATORDERINGND));
  }
}

}  // namespace
}  // namespace test
