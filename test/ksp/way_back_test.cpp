// Whatever befalls a device, an adopted solve gives the program its answer.
#include "application_fixtures.hpp"

namespace test {
namespace {

void on_bar(Application& application) {
  Mat A = application.keep(bar_diffusion(1, Split::even));
  application.use(A);
  application.change = [A] { set_values(A, bar(), symmetric(diffusion_values(2))); };
}

void in_two_fields(Application& application) {
  Mat A = application.keep(make_mat(
      blocked(stencil(2, 2, 120), 2, true), [](PetscInt i, PetscInt j) { return scalar(i == j ? 14 : -1); }, MATAIJ,
      Split::even));
  application.use(A);
  application.change = [A] { OK(MatShift(A, 1)); };
}

void with_monitor(Application& application) {
  on_bar(application);
  const auto look = [](KSP ksp, PetscInt, PetscReal norm, void*) {
    Vec x = nullptr;
    CHECK(std::isfinite(norm));
    return KSPBuildSolution(ksp, nullptr, &x);
  };
  OK(KSPMonitorSet(application.ksp, look, nullptr, nullptr));
}

void matrix_free(Application& application) {
  Mat A = application.keep(bar_diffusion(1, Split::even));
  const Layout layout(bar().rows, Split::even);
  const auto multiply = [](Mat shell, Vec x, Vec y) {
    Mat entries = nullptr;
    OK(MatShellGetContext(shell, &entries));
    return MatMult(entries, x, y);
  };
  OwnedMat shell;
  OK(MatCreateShell(PETSC_COMM_WORLD, layout.local(), layout.local(), layout.size, layout.size, A, shell.out()));
  OK(MatShellSetOperation(shell, MATOP_MULT, reinterpret_cast<void (*)()>(+multiply)));
  application.use(application.keep(std::move(shell)), A);
}

TEST_CASE("A solve gives stock's iterates whatever befalls the device", "[way-back][sharing][faults][redirects]") {
  for (const char* options :
       {"-ksp_type cg -pc_type jacobi", "-ksp_type gmres -ksp_initial_guess_nonzero 1", "-ksp_type bcgs -pc_type sor",
        "-ksp_type bicg -pc_type asm -sub_pc_factor_levels 1", "-ksp_type cg -pc_type pbjacobi -ksp_norm_type none",
        "-pc_type gasm -pc_gasm_overlap 1", "-ksp_type chebyshev -pc_type jacobi", "-ksp_type richardson -pc_type sor",
        "-ksp_type gcr -pc_type bjacobi -pc_bjacobi_local_blocks 2 -sub_pc_type icc",
        "-ksp_type fgmres -pc_type ksp -ksp_ksp_max_it 2",
        "-pc_type composite -pc_composite_pcs jacobi,sor -ksp_reuse_preconditioner 0"}) {
    check_mishaps(options, on_bar);
  }
}

TEST_CASE("So does one with inner solvers", "[way-back][sharing][faults][inner-redirects]") {
  const std::string split = "-ksp_type fgmres -pc_type fieldsplit -pc_fieldsplit_block_size 2 ";
  check_mishaps(split, in_two_fields);
  check_mishaps(
      split +
          "-fieldsplit_pc_type gamg -fieldsplit_pc_gamg_coarse_eq_limit 20 -fieldsplit_pc_gamg_reuse_interpolation 0",
      in_two_fields);
  check_mishaps(split +
                    "-pc_fieldsplit_type schur -pc_fieldsplit_schur_precondition selfp -fieldsplit_0_ksp_type preonly "
                    "-fieldsplit_1_ksp_max_it 2",
                in_two_fields);
  check_mishaps("-ksp_type fgmres -pc_type mg -pc_mg_levels 3 -pc_mg_galerkin both", on_grid);
  check_mishaps("-ksp_type fgmres -pc_type mg -pc_mg_levels 3 -mg_levels_pc_type jacobi", on_grid);
}

TEST_CASE("So does one that runs the program's code", "[way-back][sharing][faults][redirects]") {
  check_mishaps("-ksp_type gmres", with_monitor);
  check_mishaps("-ksp_type gmres -pc_type bjacobi", matrix_free);
}

TEST_CASE("A named vector's deferred work does not fail a solve, nor is it lost", "[way-back][faults][redirects]") {
  const auto given = scoped_options("-ksp_type gmres -pc_type jacobi");
  Application stock;
  const Scalars expected = first_iterates(stock, on_bar);
  const Adopting adopting;
  const ScopedSetting defers = scoped_fusion(true);
  OwnedVec named;
  OK(VecCreateSeq(PETSC_COMM_SELF, 10, named.out()));
  OK(VecSetType(named, VECSEQGRAFT));
  OK(VecSet(named, 2));
  OK(GraftSynchronize());
  {
    const ScopedOption at_both_ends_of_a_stay("-graft_fault_length", "2");
    const ScopedSetting broken("-graft_fault", "1", "0");
    OK(VecScale(named, 3));
    Application adopted;
    CHECK(relative_difference(first_iterates(adopted, on_bar), expected) <= 10 * solver_tolerance);
  }
  CHECK(local_values(named) == Scalars(10, 6));
}

TEST_CASE("A request for multigrid is solved whatever befalls the device", "[way-back][sharing][faults][redirects]") {
  const ScopedSetting from_size("-graft_amg_rows", "200", "200");
  const ScopedOption raises("-ksp_error_if_not_converged", "1");
  const Problem problem = diffusion(9);
  for (const char* stands_in : {"1", "0"}) {
    CAPTURE(stands_in);
    const ScopedSetting serves("-graft_amg", stands_in, "0");
    with_each_placement([&] {
      with_each_mishap([&] {
        const AmgSystem system(problem, KSPCG, PCGAMG, MATAIJ, Split::even);
        CHECK(system.solve().converged());
        system.set_values(diffusion(9, 2));
        CHECK(system.solve().converged());
      });
    });
  }
}

}  // namespace
}  // namespace test
