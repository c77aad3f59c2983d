// Multigrid on a DMDA's grids, with several unknowns at each point, stays on the device.
#include "application_fixtures.hpp"

namespace test {
namespace {

TEST_CASE("Geometric multigrid with MAIJ interpolation stays on the device", "[sharing][device]") {
  const std::string multigrid = "-ksp_type fgmres -pc_type mg -pc_mg_levels 10 -mg_levels_ksp_max_it 1 ";
  std::vector<std::string> variants{"", "-pc_mg_galerkin both -mg_levels_pc_type pbjacobi", "-pc_mg_type full"};
  // It keeps its solution in a vector over its own array.
  if (PetscDefined(HAVE_MUMPS) != 0)
    variants.emplace_back("-mg_coarse_pc_type lu -mg_coarse_pc_factor_mat_solver_type mumps");
  if (ranks() > 1)
    variants.push_back(
        "-mg_coarse_pc_type telescope -mg_coarse_pc_telescope_ignore_dm 1 -mg_coarse_pc_telescope_reduction_factor " +
        std::to_string(ranks()) + " -mg_coarse_telescope_pc_type lu");
  with_each_placement([&] {
    for (const std::string& variant : variants) {
      // A full cycle has the halos and coarse solves of nine others. A vector that went there and back would make 2.
      CHECK(check_application(multigrid + variant, on_grid) < 1);
    }
  });
}

TEST_CASE("Groups estimate a smoother's eigenvalues once they have had its multigrid", "[sharing][parallel][device]") {
  const auto given = scoped_options("-pc_type mg -pc_mg_levels 3");
  const Adopting adopting;
  with_each_grouping([](int size) {
    Application application;
    on_grid(application);
    OK(VecSet(application.b, 1));
    const auto set_up = [&] { OK(KSPSetUp(application.ksp)); };
    CHECK(cost_of(set_up).kernel_launches == 0);
    OK(KSPSolve(application.ksp, application.b, application.x));
    application.change();
    CHECK(was_shared(cost_of(set_up), size));
  });
}

}  // namespace
}  // namespace test
