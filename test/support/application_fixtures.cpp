#include "application_fixtures.hpp"

namespace test {
namespace {

void solve(const Application& application, PetscInt iterations) {
  PetscInt done = 0;
  OK(KSPSetTolerances(application.ksp, 0, 0, 1e30, iterations));
  OK(KSPSolve(application.ksp, application.b, application.x));
  OK(KSPGetIterationNumber(application.ksp, &done));
  CHECK(done >= iterations);
}

// A few iterations show any difference in the preconditioner, which a converged solution would hide.
Scalars first_iterates(Application& application, const Builder& build) {
  build(application);
  Mat A = nullptr;
  if (application.x == nullptr) {
    OK(KSPGetOperators(application.ksp, &A, nullptr));
    OK(MatCreateVecs(A, application.x.out(), application.b.out()));
  }
  const Random random(1);
  fill(application.b, [&](PetscInt i) { return random.keyed(0, i).value(); });
  solve(application, 3);
  Scalars iterates = local_values(application.x);
  if (application.change) application.change();
  solve(application, 2);
  for (const PetscScalar value : local_values(application.x)) iterates.push_back(value);
  return iterates;
}

}  // namespace

double summed(double own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD);
  return own;
}

void Application::use(Mat A, Mat P) {
  OK(KSPCreate(PETSC_COMM_WORLD, ksp.out()));
  OK(KSPSetOperators(ksp, A, P != nullptr ? P : A));
  OK(KSPSetFromOptions(ksp));
}

void with_each_placement(const std::function<void()>& body) {
  body();
  with_each_grouping([&](int /*size*/) { body(); });
}

double check_application(const std::string& options, const Builder& build, Where where) {
  CAPTURE(options);
  const auto given = scoped_options(options);
  Application stock;
  Application adopted;
  const Scalars expected = first_iterates(stock, build);
  const Adopting adopting;
  const ScopedSetting strict("-graft_strict", "1", "0");
  const ScopedSetting required("-graft_require_device", where == Where::device ? "1" : "0", "0");
  const Scalars found = first_iterates(adopted, build);
  double size = 0;
  double difference = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    size += std::pow(PetscAbsScalar(expected[i]), 2);
    difference += std::pow(PetscAbsScalar(found[i] - expected[i]), 2);
  }
  size = summed(size);
  CHECK(size > 0);
  CHECK(std::sqrt(summed(difference) / size) <= 10 * solver_tolerance);

  constexpr PetscInt brief = 2;
  constexpr PetscInt more = 3;
  solve(adopted, brief + more);
  const GraftCounters start = cost_of([&] { solve(adopted, brief); });
  const GraftCounters cost = cost_of([&] { solve(adopted, brief + more); }) - start;
  CHECK(anywhere(cost.kernel_launches > 0));
  PetscInt rows = 0;
  OK(VecGetSize(adopted.x, &rows));
  return summed(static_cast<double>(cost.bytes_to_device + cost.bytes_to_host)) /
         static_cast<double>(more * rows * scalar_bytes);
}

Pattern bar() { return stencil(2, 2, 400); }

OwnedMat bar_diffusion(std::uint64_t seed, Split split) {
  return make_mat(bar(), symmetric(diffusion_values(seed)), MATAIJ, split);
}

}  // namespace test
