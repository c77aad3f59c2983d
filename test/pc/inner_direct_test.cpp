// Direct solvers inside other solvers: blocks, coarse grids and fields.
#include "direct_fixtures.hpp"

namespace test {
namespace {

// The preconditioner is made of another matrix, so that even an exact one leaves something to iterate on.
void on_bar(Application& application) {
  Mat P = application.keep(bar_diffusion(2));
  application.use(application.keep(bar_diffusion(1)), P);
  application.change = [P] { set_values(P, bar(), symmetric(diffusion_values(3))); };
}

Builder in_two_fields(MatType type) {
  return [type](Application& application) {
    const auto make = [&](std::uint64_t seed) {
      const Values values = diffusion_values(seed);
      const auto dominant = [&](PetscInt i, PetscInt j) { return values(i, j) * scalar(i == j ? 2.5 : 1); };
      return application.keep(make_mat(blocked(stencil(2, 2, 200), 2, true), dominant, type, Split::even));
    };
    Mat P = make(2);
    application.use(make(1), P);
    application.change = [P] { OK(MatShift(P, 1)); };
  };
}

TEST_CASE_METHOD(AllowingDirect, "Blocks with LU or Cholesky give stock's iterates on the device",
                 "[direct][sharing][device][redirects]") {
  // The other partitioners give other subdomains each time.
  const std::string several = "-pc_type asm -pc_asm_local_blocks 3 -mat_partitioning_type current ";
  std::vector<std::string> all{
      "-pc_type bjacobi -sub_pc_type lu",
      "-pc_type asm -sub_pc_type lu -ksp_type bicg",
      several + "-pc_asm_overlap 2 -pc_asm_type basic -sub_pc_type lu",
      "-pc_type bjacobi -pc_bjacobi_local_blocks 4 -sub_pc_type lu -sub_pc_factor_mat_ordering_type rcm",
      "-pc_type gasm -pc_gasm_overlap 1 -sub_pc_type lu",
      "-pc_type composite -pc_composite_pcs jacobi,asm -sub_1_sub_pc_type lu"};
  if (!complex_scalars) all.emplace_back(several + "-sub_pc_type cholesky");
  if (has_package(MATSOLVERMUMPS, MAT_FACTOR_CHOLESKY, MATSEQAIJ))
    all.emplace_back(
        "-pc_type asm -sub_pc_type cholesky -sub_pc_factor_mat_solver_type mumps -sub_mat_mumps_icntl_14 50");
  with_each_placement([&] {
    for (const std::string& options : all) CHECK(check_application(options, on_bar) < less_than_a_vector);
    CHECK(check_application(all[0], in_two_fields(MATBAIJ)) < less_than_a_vector);
  });
}

TEST_CASE_METHOD(AllowingDirect, "Factors in single precision give stock's results too",
                 "[direct][sharing][device][redirects][double]") {
  const ScopedSetting mixed("-graft_precision", "mixed", "auto");
  with_each_placement([&] {
    CHECK(check_application("-pc_type asm -sub_pc_type lu", on_bar) < less_than_a_vector);
    for (const std::string& package : packages_for(solid_diffusion(1), MAT_FACTOR_LU)) {
      CHECK(check_request([] { return solid_diffusion(1); }, MAT_FACTOR_LU, package,
                          [](const DirectSolve& solver, Mat /*A*/) {
                            Scalars solution = solver.solve();
                            const std::string view =
                                viewed(PETSC_COMM_WORLD, [&](PetscViewer viewer) { OK(PCView(solver.pc, viewer)); });
                            CHECK(contains(view, "in single precision") == solver.is_served());
                            return solution;
                          }));
    }
  });
}

TEST_CASE_METHOD(ServingDirect, "The host does not factor the blocks too",
                 "[direct][parallel][sharing][device][redirects]") {
  const auto given = scoped_options("-pc_type asm -sub_pc_type lu");
  const auto flops_of_solves = [] {
    std::array<PetscLogDouble, 2> flops{};
    Application application;
    OK(PetscGetFlops(flops.data()));
    first_iterates(application, on_bar);
    OK(PetscGetFlops(&flops[1]));
    return flops[1] - flops[0];
  };
  with_each_grouping([&](int size) {
    const double served = flops_of_solves();
    const ScopedSetting on_host("-graft_direct", "0", "1");
    const double stock = flops_of_solves();
    if (rank() % size != 0) CHECK(served < stock / 100);
  });
}

TEST_CASE_METHOD(AllowingDirect, "A cycle with a direct solver on its coarse grid stays on the device",
                 "[direct][sharing][device][inner-redirects]") {
  const std::string cycle =
      "-ksp_type fgmres -pc_type mg -pc_mg_levels 2 -pc_mg_galerkin both -mg_levels_pc_type jacobi "
      "-mg_levels_ksp_max_it 1 ";
  const std::string telescope = "-mg_coarse_pc_type telescope -mg_coarse_telescope_pc_type lu ";
  std::vector<std::string> all{"-mg_coarse_pc_type redundant"};
  if (ranks() > 1) {
    all.push_back(telescope + "-mg_coarse_pc_telescope_ignore_dm 1 -mg_coarse_pc_telescope_reduction_factor " +
                  std::to_string(ranks()));
  }
  if (has_parallel_lu()) all.emplace_back("-mg_coarse_pc_type lu");
  if (has_parallel_lu() && ranks() > 2) all.emplace_back("-mg_coarse_pc_redundant_number 2");
  with_each_placement([&] {
    for (const std::string& coarse : all) CHECK(check_application(cycle + coarse, on_grid) < allowed_for_whole(0.5));
    CHECK(check_application(cycle + "-mg_coarse_pc_type bjacobi -mg_coarse_sub_pc_type lu", on_grid) <
          less_than_a_vector);
  });
}

TEST_CASE_METHOD(AllowingDirect, "Krylov methods and field splits apply a direct solver on the device",
                 "[direct][sharing][device][inner-redirects]") {
  const std::string split = "-ksp_type fgmres -pc_type fieldsplit -pc_fieldsplit_block_size 2 ";
  const std::string schur = split +
                            "-pc_fieldsplit_type schur -pc_fieldsplit_schur_fact_type lower "
                            "-pc_fieldsplit_schur_precondition selfp -fieldsplit_ksp_type preonly ";
  with_each_placement([&] {
    CHECK(check_application("-pc_type redundant -ksp_type bicg", on_bar) < allowed_for_whole(2));
    CHECK(check_application("-pc_type redundant", in_two_fields(MATBAIJ)) < allowed_for_whole(1));
    CHECK(check_application(split + "-fieldsplit_pc_type asm -fieldsplit_sub_pc_type lu", in_two_fields(MATAIJ)) <
          less_than_a_vector);
    if (!has_parallel_lu()) return;
    CHECK(check_application("-pc_type lu", on_bar) < allowed_for_whole(1));
    for (const std::string& options : {split, schur})
      CHECK(check_application(options + "-fieldsplit_pc_type lu", in_two_fields(MATAIJ)) < allowed_for_whole(1));
    const std::string inner =
        "-fieldsplit_0_pc_type lu -fieldsplit_1_pc_type jacobi -fieldsplit_1_ksp_type richardson "
        "-fieldsplit_1_ksp_max_it 2 -fieldsplit_1_ksp_norm_type none";
    CHECK(check_application(schur + inner, in_two_fields(MATAIJ)) < allowed_for_whole(1));
  });
}

// Plays a scenario without Graft and with it, in each placement, and compares what it returns.
void check_scenario(const std::string& options, const std::function<Scalars()>& scenario) {
  CAPTURE(options);
  const auto given = scoped_options(options);
  const Scalars expected = scenario();
  const ServingDirect serving;
  with_each_placement([&] { CHECK(relative_difference(scenario(), expected) <= 10 * solver_tolerance); });
}

Scalars iterate(const Application& application) {
  OK(KSPSetTolerances(application.ksp, 0, 0, 1e30, 3));
  OK(KSPSolve(application.ksp, application.b, application.x));
  KSPConvergedReason reason{};
  OK(KSPGetConvergedReason(application.ksp, &reason));
  Scalars seen = reason == KSP_DIVERGED_PC_FAILED ? Scalars() : local_values(application.x);
  seen.push_back(scalar(reason));
  return seen;
}

const std::array kAroundParts{"-pc_type bjacobi -sub_pc_type lu",
                              "-pc_type asm -pc_asm_local_blocks 2 -mat_partitioning_type current -sub_pc_type lu",
                              "-pc_type redundant"};

TEST_CASE("A singular or shifted block gets stock's reason and iterates", "[direct][sharing][device][redirects]") {
  const auto with_empty_row = [] {
    Application application;
    Scalars seen = first_iterates(application, on_bar);
    Mat P = application.matrices.front();
    const PetscInt row = 5;
    OK(MatSetOption(P, MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE));
    OK(MatZeroRows(P, rank() == 0 ? 1 : 0, &row, 0, nullptr, nullptr));
    append(seen, iterate(application));
    return seen;
  };
  const auto indefinite = [] {
    Application application;
    first_iterates(application, on_bar);
    OK(MatShift(application.matrices.front(), -1));
    return iterate(application);
  };
  for (const std::string options : kAroundParts) {
    check_scenario(options, with_empty_row);
    check_scenario(
        options + " -sub_pc_factor_shift_type positive_definite -redundant_pc_factor_shift_type positive_definite",
        indefinite);
  }
}

TEST_CASE("A right-hand side that is not finite gets stock's reason, in vectors of either type",
          "[direct][sharing][device][redirects][mixes-types]") {
  for (const char* options : {kAroundParts[0], kAroundParts[2]}) {
    for (const bool is_named : {false, true}) {
      check_scenario(options, [&] {
        Application application;
        first_iterates(application, on_bar);
        for (Vec v : {static_cast<Vec>(application.x), static_cast<Vec>(application.b)}) {
          if (is_named) OK(VecSetType(v, VECGRAFT));
        }
        fill(application.b, [](PetscInt i) { return scalar(i == 3 ? HUGE_VAL : 1); });
        return Scalars{iterate(application).back()};
      });
    }
  }
}

TEST_CASE("Ranks decide alike on a telescope, whose solver only some of them have",
          "[direct][parallel][sharing][device][redirects]") {
  const ScopedSetting weighs("-graft_if_faster", "1", backend() == "cuda" ? "1" : "0");
  const auto given = scoped_options("-pc_type telescope -telescope_pc_type lu -pc_telescope_reduction_factor " +
                                    std::to_string(ranks()));
  const OwnedMat A = make_mat(stencil(50, 50, ranks()), diffusion_values(1), MATAIJ, Split::even);
  const ScopedSetting adopts("-graft_adopt", "1", "0");
  const AllowingDirect serving;
  with_each_placement([&] {
    Application application;
    application.use(A);
    OK(MatCreateVecs(A, application.x.out(), application.b.out()));
    OK(VecSet(application.b, 1));
    OK(KSPSetErrorIfNotConverged(application.ksp, PETSC_TRUE));
    OK(KSPSolve(application.ksp, application.b, application.x));
    PetscInt iterations = 0;
    OK(KSPGetIterationNumber(application.ksp, &iterations));
    CHECK(iterations == 1);
  });
}

TEST_CASE("Frozen inner factors keep their values, on the device and on the host",
          "[direct][sharing][device][redirects]") {
  const auto frozen = [] {
    Application application;
    Scalars seen = first_iterates(application, on_bar);
    PC pc = nullptr;
    OK(KSPGetPC(application.ksp, &pc));
    OK(KSPSetReusePreconditioner(application.ksp, PETSC_TRUE));
    OK(MatShift(application.matrices.front(), 2));
    append(seen, iterate(application));
    OK(PCApply(pc, application.b, application.x));
    append(seen, local_values(application.x));
    OK(KSPSetReusePreconditioner(application.ksp, PETSC_FALSE));
    append(seen, iterate(application));
    return seen;
  };
  for (const char* options : kAroundParts) check_scenario(options, frozen);
}

TEST_CASE("A program may use and question its blocks' solvers", "[direct][sharing][device][redirects]") {
  const auto blocks_of = [](const Application& application) {
    PC pc = nullptr;
    KSP* solvers = nullptr;
    OK(KSPGetPC(application.ksp, &pc));
    OK(PCASMGetSubKSP(pc, nullptr, nullptr, &solvers));
    return solvers;
  };
  const auto solves_on_one_rank = [&] {
    Application application;
    Scalars seen = first_iterates(application, on_bar);
    if (rank() == ranks() - 1) {
      KSP solver = blocks_of(application)[0];
      Mat block = nullptr;
      std::array<OwnedVec, 2> vectors;
      OK(KSPGetOperators(solver, &block, nullptr));
      OK(MatCreateVecs(block, vectors[0].out(), vectors[1].out()));
      OK(VecSet(vectors[0], 1));
      OK(KSPSolve(solver, vectors[0], vectors[1]));
      append(seen, local_values(vectors[1]));
    }
    append(seen, iterate(application));
    return seen;
  };
  const auto asks_after_set_up = [&] {
    Application application;
    on_bar(application);
    OK(MatZeroEntries(application.matrices.front()));
    OK(KSPSetUp(application.ksp));
    OK(KSPSetUpOnBlocks(application.ksp));
    PC block = nullptr;
    PCFailedReason reason = PC_NOERROR;
    OK(KSPGetPC(blocks_of(application)[0], &block));
    OK(PCGetFailedReason(block, &reason));
    CHECK(reason == PC_FACTOR_NUMERIC_ZEROPIVOT);
    return Scalars{scalar(reason)};
  };
  const auto factors_again = [&] {
    Application application;
    Scalars seen = first_iterates(application, on_bar);
    PC block = nullptr;
    Mat matrix = nullptr;
    Mat factor = nullptr;
    OwnedMat other;
    MatFactorInfo info;
    OK(MatFactorInfoInitialize(&info));
    OK(KSPGetPC(blocks_of(application)[0], &block));
    OK(PCGetOperators(block, &matrix, nullptr));
    OK(PCFactorGetMatrix(block, &factor));
    OK(MatDuplicate(matrix, MAT_COPY_VALUES, other.out()));
    OK(MatShift(other, 1));
    if (rank() == 0) OK(MatLUFactorNumeric(factor, other, &info));
    append(seen, iterate(application));
    return seen;
  };
  const auto changes_one_rank = [&] {
    Application application;
    Scalars seen = first_iterates(application, on_bar);
    PC block = nullptr;
    OK(KSPGetPC(blocks_of(application)[0], &block));
    if (rank() == 0) OK(PCSetType(block, PCJACOBI));
    append(seen, iterate(application));
    return seen;
  };
  for (const auto& scenario :
       std::vector<std::function<Scalars()>>{solves_on_one_rank, asks_after_set_up, factors_again, changes_one_rank})
    check_scenario("-pc_type asm -sub_pc_type lu", scenario);
}

TEST_CASE_METHOD(AllowingDirect, "Inner direct solvers give stock's iterates whatever befalls the device",
                 "[direct][way-back][sharing][faults][inner-redirects]") {
  std::vector<std::pair<std::string, Builder>> all{
      {"-pc_type asm -pc_asm_local_blocks 2 -mat_partitioning_type current -sub_pc_type lu", on_bar},
      {"-ksp_type fgmres -pc_type mg -pc_mg_levels 3 -mg_levels_ksp_max_it 1 -mg_coarse_pc_type redundant", on_grid}};
  if (has_parallel_lu()) {
    all.emplace_back("-pc_type lu", on_bar);
    all.emplace_back("-ksp_type fgmres -pc_type fieldsplit -pc_fieldsplit_block_size 2 -fieldsplit_pc_type lu",
                     in_two_fields(MATAIJ));
  }
  for (const auto& one : all) check_mishaps(one.first, one.second);
}

}  // namespace
}  // namespace test
