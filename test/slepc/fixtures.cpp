#include "fixtures.hpp"

namespace test {

Pattern long_bar() { return stencil(2, 2, 1200); }

OwnedMat spread_out(bool is_symmetric) {
  const Values values = is_symmetric ? symmetric(diffusion_values(1)) : diffusion_values(1);
  const auto with_peaks = [&](PetscInt i, PetscInt j) {
    if (i >= 1600) return values(i, j);
    const double peak = i == j && i % 200 == 7 ? static_cast<double>(i) / 100 : 0;
    return values(i, j) * scalar(i == j && i % 400 == 11 ? 0.3 + static_cast<double>(i) / 5000 : 1) + scalar(peak);
  };
  return make_mat(long_bar(), with_peaks, MATAIJ);
}

void append_sizes(Vec v, Scalars& all) {
  for (const PetscScalar entry : local_values(v)) all.emplace_back(PetscAbsScalar(entry));
}

Solve eigenproblem(Mat A, Mat B, const std::function<void(EPS)>& adjust) {
  return [=](PetscInt iterations) {
    OwnedEPS eps;
    OK(EPSCreate(PETSC_COMM_WORLD, eps.out()));
    OK(EPSSetOperators(eps, A, B));
    OK(EPSSetProblemType(eps, B != nullptr ? EPS_GHEP : EPS_HEP));
    OK(EPSSetDimensions(eps, 2, PETSC_DEFAULT, PETSC_DEFAULT));
    OK(EPSSetFromOptions(eps));
    OK(EPSSetTolerances(eps, iterations < 100 ? 1e-30 : solver_tolerance / 10, iterations));
    if (adjust) adjust(eps);
    OK(EPSSolve(eps));
    PetscInt count = 0;
    OK(EPSGetConverged(eps, &count));
    Scalars found;
    OwnedVec x;
    OK(MatCreateVecs(A, x.out(), nullptr));
    for (PetscInt k = 0; k < 2 && iterations >= 100; ++k) {
      REQUIRE(count >= 2);
      OK(EPSGetEigenpair(eps, k, &found.emplace_back(), nullptr, x, nullptr));
      append_sizes(x, found);
    }
    return found;
  };
}

Solve singular_values(Mat A) {
  return [=](PetscInt iterations) {
    Handle<SVD, SVDDestroy> svd;
    OK(SVDCreate(PETSC_COMM_WORLD, svd.out()));
    OK(SVDSetOperators(svd, A, nullptr));
    OK(SVDSetFromOptions(svd));
    OK(SVDSetTolerances(svd, iterations < 100 ? 1e-30 : solver_tolerance / 10, iterations));
    OK(SVDSolve(svd));
    if (iterations < 100) return Scalars();
    PetscReal value = 0;
    std::array<OwnedVec, 2> vectors;
    OK(MatCreateVecs(A, vectors[0].out(), vectors[1].out()));
    OK(SVDGetSingularTriplet(svd, 0, &value, vectors[1], vectors[0]));
    Scalars found{value};
    for (Vec v : vectors) append_sizes(v, found);
    return found;
  };
}

void check_results(const Solve& solve) {
  OK(SlepcInitializeNoArguments());
  constexpr PetscInt enough = 1000;
  Scalars expected;
  CHECK(cost_of([&] { expected = solve(enough); }).kernel_launches == 0);
  const Adopting adopting;
  const Scalars found = solve(enough);
  REQUIRE(found.size() == expected.size());
  PetscReal worst = 0;
  for (std::size_t i = 0; i < found.size(); ++i) worst = std::max(worst, PetscAbsScalar(found[i] - expected[i]));
  CHECK(worst <= 100 * solver_tolerance);
  CHECK(PetscAbsScalar(found[0] - expected[0]) <= solver_tolerance * PetscAbsScalar(expected[0]));
}

double check_spectrum(const std::string& options, const Solve& solve) {
  CAPTURE(options);
  const auto given = scoped_options(options);
  check_results(solve);
  const Adopting adopting;
  solve(2);
  const GraftCounters start = cost_of([&] { solve(2); });
  const GraftCounters cost = cost_of([&] { solve(3); }) - start;
  CHECK(anywhere(cost.kernel_launches > 0));
  return summed(static_cast<double>(cost.bytes_to_device + cost.bytes_to_host)) /
         static_cast<double>(long_bar().rows * scalar_bytes);
}

}  // namespace test
