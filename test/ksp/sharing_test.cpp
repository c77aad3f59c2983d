// Solves whose ranks share devices are the ones that were asked for.
#include "sharing_fixtures.hpp"

namespace test {
namespace {

struct Solver {
  KSPType method;
  PCType preconditioner;
  std::string options{};
  PetscInt block = 1;
};

// Three iterations show any difference in the preconditioner, which a converged solution would hide.
GraftCounters check_first_iterations(const Solver& solver, Split split = Split::uneven) {
  CAPTURE(solver.method, solver.preconditioner, solver.options);
  const auto given = scoped_options(solver.options);
  const bool transposes = solver.method == std::string(KSPBICG);
  return check_adoption(
      [&](StockSystem& s) {
        OK(MatDiagonalScale(s.A, transposes ? static_cast<Vec>(s.b) : nullptr, nullptr));
        if (!transposes) fill(s.x, [](PetscInt i) { return scalar(static_cast<double>(i % 3)); });
        use(s, solver.method, solver.preconditioner);
        OK(KSPSetInitialGuessNonzero(s.ksp, transposes ? PETSC_FALSE : PETSC_TRUE));
        OK(KSPSetTolerances(s.ksp, 0, 0, 1e30, 3));
        s.solve();
        OK(MatShift(s.A, 0.5));
        transposes ? OK(KSPSolveTranspose(s.ksp, s.b, s.x)) : s.solve();
      },
      MATAIJ, solver.block, split);
}

TEST_CASE("Preconditioners keep the blocks of the ranks", "[sharing][parallel][device]") {
  const std::vector<Solver> solvers{
      {KSPCG, PCNONE},
      {KSPCG, PCJACOBI, "-pc_jacobi_type rowmax"},
      {KSPBICG, PCPBJACOBI, "", 3},
      {KSPGMRES, PCBJACOBI},
      {KSPBICG, PCBJACOBI, "-sub_pc_factor_levels 2 -sub_pc_factor_mat_ordering_type rcm"},
      {KSPCG, PCBJACOBI, "-sub_pc_type icc -pc_bjacobi_local_blocks 3"},
      {KSPGMRES, PCBJACOBI, "-sub_pc_type sor -sub_pc_sor_its 2"},
      {KSPGMRES, PCBJACOBI, "-sub_pc_type jacobi"},
      {KSPBICG, PCASM, "-pc_asm_overlap 2"},
      {KSPBICG, PCASM, "-pc_asm_type interpolate"},
      {KSPGMRES, PCASM, "-pc_asm_type basic -sub_pc_factor_levels 1"},
      {KSPBICG, PCASM, "-mat_partitioning_type current -pc_asm_local_blocks 2"},
      {KSPGMRES, PCSOR, "-pc_sor_omega 1.3 -pc_sor_lits 2"},
      {KSPGMRES, PCSOR, "-pc_sor_local_forward 1 -pc_sor_its 2", 3},
      {KSPRICHARDSON, PCSOR},
      {KSPFGMRES, PCKSP, "-ksp_ksp_max_it 2"},
      {KSPGMRES, PCCOMPOSITE, "-pc_composite_pcs jacobi,bjacobi -pc_composite_type multiplicative"},
      {KSPCG, PCGAMG}};
  with_each_grouping([&](int size) {
    for (const Solver& solver : solvers) CHECK(was_shared(check_first_iterations(solver), size));
  });
}

TEST_CASE("Field splits stay on the devices", "[sharing][parallel][device][inner-redirects]") {
  const ScopedSetting strict("-graft_strict", "1", "0");
  with_each_grouping([&](int size) {
    for (const std::string type : {"additive", "symmetric_multiplicative", "schur -fieldsplit_ksp_max_it 2"}) {
      const Solver solver{KSPFGMRES, PCFIELDSPLIT, "-pc_fieldsplit_block_size 2 -pc_fieldsplit_type " + type, 2};
      CAPTURE(type);
      const auto given = scoped_options(solver.options);
      const auto scenario = [&](StockSystem& s) {
        for (OwnedVec* v : {&s.x, &s.b}) {
          v->reset();
          OK(MatCreateVecs(s.A, v->out(), nullptr));
        }
        OK(VecSet(s.b, 1));
        use(s, solver.method, solver.preconditioner);
        s.solve();
      };
      CHECK(was_shared(check_adoption(scenario, MATAIJ, 2), size));
    }
  });
}

TEST_CASE("Methods run with ranks that have no rows", "[sharing][parallel][device]") {
  with_each_grouping([&](int size) {
    for (const KSPType method : {KSPCR, KSPBCGS, KSPBCGSL, KSPTFQMR, KSPMINRES, KSPLGMRES, KSPGCR, KSPFCG, KSPPIPECG,
                                 KSPPGMRES, KSPCHEBYSHEV, KSPCGS}) {
      CHECK(was_shared(check_first_iterations({method, PCJACOBI}, Split::gap), size));
    }
    for (const PCType type : {PCBJACOBI, PCSOR})
      CHECK(was_shared(check_first_iterations({KSPGMRES, type}, Split::gap), size));
  });
}

TEST_CASE("IBCGS has stock's iterates on a device, on either side and with a lagging norm", "[sharing][device]") {
  for (const char* options : {"", "-ksp_pc_side right", "-ksp_lag_norm 1", "-ksp_norm_type none"}) {
    if (complex_scalars) continue;
    CAPTURE(options);
    const Solver solver{KSPIBCGS, PCBJACOBI, options};
    CHECK(was_adopted(check_first_iterations(solver)));
    with_each_grouping([&](int size) { CHECK(was_shared(check_first_iterations(solver), size)); });
  }
}

TEST_CASE("What cannot be shared is left to all cores", "[sharing][parallel][device]") {
  with_each_grouping([&](int /*size*/) {
    for (const Solver& solver :
         {Solver{KSPFGMRES, PCBJACOBI, "-sub_ksp_type gmres"},
          {KSPGMRES, PCBJACOBI, "-sub_pc_type lu"},
          {KSPGMRES, PCASM, "-mat_partitioning_type current -pc_asm_local_blocks 2 -pc_asm_local_type multiplicative"},
          {KSPGMRES, PCJACOBI, "-ksp_type fbcgsr -ksp_pc_side right"}}) {
      if (complex_scalars && solver.preconditioner == std::string(PCJACOBI)) continue;
      CHECK(moved_nothing(check_first_iterations(solver)));
    }
  });
}

TEST_CASE("A factor that needs a shift, or that is older than its matrix, is PETSc's", "[sharing][parallel][device]") {
  with_each_grouping([&](int /*size*/) {
    check_adoption([](StockSystem& s) {
      const auto given = scoped_options("-sub_pc_factor_shift_type positive_definite -ksp_max_it 3");
      OK(MatSetValue(s.A, 0, 0, -1, INSERT_VALUES));
      assemble(s.A);
      use(s, KSPGMRES, PCBJACOBI);
      s.solve();
    });
    check_adoption([](StockSystem& s) {
      const auto given = scoped_options("-ksp_reuse_preconditioner 1 -ksp_max_it 3");
      use(s, KSPGMRES, PCBJACOBI);
      OK(KSPSetUp(s.ksp));
      OK(KSPSetUpOnBlocks(s.ksp));
      OK(MatShift(s.A, 3));
      s.solve();
    });
  });
}

TEST_CASE("A null space is removed, and the blocks' solvers tell of their work", "[sharing][parallel][device]") {
  with_each_grouping([&](int size) {
    const auto scenario = [](StockSystem& s) {
      OwnedVec wave;
      Handle<MatNullSpace, MatNullSpaceDestroy> space;
      OK(VecDuplicate(s.b, wave.out()));
      fill(wave, [](PetscInt i) { return scalar(i % 2 == 0 ? 1 : -1); });
      OK(VecNormalize(wave, nullptr));
      OK(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 1, wave.out(), space.out()));
      OK(MatSetNullSpace(s.A, space));
      use(s, KSPGMRES, PCBJACOBI);
      s.solve();
      KSP* blocks = nullptr;
      std::array<PetscInt, 2> counts{};
      OK(PCBJacobiGetSubKSP(s.pc(), nullptr, nullptr, &blocks));
      OK(KSPGetIterationNumber(blocks[0], counts.data()));
      OK(KSPGetTotalIterations(blocks[0], &counts[1]));
      const std::string view = viewed(PETSC_COMM_WORLD, [&](PetscViewer viewer) { OK(KSPView(s.ksp, viewer)); });
      return Scalars{scalar(static_cast<double>(counts[0])), scalar(static_cast<double>(counts[1])),
                     scalar(static_cast<double>(view.size()))};
    };
    CHECK(was_shared(check_sights(scenario), size));
  });
}

// On the first rank alone, it reads the solution through a pointer, and once changes it there.
TEST_CASE("One rank's monitor sees the solution, and what it writes is seen", "[sharing][parallel][device]") {
  struct Sight {
    PetscScalar* x;
    Scalars seen;
  };
  const auto monitor = [](KSP, PetscInt iteration, PetscReal, void* context) {
    auto& sight = *static_cast<Sight*>(context);
    sight.seen.push_back(sight.x[0]);
    if (iteration == 2) sight.x[0] += 1;
    return static_cast<PetscErrorCode>(0);
  };
  with_each_grouping([&](int size) {
    const auto scenario = [&](StockSystem& s) {
      PetscScalar* array = nullptr;
      OK(VecGetArray(s.x, &array));
      Sight sight{array, {1}};
      OK(VecRestoreArray(s.x, &array));
      use(s, KSPCG, PCJACOBI);
      OK(KSPSetTolerances(s.ksp, 0, 0, 1e30, 6));
      if (rank() == ranks() - 1) OK(KSPMonitorSet(s.ksp, monitor, &sight, nullptr));
      s.solve();
      return sight.seen;
    };
    CHECK(was_shared(check_sights(scenario), size));
  });
}

TEST_CASE("An inner solver's monitor sees its vectors, and the solve stays on the devices",
          "[sharing][parallel][device]") {
  const auto monitor = [](KSP ksp, PetscInt, PetscReal, void* context) {
    Vec solution = nullptr;
    OK(KSPGetSolution(ksp, &solution));
    for (const PetscScalar value : local_values(solution)) static_cast<Scalars*>(context)->push_back(value);
    return static_cast<PetscErrorCode>(0);
  };
  const auto given = scoped_options("-ksp_max_it 2 -ksp_ksp_type cg -ksp_ksp_max_it 2 -ksp_pc_type bjacobi");
  const ScopedSetting strict("-graft_strict", "1", "0");
  with_each_grouping([&](int size) {
    const auto scenario = [&](StockSystem& s) {
      Scalars seen;
      KSP inner = nullptr;
      use(s, KSPFGMRES, PCKSP);
      OK(PCKSPGetKSP(s.pc(), &inner));
      OK(KSPMonitorSet(inner, monitor, &seen, nullptr));
      s.solve();
      return seen;
    };
    CHECK(was_shared(check_sights(scenario), size));
  });
}

TEST_CASE("A convergence test builds the solution and the residual", "[sharing][parallel][device]") {
  const auto test = [](KSP ksp, PetscInt iteration, PetscReal, KSPConvergedReason* reason, void* context) {
    Vec solution = nullptr;
    OwnedVec residual;
    OK(KSPBuildSolution(ksp, nullptr, &solution));
    *static_cast<Scalars*>(context) = local_values(solution);
    OK(KSPBuildResidual(ksp, nullptr, nullptr, residual.out()));
    for (const PetscScalar value : local_values(residual)) static_cast<Scalars*>(context)->push_back(value);
    *reason = iteration == 3 ? KSP_CONVERGED_ITS : KSP_CONVERGED_ITERATING;
    return static_cast<PetscErrorCode>(0);
  };
  with_each_grouping([&](int size) {
    for (const KSPType method : {KSPCG, KSPFGMRES, KSPBCGS}) {
      const auto scenario = [&](StockSystem& s) {
        Scalars seen;
        use(s, method, PCBJACOBI);
        OK(KSPSetConvergenceTest(s.ksp, test, &seen, nullptr));
        s.solve();
        seen.push_back(1);
        return seen;
      };
      CHECK(was_shared(check_sights(scenario), size));
    }
  });
}

// As DOLFINx's are.
TEST_CASE("Vectors may be on a duplicate of the solver's communicator", "[sharing][parallel][device]") {
  MPI_Comm duplicate = MPI_COMM_NULL;
  MPI_Comm_dup(PETSC_COMM_WORLD, &duplicate);
  with_each_grouping([&](int size) {
    const auto scenario = [&](StockSystem& s) {
      for (OwnedVec* v : {&s.x, &s.b}) {
        v->reset();
        OK(VecCreateMPI(duplicate, s.layout.local(), s.layout.size, v->out()));
      }
      OK(VecSet(s.b, 1));
      use(s, KSPGMRES, PCBJACOBI);
      s.solve();
    };
    CHECK(was_shared(check_adoption(scenario), size));
  });
  MPI_Comm_free(&duplicate);
}

TEST_CASE_METHOD(Adopting, "Groups need not be consecutive, nor have all ranks", "[sharing][parallel][device]") {
  const Problem problem = diffusion(8);
  const auto solution = [&](MPI_Comm comm, PCType type) {
    OwnedMat A;
    OwnedVec x;
    OwnedVec b;
    PetscInt begin = 0;
    PetscInt end = 0;
    const PetscInt size = problem.pattern.rows;
    OK(MatCreateAIJ(comm, PETSC_DECIDE, PETSC_DECIDE, size, size, 7, nullptr, 7, nullptr, A.out()));
    OK(MatGetOwnershipRange(A, &begin, &end));
    for (PetscInt i = begin; i < end; ++i) {
      for (const PetscInt j : problem.pattern.entries[i]) OK(MatSetValue(A, i, j, problem.values(i, j), INSERT_VALUES));
    }
    assemble(A);
    OK(MatCreateVecs(A, x.out(), b.out()));
    OK(VecSet(b, 1));
    OK(KSPSolve(make_ksp(A, type == std::string(PCSOR) ? KSPCG : KSPBICG, type), b, x));
    return local_values(x);
  };
  // Even ranks first; and then all but the first.
  for (const auto& [colour, key] : {std::pair(0, rank() % 2), std::pair(rank() == 0 ? 0 : 1, 0)}) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(PETSC_COMM_WORLD, colour, key, &comm);
    const Scalars expected = solution(comm, PCJACOBI);
    with_each_grouping([&](int /*size*/) {
      for (const PCType type : {PCASM, PCSOR, PCGRAFTAMG}) {
        Scalars found;
        CHECK(anywhere(cost_of([&] { found = solution(comm, type); }).kernel_launches > 0));
        for (std::size_t i = 0; i < found.size(); ++i)
          CHECK(PetscAbsScalar(found[i] - expected[i]) <= 1e3 * solver_tolerance * PetscAbsScalar(expected[i]));
      }
    });
    MPI_Comm_free(&comm);
  }
}

