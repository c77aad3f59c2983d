// What a time loop's next solve costs when its matrix has been assembled again.
#include "sharing_fixtures.hpp"

namespace test {
namespace {

struct Step {
  double uploads;  // in units of the matrix's values
  double launches;
};

// Gives the cost of a step with new values, and that of one with the same again. Each solution must be stock's.
std::pair<Step, Step> steps_of(const std::string& options, MatType type) {
  const auto given = scoped_options(options + " -ksp_type gmres -ksp_rtol 1e-5");
  const Pattern pattern = stencil(8, 8, 12, true);
  const auto values = [](std::uint64_t seed) -> Values {
    return [some = symmetric(diffusion_values(seed))](PetscInt i, PetscInt j) { return i == j ? 40 : some(i, j); };
  };
  const OwnedMat A = make_mat(pattern, values(1), type, Split::even);
  OwnedVec x;
  OwnedVec b;
  OwnedKSP ksp;
  OK(MatCreateVecs(A, x.out(), b.out()));
  OK(VecSet(b, 1));
  OK(KSPCreate(PETSC_COMM_WORLD, ksp.out()));
  OK(KSPSetOperators(ksp, A, A));
  OK(KSPSetFromOptions(ksp));
  const auto step = [&](std::uint64_t seed) {
    set_values(A, pattern, values(seed));
    const GraftCounters cost = cost_of([&] { OK(KSPSolve(ksp, b, x)); });
    OwnedVec residual;
    PetscReal norm = 0;
    OK(VecDuplicate(b, residual.out()));
    OK(MatResidual(A, b, x, residual));
    OK(VecNorm(residual, NORM_INFINITY, &norm));
    CHECK(norm < 1e-3);
    std::array<double, 2> all{static_cast<double>(cost.bytes_to_device), static_cast<double>(cost.kernel_launches)};
    MPI_Allreduce(MPI_IN_PLACE, all.data(), 2, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD);
    return Step{all[0] / static_cast<double>(pattern.nonzeros() * scalar_bytes), all[1]};
  };
  step(1);
  const Step with_new = step(2);
  step(2);
  const Step with_same = step(2);
  step(3);
  return {with_new, with_same};
}

TEST_CASE_METHOD(StandingIn, "A group's blocks take their values from the matrix's upload, if there is one",
                 "[sharing][parallel][device][redirects]") {
  const ScopedSetting shares("-graft_share", "1", "0");
  const ScopedSetting groups("-graft_ranks_per_device", std::to_string(ranks()), "0");
  for (const char* options : {"-pc_type bjacobi", "-pc_type sor -mat_no_inode 1", "-pc_type gamg"}) {
    for (const char* type : {MATAIJ, MATBAIJ}) {
      if (type != std::string(MATAIJ) && !contains(options, "bjacobi")) continue;
      CAPTURE(options, type);
      const auto [with_new, with_same] = steps_of(options, type);
      CHECK(with_new.uploads < 1.4);
      CHECK(with_same.uploads < 0.4);
    }
  }
}

TEST_CASE_METHOD(StandingIn, "Multigrid keeps its levels when the same values come again", "[amg][device][redirects]") {
  const auto [with_new, with_same] = steps_of("-pc_type gamg -pc_gamg_reuse_interpolation 1", MATAIJ);
  CHECK(with_same.launches < with_new.launches - 20);
}

}  // namespace
}  // namespace test
