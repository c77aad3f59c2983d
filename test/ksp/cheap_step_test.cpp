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

PC first_block_of(const StockSystem& s) {
  KSP* blocks = nullptr;
  PC pc = nullptr;
  PCType type = nullptr;
  OK(PCGetType(s.pc(), &type));
  OK((std::string(type) == PCASM ? PCASMGetSubKSP : PCBJacobiGetSubKSP)(s.pc(), nullptr, nullptr, &blocks));
  OK(KSPGetPC(blocks[0], &pc));
  return pc;
}

double flops_of(const std::function<void()>& work) {
  std::array<PetscLogDouble, 2> flops{};
  OK(PetscGetFlops(flops.data()));
  work();
  OK(PetscGetFlops(&flops[1]));
  return flops[1] - flops[0];
}

TEST_CASE("The host factors a block's new values only when it uses them, and then as they were",
          "[sharing][parallel][device][redirects]") {
  const std::vector<std::tuple<std::string, MatType, PetscInt>> cases{
      {"-pc_type bjacobi", MATAIJ, 1}, {"-pc_type bjacobi", MATBAIJ, 3}, {"-pc_type asm -sub_pc_type icc", MATAIJ, 1}};
  with_each_grouping([&](int size) {
    for (const auto& [options, type, block] : cases) {
      CAPTURE(options, type);
      const auto given = scoped_options(options + " -sub_pc_factor_levels 1");
      std::vector<double> late_flops;
      const auto scenario = [&](StockSystem& s) {
        use(s, KSPGMRES, PCBJACOBI);
        s.solve();
        Mat F = nullptr;
        OK(PCFactorGetMatrix(first_block_of(s), &F));
        for (const double shift : {1, 2}) {
          OK(MatShift(s.A, shift));
          s.solve();
        }
        OK(MatShift(s.A, 50));
        OwnedVec x;
        OwnedVec b;
        OK(MatCreateVecs(F, x.out(), b.out()));
        OK(VecSet(b, 1));
        const double first = flops_of([&] { OK(MatSolve(F, b, x)); });
        late_flops.push_back(first - flops_of([&] { OK(MatSolve(F, b, x)); }));
        s.solve();
        return local_values(x);
      };
      CHECK(was_shared(check_sights(scenario, type, block), size));
      CHECK(late_flops[0] == 0);
      CHECK(late_flops[1] > 0);
    }
  });
}

TEST_CASE("A zero pivot in a block's new values gives stock's reasons", "[sharing][parallel][device]") {
  const auto given = scoped_options("-sub_pc_factor_shift_type none");
  with_each_grouping([&](int /*size*/) {
    for (const bool sets_up_first : {false, true}) {
      check_sights([&](StockSystem& s) {
        use(s, KSPGMRES, PCBJACOBI);
        Scalars seen;
        for (const double corner : {9, 0, 8, 7}) {
          KSPConvergedReason reason{};
          PCFailedReason failure{};
          if (rank() == 0) OK(MatSetValue(s.A, 0, 0, corner, INSERT_VALUES));
          assemble(s.A);
          if (sets_up_first) {
            OK(KSPSetUp(s.ksp));
            OK(KSPSetUpOnBlocks(s.ksp));
          } else {
            s.solve();
          }
          OK(PCGetFailedReason(first_block_of(s), &failure));
          s.solve();
          OK(KSPGetConvergedReason(s.ksp, &reason));
          CHECK((corner != 0 || reason == KSP_DIVERGED_PC_FAILED));
          seen.insert(seen.end(), {scalar(reason), scalar(failure)});
        }
        use(s, KSPGMRES, PCBJACOBI);
        s.solve();
        return seen;
      });
    }
  });
}

}  // namespace
}  // namespace test
