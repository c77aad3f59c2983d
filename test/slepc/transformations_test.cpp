// Spectral transformations keep their factors on the device, beside the basis.
#include "fixtures.hpp"

namespace test {
namespace {

// PETSc has no parallel direct solver of its own.
std::string with_factor(const std::string& prefix) {
  return " -" + prefix + "st_pc_type " + (has_parallel_lu() ? "lu " : "redundant ");
}

OwnedMat mass() {
  OwnedMat B = make_mat(long_bar(), symmetric(diffusion_values(2)), MATAIJ);
  OK(MatShift(B, 20));
  return B;
}

// Gives the eigenvalue of K + lambda*C + lambda^2*M that is nearest to 0, and its vector.
Solve quadratic(std::array<Mat, 3> matrices) {
  return [=](PetscInt iterations) mutable {
    Handle<PEP, PEPDestroy> pep;
    OK(PEPCreate(PETSC_COMM_WORLD, pep.out()));
    OK(PEPSetOperators(pep, 3, matrices.data()));
    OK(PEPSetFromOptions(pep));
    OK(PEPSetTolerances(pep, iterations < 100 ? 1e-30 : solver_tolerance / 100, iterations));
    OK(PEPSolve(pep));
    if (iterations < 100) return Scalars();
    Scalars found(1);
    OwnedVec x;
    OK(MatCreateVecs(matrices[0], x.out(), nullptr));
    OK(PEPGetEigenpair(pep, 0, found.data(), nullptr, x, nullptr));
    append_sizes(x, found);
    return found;
  };
}

// It is overdamped, so its eigenvalues are real.
struct Damped {
  Damped() { OK(MatScale(M, 1e-3)); }

  OwnedMat K = spread_out(), C = mass(), M = mass();
  Solve solve = quadratic({K, C, M});
};

const std::string inverted = "-eps_ncv 8 -st_type sinvert -eps_target 0";
const std::string polynomial = "-pep_ncv 8 -st_type sinvert -pep_target 0";
// A restart has about half as many steps as the basis has columns.
constexpr double kSolves = 6;

TEST_CASE_METHOD(AllowingDirect, "Shift-and-invert keeps basis, factor and solves on the device",
                 "[slepc][direct][sharing][device][redirects]") {
  const OwnedMat A = spread_out();
  const OwnedMat B = mass();
  const OwnedMat unsymmetric = spread_out(false);
  const Damped damped;
  const std::string factor = with_factor("");
  const std::vector<std::pair<std::string, Solve>> cases{
      {inverted + factor, eigenproblem(A, B)},
      {inverted + factor + "-eps_non_hermitian 1", eigenproblem(unsymmetric)},
      {"-eps_ncv 8 -st_type cayley -eps_target -0.01 -st_cayley_antishift 1" + factor, eigenproblem(A, B)},
      {polynomial + factor, damped.solve},
      {"-eps_ncv 8" + factor, eigenproblem(A, B)},
      {polynomial + factor + "-pep_type qarnoldi -st_transform 1", damped.solve},
      {"-svd_ncv 6 -svd_smallest 1 -svd_type cross -svd_cross_explicitmatrix 1 -svd_cross_st_type sinvert "
       "-svd_cross_eps_target 0 -svd_cross_eps_target_magnitude 1" +
           with_factor("svd_cross_"),
       singular_values(unsymmetric)}};
  with_each_placement([&] {
    for (const auto& [options, solve] : thinned(cases))
      CHECK(check_spectrum(options, solve) < allowed_for_whole(kSolves));
  });
}

TEST_CASE_METHOD(AllowingDirect, "Shift-and-invert gets its answer whatever befalls the device",
                 "[slepc][direct][sharing][faults][redirects]") {
  OK(SlepcInitializeNoArguments());
  const OwnedMat A = spread_out();
  const Damped damped;
  for (const auto& one : {std::pair(inverted, eigenproblem(A)), std::pair(polynomial, damped.solve)}) {
    CAPTURE(one.first);
    const auto given = scoped_options(one.first + with_factor(""));
    const Scalars expected = one.second(1000);
    with_each_placement([&] {
      with_each_mishap([&] { CHECK(relative_difference(one.second(1000), expected) <= 1000 * solver_tolerance); });
    });
  }
}

// The Laplacian on this grid has the eigenvalue 4 eleven times, and 3 twice.
struct Slicing {
  Slicing() {
    OK(SlepcInitializeNoArguments());
    OK(MatSetOption(A, MAT_SYMMETRIC, PETSC_TRUE));
  }

  PetscErrorCode solve(PetscReal from, PetscReal to) {
    eps.reset();
    OK(EPSCreate(PETSC_COMM_WORLD, eps.out()));
    OK(EPSSetOperators(eps, A, nullptr));
    OK(EPSSetProblemType(eps, EPS_HEP));
    OK(EPSSetInterval(eps, from, to));
    OK(EPSSetWhichEigenpairs(eps, EPS_ALL));
    OK(EPSSetFromOptions(eps));
    return EPSSolve(eps);
  }
  Scalars values(PetscReal from, PetscReal to) {
    PetscInt count = 0;
    OK(solve(from, to));
    OK(EPSGetConverged(eps, &count));
    Scalars all(count);
    for (PetscInt k = 0; k < count; ++k) OK(EPSGetEigenvalue(eps, k, &all[k], nullptr));
    return all;
  }
  // Returns whether a device has worked in each placement.
  bool check(PetscReal from, PetscReal to) {
    CAPTURE(from, to);
    const Scalars expected = values(from, to);
    const ServingDirect serving;
    bool is_served = true;
    with_each_placement([&] {
      Scalars found;
      is_served = anywhere(cost_of([&] { found = values(from, to); }).kernel_launches > 0) && is_served;
      REQUIRE(found.size() == expected.size());
      CHECK(relative_difference(found, expected) <= solver_tolerance);
    });
    return is_served;
  }

  std::list<ScopedOption> given = scoped_options("-st_type sinvert -st_pc_type cholesky -eps_krylovschur_nev 12");
  OwnedMat A = make_mat(
      stencil(11, 11, 1), [](PetscInt i, PetscInt j) { return scalar(i == j ? 4 : -1); }, MATAIJ);
  OwnedEPS eps;
};

TEST_CASE_METHOD(Slicing, "Spectrum slicing finds stock's eigenvalues",
                 "[slepc][direct][serial][device][real][double]") {
  CHECK(check(0.1, 3.3));
}

#ifdef PETSC_HAVE_MUMPS
TEST_CASE_METHOD(Slicing, "It does so with MUMPS, also when a shift falls on one",
                 "[slepc][direct][sharing][device][real][double]") {
  const auto mumps = scoped_options(
      "-st_pc_factor_mat_solver_type mumps -st_mat_mumps_icntl_13 1 -st_mat_mumps_icntl_24 1 "
      "-st_mat_mumps_cntl_3 1e-12 -eps_krylovschur_detect_zeros 1");
  CHECK(check(3.625, 4.375));
  CHECK(check(-PETSC_MAX_REAL, 2.9));
  if (ranks() % 2 == 0) {
    // The two halves meet at 4.
    const ScopedOption halves("-eps_krylovschur_partitions", "2");
    check(3.625, 4.375);
  }
  const ServingDirect serving;
  for (const PetscReal end : {3, 4}) CHECK(fails_with(solve(end, 4.375), "singular matrix"));
}
#endif

}  // namespace
}  // namespace test
