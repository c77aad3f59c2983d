// A monitor or a convergence test costs only the vectors that it touches.
#include "sharing_fixtures.hpp"

namespace test {
namespace {

using Test = std::function<void(KSP, PetscInt iteration, Scalars& seen)>;

// Its vectors have no ghosts, and no one has seen the solution's array.
struct Watched {
  Watched(const std::string& options, Test look) : look(std::move(look)) {
    const auto given = scoped_options(options);
    OK(MatCreateVecs(A, x.out(), b.out()));
    PetscScalar* load = nullptr;
    PetscInt rows = 0;
    OK(VecGetLocalSize(b, &rows));
    OK(VecGetArray(b, &load));
    std::fill_n(load, rows, 1 + rank());
    OK(VecRestoreArray(b, &load));
    OK(KSPCreate(PETSC_COMM_WORLD, ksp.out()));
    OK(KSPSetOperators(ksp, A, A));
    OK(KSPSetFromOptions(ksp));
    OK(KSPMonitorSet(
        ksp, [](KSP, PetscInt, PetscReal, void*) { return PetscErrorCode{}; }, nullptr, nullptr));
    OK(KSPSetConvergenceTest(ksp, test, this, nullptr));
  }

  static PetscErrorCode test(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason* reason, void* context) {
    auto& self = *static_cast<Watched*>(context);
    self.seen.push_back(norm);
    self.look(ksp, iteration, self.seen);
    *reason = iteration < self.iterations ? KSP_CONVERGED_ITERATING : KSP_CONVERGED_ITS;
    return PetscErrorCode{};
  }

  // Gives the bytes that cross, on all ranks.
  double solve(PetscInt count) {
    iterations = count;
    const GraftCounters cost = cost_of([&] { OK(KSPSolve(ksp, b, x)); });
    auto bytes = static_cast<double>(cost.bytes_to_device + cost.bytes_to_host);
    MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD);
    return bytes;
  }

  static constexpr PetscInt kRows = 4 * 4 * 240;
  OwnedMat A = make_mat(stencil(4, 4, 240), symmetric(diffusion_values(1)), MATAIJ);
  OwnedVec x, b;
  OwnedKSP ksp;
  Test look;
  PetscInt iterations = 0;
  Scalars seen;
};

// Compares with stock, and calls judge(vectors that cross in an iteration), with a device for each rank and for groups.
void check_traffic(const Test& look, const std::function<void(double)>& judge) {
  for (const char* options : {"-ksp_type cg -pc_type jacobi", "-ksp_type gmres -pc_type bjacobi"}) {
    CAPTURE(options);
    const auto play = [&] {
      Watched system(options, look);
      system.solve(3);
      const double few = system.solve(4);
      const double vectors = (system.solve(9) - few) / 5 / Watched::kRows / scalar_bytes;
      for (const PetscScalar value : local_values(system.x)) system.seen.push_back(value);
      return std::pair(system.seen, vectors);
    };
    const Scalars expected = play().first;
    const Adopting adopting;
    const auto compare = [&](bool is_shared) {
      const auto [seen, vectors] = play();
      CHECK(agree(seen, expected, 10000));
      // Kokkos has no way for one rank to fetch its part from a leader.
      if (!is_shared || backend() != "kokkos") judge(vectors);
    };
    compare(false);
    with_each_grouping([&](int /*size*/) { compare(true); });
  }
}

void moves_no_vector(double vectors) { CHECK(vectors < 0.3); }

TEST_CASE("A callback that reads only the norm moves no vector", "[sharing][device][redirects]") {
  check_traffic([](KSP, PetscInt, Scalars&) {}, moves_no_vector);
}

TEST_CASE("A callback that builds the residual and takes its norm moves no vector", "[sharing][device][redirects]") {
  const auto look = [](KSP ksp, PetscInt, Scalars& seen) {
    OwnedVec residual;
    PetscReal norm = 0;
    OK(KSPBuildResidual(ksp, nullptr, nullptr, residual.out()));
    OK(VecNorm(residual, NORM_2, &norm));
    seen.push_back(norm);
  };
  check_traffic(look, moves_no_vector);
}

// The others wait for it meanwhile, the leader among them.
TEST_CASE("One rank may ask for a solution that no one has seen, and change it", "[sharing][device][redirects]") {
  const auto look = [](KSP ksp, PetscInt iteration, Scalars& seen) {
    Vec x = nullptr;
    OK(KSPGetSolution(ksp, &x));
    if (rank() == ranks() - 1 && iteration >= 2) {
      PetscScalar* values = nullptr;
      OK(VecGetArray(x, &values));
      seen.push_back(values[7]);
      values[7] += 1;
      OK(VecRestoreArray(x, &values));
    }
    MPI_Barrier(PETSC_COMM_WORLD);
  };
  check_traffic(look, [](double vectors) { CHECK(vectors < 2.3); });
}

TEST_CASE("PETSc's own functions find the solution and the residual in a callback", "[sharing][device][redirects]") {
  const auto look = [](KSP ksp, PetscInt iteration, Scalars& seen) {
    Vec x = nullptr;
    OwnedVec residual;
    OK(KSPGetSolution(ksp, &x));
    OK(KSPBuildResidual(ksp, nullptr, nullptr, residual.out()));
    PetscInt first = 0;
    OK(VecGetOwnershipRange(x, &first, nullptr));
    if (iteration % 2 == 1) OK(VecScale(x, 0.5));
    for (Vec v : {static_cast<Vec>(residual), x}) {
      if (rank() == iteration % ranks()) OK(VecGetValues(v, 1, &first, &seen.emplace_back()));
    }
  };
  check_traffic(look, [](double vectors) { CHECK(vectors < 6); });
}

}  // namespace
}  // namespace test