TEST_CASE_METHOD(Adopting, "The pattern travels once, and iterations move numbers only",
                 "[sharing][parallel][device]") {
  const ScopedSetting shares("-graft_share", "1", "0");
  const ScopedSetting one_group("-graft_ranks_per_device", std::to_string(ranks()), "0");
  const Problem problem = diffusion(12);
  const AmgSystem system(problem, KSPCG, PCNONE, MATAIJ);
  const auto uploaded = [&] { return cost_of([&] { iterations_of(system); }).bytes_to_device; };
  const PetscInt64 vector = rank() == 0 ? problem.pattern.rows * scalar_bytes : 0;
  const PetscInt64 values = rank() == 0 ? problem.pattern.nonzeros() * scalar_bytes : 0;
  CHECK(uploaded() >= vector + values + values / scalar_bytes * 4);
  CHECK(uploaded() == vector);
  OK(MatShift(system.A, 1));
  CHECK(uploaded() == vector + values);
  for (const PCType type : {PCJACOBI, PCBJACOBI, PCASM}) {
    const GraftCounters cost = cost_of_iterations(system.A, KSPCG, type, 4);
    CHECK(cost.bytes_to_device == 0);
    CHECK(cost.bytes_to_host <= 20 * scalar_bytes);
  }
  // Kokkos Kernels' product takes no dot along.
  CHECK(cost_of_iterations(system.A, KSPCG, PCJACOBI, 10).kernel_launches <= (backend() == "kokkos" ? 40 : 30));
}

