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

// Two fields that diffuse, and that are coupled at each point.
PetscErrorCode discretise(KSP ksp, Mat /*A*/, Mat P, void* /*context*/) {
  DM grid = nullptr;
  DMDALocalInfo info{};
  OK(KSPGetDM(ksp, &grid));
  OK(DMDAGetLocalInfo(grid, &info));
  const double step = 1.0 / static_cast<double>(info.mx - 1);
  for (PetscInt i = info.xs; i < info.xs + info.xm; ++i) {
    for (PetscInt c = 0; c < 2; ++c) {
      const MatStencil row{0, 0, i, c};
      const std::array<MatStencil, 4> columns{{row, {0, 0, i, 1 - c}, {0, 0, i - 1, c}, {0, 0, i + 1, c}}};
      const std::array<PetscScalar, 4> values{scalar(2 / step + 1e4 * step), scalar(1e3 * step), scalar(-1 / step),
                                              scalar(-1 / step)};
      OK(MatSetValuesStencil(P, 1, &row, i == 0 || i == info.mx - 1 ? 2 : 4, columns.data(), values.data(),
                             INSERT_VALUES));
    }
  }
  assemble(P);
  return 0;
}

}  // namespace

void on_grid(Application& application) {
  OwnedDM grid;
  OK(DMDACreate1d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, 3073, 2, 1, nullptr, grid.out()));
  OK(DMSetUp(grid));
  OK(KSPCreate(PETSC_COMM_WORLD, application.ksp.out()));
  OK(KSPSetDM(application.ksp, grid));
  OK(KSPSetComputeOperators(application.ksp, discretise, nullptr));
  OK(KSPSetFromOptions(application.ksp));
  OK(DMCreateGlobalVector(grid, application.x.out()));
  OK(VecDuplicate(application.x, application.b.out()));
  application.change = [&] { OK(KSPSetComputeOperators(application.ksp, discretise, nullptr)); };
}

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

double relative_difference(const Scalars& found, const Scalars& expected) {
  double size = 0;
  double difference = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    size += std::pow(PetscAbsScalar(expected[i]), 2);
    difference += std::pow(PetscAbsScalar(found.at(i) - expected[i]), 2);
  }
  return std::sqrt(summed(difference) / summed(size));
}

void with_each_mishap(const std::function<void()>& job) {
  const Adopting adopting;
  const GraftCounters cost = cost_of(job);
  // The last rank that has worked is the one to suffer.
  std::array<PetscInt64, 2> most{cost.kernel_launches > 0 ? rank() : -1, 2 * cost.kernel_launches + 40};
  MPI_Allreduce(MPI_IN_PLACE, most.data(), 2, MPIU_INT64, MPI_MAX, PETSC_COMM_WORLD);
  const auto [victim, operations] = most;
  REQUIRE(victim >= 0);
  const PetscInt64 trials = std::stoi(option("-test_mishaps").value_or(ranks() == 1 ? "6" : "2"));
  static Random random(1);
  for (PetscInt64 trial = 0; trial < trials; ++trial) {
    // Set-ups come first, and differ most.
    const double share = std::pow((static_cast<double>(trial) + 0.01 * random.below(100)) / trials, 2);
    const auto first = 1 + static_cast<PetscInt64>(share * operations);
    const char* length = random.below(2) == 0 ? "1" : "1000000000";
    const auto room = static_cast<PetscInt64>(std::pow(2.0, 12 + 9 * std::sqrt(share)));
    CAPTURE(victim, first, length, room);
    {
      const ScopedSetting how_long("-graft_fault_length", length, "1000000000");
      const ScopedSetting fault("-graft_fault", std::to_string(rank() == victim ? first : 0), "0");
      job();
    }
    const ScopedSetting short_of_memory = scoped_memory_limit(rank() == victim ? counters().device_bytes + room : 0);
    job();
  }
}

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
  CHECK(relative_difference(found, expected) <= 10 * solver_tolerance);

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

void check_mishaps(const std::string& options, const Builder& build) {
  CAPTURE(options);
  const auto given = scoped_options(options);
  Application stock;
  const Scalars expected = first_iterates(stock, build);
  with_each_placement([&] {
    with_each_mishap([&] {
      Application adopted;
      CHECK(relative_difference(first_iterates(adopted, build), expected) <= 10 * solver_tolerance);
    });
  });
}

Pattern bar() { return stencil(2, 2, 400); }

OwnedMat bar_diffusion(std::uint64_t seed, Split split) {
  return make_mat(bar(), symmetric(diffusion_values(seed)), MATAIJ, split);
}

}  // namespace test
