// SLEPc's solvers keep their bases on the device, and find what they find without Graft.
#include "fixtures.hpp"

namespace test {
namespace {

TEST_CASE("Eigensolvers keep their bases on the device", "[slepc][sharing][device][redirects]") {
  const OwnedMat A = spread_out();
  const OwnedMat B = make_mat(long_bar(), symmetric(diffusion_values(2)), MATAIJ);
  const OwnedMat unsymmetric = spread_out(false);
  OK(MatShift(B, 20));
  const std::string small = "-eps_ncv 8 ";
  const std::string lobpcg = "-eps_type lobpcg -eps_smallest_real 1 -eps_lobpcg_blocksize 3 ";
  with_each_placement([&] {
    for (const std::string& options : {small, small + "-bv_type mat -eps_type arnoldi", lobpcg,
                                       lobpcg + "-bv_orthog_block chol -st_ksp_type preonly -st_pc_type jacobi",
                                       small + "-bv_type contiguous -eps_type subspace"}) {
      CHECK(check_spectrum(options, eigenproblem(A)) < less_than_a_vector);
    }
    CHECK(check_spectrum(small + "-eps_non_hermitian 1", eigenproblem(unsymmetric)) < less_than_a_vector);
    CHECK(check_spectrum(lobpcg, eigenproblem(A, B)) < less_than_a_vector);
    check_spectrum(small + "-st_ksp_type cg -st_pc_type jacobi -st_ksp_rtol 1e-12", eigenproblem(A, B));
  });
}

TEST_CASE("Singular value solvers keep their bases on the device", "[slepc][sharing][device][redirects]") {
  const OwnedMat A = spread_out(false);
  with_each_placement([&] {
    for (const std::string type :
         {"cross", "trlanczos", "lanczos -svd_implicittranspose 1", "cyclic -svd_cyclic_explicitmatrix 1"}) {
      CHECK(check_spectrum("-svd_ncv 6 -svd_type " + type, singular_values(A)) < less_than_a_vector);
    }
  });
}

TEST_CASE_METHOD(Adopting, "A singular value solver may be used again for the other end",
                 "[slepc][sharing][device][redirects]") {
  OK(SlepcInitializeNoArguments());
  const OwnedMat A = make_mat(stencil(2, 2, 9), diffusion_values(1), MATAIJ);
  with_each_placement([&] {
    Handle<SVD, SVDDestroy> svd;
    OK(SVDCreate(PETSC_COMM_WORLD, svd.out()));
    OK(SVDSetOperators(svd, A, nullptr));
    std::vector<PetscReal> values;
    for (const SVDWhich end : {SVD_LARGEST, SVD_SMALLEST}) {
      OK(SVDSetWhichSingularTriplets(svd, end));
      OK(SVDSolve(svd));
      OK(SVDGetSingularTriplet(svd, 0, &values.emplace_back(), nullptr, nullptr));
    }
    CHECK(values[0] > 2 * values[1]);
  });
}

PetscErrorCode multiply_by_context(Mat shell, Vec x, Vec y) {
  Mat A = nullptr;
  OK(MatShellGetContext(shell, &A));
  return MatMult(A, x, y);
}

TEST_CASE("An eigensolver's products and inner solves may run on the host", "[slepc][sharing][device][redirects]") {
  const OwnedMat A = spread_out();
  const Layout layout(long_bar().rows, Split::uneven);
  OwnedMat shell;
  OK(MatCreateShell(PETSC_COMM_WORLD, layout.local(), layout.local(), layout.size, layout.size, A, shell.out()));
  OK(MatShellSetOperation(shell, MATOP_MULT, reinterpret_cast<void (*)()>(multiply_by_context)));
  const std::string inverted =
      "-eps_ncv 8 -st_type sinvert -eps_target 0 -st_pc_type " + std::string(ranks() == 1 ? "lu" : "redundant");
  const ScopedSetting strict("-graft_strict", "1", "0");
  with_each_placement([&] {
    // An iteration has four steps, each with two transfers.
    CHECK(check_spectrum("-eps_ncv 8", eigenproblem(shell)) < 8 + less_than_a_vector);
    CHECK(check_spectrum(inverted, eigenproblem(A)) > 0);
  });
}

struct Watcher {
  const PetscScalar* kept = nullptr;
  Scalars sights;
};

TEST_CASE("An eigensolver's monitor finds the basis current", "[slepc][sharing][device][redirects]") {
  const OwnedMat A = spread_out();
  const ScopedOption size("-eps_ncv", "8");
  OK(SlepcInitializeNoArguments());
  const auto monitor = [](EPS eps, PetscInt iteration, PetscInt, PetscScalar*, PetscScalar*, PetscReal*, PetscInt,
                          void* context) -> PetscErrorCode {
    auto& watcher = *static_cast<Watcher*>(context);
    BV basis = nullptr;
    PetscInt rows = 0;
    OK(EPSGetBV(eps, &basis));
    OK(BVGetSizes(basis, &rows, nullptr, nullptr));
    if (iteration == 1) {
      const PetscScalar* array = nullptr;
      OK(BVGetArrayRead(basis, &array));
      watcher.kept = array;
      OK(BVRestoreArrayRead(basis, &array));
    }
    for (PetscInt i = 0; i < rows; ++i) watcher.sights.emplace_back(PetscAbsScalar(watcher.kept[i]));
    return 0;
  };
  with_each_placement([&] {
    std::array<Watcher, 2> watchers;
    const auto watched = [&](Watcher& watcher) {
      eigenproblem(A, nullptr, [&](EPS eps) { OK(EPSMonitorSet(eps, monitor, &watcher, nullptr)); })(3);
    };
    watched(watchers[0]);
    const Adopting adopting;
    CHECK(anywhere(cost_of([&] { watched(watchers[1]); }).kernel_launches > 0));
    REQUIRE(watchers[1].sights.size() == watchers[0].sights.size());
    PetscReal worst = 0;
    for (std::size_t i = 0; i < watchers[0].sights.size(); ++i)
      worst = std::max(worst, PetscAbsScalar(watchers[0].sights[i] - watchers[1].sights[i]));
    CHECK(worst <= solver_tolerance);
  });
}

TEST_CASE("An eigensolver whose basis does not fit stays on the host", "[slepc][sharing][device][redirects]") {
  const OwnedMat A = spread_out();
  const ScopedSetting limit = scoped_memory_limit(1000);
  with_each_placement([&] { check_results(eigenproblem(A)); });
}

TEST_CASE("An eigensolver gets its answer whatever befalls the device", "[slepc][sharing][faults][redirects]") {
  const OwnedMat A = spread_out();
  const OwnedMat B = make_mat(long_bar(), symmetric(diffusion_values(2)), MATAIJ);
  OK(MatShift(B, 20));
  OK(SlepcInitializeNoArguments());
  const auto watched = [](EPS eps) {
    const auto look = [](EPS, PetscInt, PetscInt, PetscScalar*, PetscScalar*, PetscReal*, PetscInt, void*) {
      return PetscErrorCode{};
    };
    OK(EPSMonitorSet(eps, look, nullptr, nullptr));
  };
  const std::string lobpcg = "-eps_type lobpcg -eps_smallest_real 1 -eps_lobpcg_blocksize 3 ";
  const std::vector<std::pair<std::string, Solve>> cases{
      {"-eps_ncv 8", eigenproblem(A)},
      {lobpcg, eigenproblem(A, nullptr, watched)},
      {"-svd_ncv 6 -svd_type trlanczos", singular_values(A)},
      {lobpcg + "-st_ksp_type preonly -st_pc_type jacobi", eigenproblem(A, B)},
      {"-eps_ncv 8 -st_ksp_type cg -st_pc_type jacobi -st_ksp_rtol 1e-12", eigenproblem(A, B)},
      {"-eps_ncv 8 -eps_type subspace", eigenproblem(A)},
      {"-svd_ncv 6 -svd_type cross", singular_values(A)}};
  for (const auto& one : thinned(cases, std::stoi(option("-test_stride").value_or("3")))) {
    CAPTURE(one.first);
    const auto given = scoped_options(one.first);
    const Scalars expected = one.second(1000);
    with_each_placement([&] {
      with_each_mishap([&] { CHECK(relative_difference(one.second(1000), expected) <= 1000 * solver_tolerance); });
    });
  }
}

TEST_CASE("An eigensolver whose preconditioner is a chain of rows gets its answer",
          "[slepc][sharing][device][redirects]") {
  const Values second_difference = [](PetscInt i, PetscInt j) {
    return scalar(i != j ? -1 : i == 5 ? 2 : i == 50 ? 2.5 : 4);
  };
  const OwnedMat A = make_mat(stencil(1, 1, 15000 * ranks()), second_difference, MATAIJ);
  const auto given = scoped_options("-eps_type lobpcg -eps_smallest_real 1 -eps_lobpcg_blocksize 2");
  with_each_placement([&] { check_results(eigenproblem(A)); });
}

}  // namespace
}  // namespace test