TEST_CASE_METHOD(Adopting, "Multigrid sees a group's rows as one matrix", "[sharing][parallel][device]") {
  const ScopedSetting serves("-graft_amg", "1", "0");
  const ScopedSetting from_size("-graft_amg_rows", "200", "200");
  const Problem problem = truss(24, 5);
  const AmgSystem apart(problem, KSPCG, PCGRAFTAMG, MATAIJ);
  apart.give_rigid_motions(problem);
  const PetscInt expected = iterations_of(apart);
  with_each_grouping([&](int size) {
    const AmgSystem system(problem, KSPCG, has_redirects() ? PCGAMG : PCGRAFTAMG, MATAIJ);
    const ScopedOption keeps("-pc_gamg_reuse_interpolation", "1");
    OK(KSPSetFromOptions(system.ksp));
    system.give_rigid_motions(problem);
    CHECK(was_shared(cost_of([&] { CHECK(iterations_of(system) <= expected + 3); }), size));
    const int groups = (ranks() + size - 1) / size;
    CHECK(system.figure("ranks=") == groups);
    OK(MatScale(system.A, 2));
    CHECK(iterations_of(system) <= expected + 3);
    CHECK(system.figure("refreshes since the last=") == 1);
  });
}

}  // namespace
}  // namespace test
