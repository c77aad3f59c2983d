// BAIJ, SBAIJ, and AIJ that is made of blocks, in adopted solves.
#include "application_fixtures.hpp"
#include "block_fixtures.hpp"

namespace test {
namespace {

// Any work on the host is an error.
struct OnDeviceOnly {
  ScopedSetting strict{"-graft_strict", has_device_memory() && redirects_reach_petsc() ? "1" : "0", "0"};
};

TEST_CASE_METHOD(OnDeviceOnly, "Block preconditioners are PETSc's, for each block size", "[adopt][blocks]") {
  for (const PetscInt block : {1, 2, 3, 4, 5, 6, 7, 8, 9, 12}) {
    std::vector<BlockCase> cases = block_cases(block);
    std::rotate(cases.begin(), cases.begin() + block % 3, cases.end());
    for (const BlockCase& one : thinned(cases)) CHECK(was_adopted(check_block_case(one)));
  }
}

TEST_CASE("Sweeps in which PETSc has a fault of its own give its results", "[adopt][blocks][sharing]") {
  with_each_placement([] {
    check_block_case({MATBAIJ, 1, "-pc_type sor"});
    check_block_case({MATBAIJ, 1, "-sub_pc_type sor -sub_pc_sor_its 2"});
    check_block_case({MATSBAIJ, 1, "-pc_type sor -pc_sor_omega 1.2 -pc_sor_its 2 -pc_sor_lits 2", true});
  });
}

TEST_CASE_METHOD(OnDeviceOnly, "Ranks that share a device keep their block preconditioners",
                 "[sharing][blocks][parallel][device]") {
  with_each_grouping([&](int size) {
    for (PetscInt block = size % 3 + 1; block <= 9; block += 3) {
      for (const BlockCase& one : block_cases(block)) CHECK(was_shared(check_block_case(one), size));
    }
    CHECK(was_shared(check_block_case({MATBAIJ, 3, "-sub_pc_type ilu", false, true}, Split::gap), size));
    CHECK(was_shared(check_block_case({MATSBAIJ, 2, "-pc_type jacobi", true}, Split::gap), size));
  });
}

TEST_CASE_METHOD(OnDeviceOnly, "Block preconditioners smooth in multigrid", "[adopt][blocks]") {
  for (const char* smoother : {PCSOR, PCPBJACOBI, PCBJACOBI}) {
    const ScopedOption type("-mg_levels_pc_type", smoother);
    const auto options = scoped_options("-mg_levels_ksp_type richardson -mg_coarse_pc_type jacobi -pc_mg_levels 2");
    CAPTURE(smoother);
    const BlockCase given{MATBAIJ, 3, ""};
    CHECK(was_adopted(check_adoption(
        [&](StockSystem& s) {
          make_block_system(s, given);
          Pattern identity(s.layout.size, s.layout.size);
          identity.block = given.block;
          for (PetscInt i = 0; i < identity.rows; ++i) identity.add(i, i);
          use(s, KSPGMRES, PCMG);
          KSP coarse = nullptr;
          OK(PCMGSetInterpolation(s.pc(), 1,
                                  make_mat(
                                      identity, [](auto, auto) { return scalar(0.5); }, MATAIJ)));
          OK(LOOKED_UP(PCMGGetCoarseSolve)(s.pc(), &coarse));
          OK(KSPSetOperators(coarse, s.A, s.A));
          OK(KSPSetTolerances(s.ksp, 0, 0, 1e30, 2));
          s.solve();
        },
        MATAIJ, given.block)));
  }
}

void set_first_block(const StockSystem& s, const Scalars& by_rows) {
  const PetscInt first = s.layout.begin / s.layout.block;
  OK(MatSetValuesBlocked(s.A, 1, &first, 1, &first, by_rows.data(), INSERT_VALUES));
  assemble(s.A);
}

// The reason, the preconditioner's, and the solution.
Scalars outcome(const StockSystem& s) {
  KSPConvergedReason reason{};
  PCFailedReason failure{};
  OK(KSPSetTolerances(s.ksp, 0, 0, 1e30, 1));
  s.solve();
  OK(KSPGetConvergedReason(s.ksp, &reason));
  OK(PCGetFailedReason(s.pc(), &failure));
  if (failure != PC_NOERROR) OK(VecSet(s.x, 1));
  return {scalar(reason), scalar(failure)};
}

TEST_CASE("A singular block is shifted, or fails, as in PETSc", "[adopt][blocks][serial]") {
  const ScopedOption amount("-pc_factor_shift_amount", "0.5");
  for (const PetscInt block : {2, 3, 4, 5, 7, 8, 15}) {
    for (const std::string shift : {"inblocks", "none"}) {
      for (const PetscInt empty : {PetscInt{0}, block - 1}) {
        CAPTURE(block, shift, empty);
        const ScopedOption type("-pc_factor_shift_type", shift);
        check_sights(
            [&](StockSystem& s) {
              make_block_system(s, {MATBAIJ, block, ""});
              Scalars values(static_cast<std::size_t>(block * block), 0);
              for (PetscInt k = 0; k < block; ++k) values[k * block + k] = k == empty ? 0 : 4;
              set_first_block(s, values);
              use(s, KSPGMRES, PCILU);
              return outcome(s);
            },
            MATAIJ, block);
      }
    }
  }
}

TEST_CASE_METHOD(Adopting, "What PETSc refuses to do with blocks stays an error", "[adopt][blocks][serial]") {
  const std::vector<std::pair<BlockCase, std::string>> refused{
      {{MATBAIJ, 3, "-pc_type sor -pc_sor_omega 1.2"}, "relaxation factor"},
      {{MATSBAIJ, 3, "-pc_type sor", true}, "block size > 1"},
      {{MATBAIJ, 3, "-pc_type ilu -pc_factor_shift_type positive_definite"}, "MAT_SHIFT_INBLOCKS"},
      {{MATSBAIJ, 3, "-pc_type icc -pc_factor_mat_ordering_type rcm", true}, "reordering"}};
  for (const auto& [given, message] : refused) {
    const auto options = scoped_options(given.options);
    StockSystem s(MATAIJ, 3);
    make_block_system(s, given);
    use(s, KSPGMRES, PCNONE);
    CHECK(fails_with(KSPSolve(s.ksp, s.b, s.x), message));
  }
  StockSystem s(MATAIJ, 2);
  make_block_system(s, {MATBAIJ, 2, ""});
  set_first_block(s, {1, 1, 1, 1});
  const ScopedOption raises("-ksp_error_if_not_converged", "1");
  use(s, KSPGMRES, PCILU);
  CHECK(fails_with(KSPSolve(s.ksp, s.b, s.x), PETSC_ERR_MAT_LU_ZRPVT));
}

TEST_CASE("SBAIJ's diagonal blocks count as they do in PETSc, if they are not symmetric", "[adopt][blocks]") {
  for (const PetscInt block : {3, 8}) {
    for (const char* inner : {PCJACOBI, PCICC}) {
      CAPTURE(block, inner);
      const ScopedOption type("-sub_pc_type", inner);
      check_sights(
          [&](StockSystem& s) {
            make_block_system(s, {MATSBAIJ, block, "", true});
            use(s, KSPGMRES, PCBJACOBI);
            outcome(s);
            Scalars upper(static_cast<std::size_t>(block * block), 0);
            for (PetscInt k = 0; k < block * block; ++k)
              upper[k] = k / block == k % block ? 9 : k / block < k % block ? 2 : 0;
            set_first_block(s, upper);
            OK(KSPSetInitialGuessNonzero(s.ksp, PETSC_TRUE));
            return outcome(s);
          },
          MATAIJ, block);
    }
  }
}

TEST_CASE("ICC with fill is left to PETSc for blocks", "[adopt][blocks]") {
  for (const BlockCase& given : {BlockCase{MATBAIJ, 1, "", true}, BlockCase{MATSBAIJ, 3, "", true}}) {
    const auto options = scoped_options("-sub_pc_type icc -sub_pc_factor_levels 1");
    CHECK(check_block_case(given).host_fallbacks == 0);
  }
}

TEST_CASE("The halves of a block ICC are PETSc's", "[adopt][blocks][serial]") {
  for (const MatType type : {MATSBAIJ, MATAIJ}) {
    CAPTURE(type);
    if (complex_scalars && std::string(type) == MATAIJ) continue;  // its halves need real pivots
    CHECK(was_adopted(check_block_case({type, 3, "-pc_type icc -ksp_pc_side symmetric", true})));
  }
}

TEST_CASE("A block matrix's changes reach the device, whether or not PETSc notes them", "[adopt][blocks]") {
  const std::vector<std::function<void(StockSystem&)>> changes{
      [](StockSystem& s) { OK(MatRetrieveValues(s.A)); },
      [](StockSystem& s) { OK(MatRealPart(s.A)); },
      [](StockSystem& s) {
        const OwnedVec scale = make_vec(s.layout, VECSTANDARD);
        fill(scale, [](PetscInt i) { return scalar(1 + static_cast<double>(i % 4) / 8); });
        OK(MatDiagonalScale(s.A, scale, scale));
      },
      [](StockSystem& s) {
        Mat own = nullptr;
        PetscScalar* values = nullptr;
        OK(MatGetDiagonalBlock(s.A, &own));
        OK((type_of(own) == MATSEQBAIJ ? MatSeqBAIJGetArray : MatSeqSBAIJGetArray)(own, &values));
        s.solve();
        if (rank() == 0) values[0] *= 3;
      },
      [](StockSystem& s) {
        OwnedMat copy;
        OK(MatDuplicate(s.A, MAT_COPY_VALUES, copy.out()));
        OK(MatScale(copy, 3));
        OK(KSPSetOperators(s.ksp, copy, copy));
      },
      [](StockSystem& s) {
        OK(MatSetOption(s.A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
        OK(MatSetOption(s.A, MAT_NEW_NONZERO_LOCATIONS, PETSC_TRUE));
        if (rank() == 0) OK(MatSetValue(s.A, 1, s.layout.size - 1, 4, INSERT_VALUES));
        assemble(s.A);
      }};
  const auto play = [&] {
    for (const MatType type : {MATBAIJ, MATSBAIJ}) {
      for (std::size_t c = 0; c < changes.size(); ++c) {
        CAPTURE(type, c);
        // PETSc stores the wrong number of SBAIJ's values.
        const bool stores = std::string(type) == MATBAIJ;
        if (c == 0 && !stores) continue;
        const BlockCase given{type, 2, "", std::string(type) == MATSBAIJ};
        CHECK(was_adopted(check_adoption(
            [&](StockSystem& s) {
              make_block_system(s, given);
              OK(MatSetOption(s.A, MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE));
              if (stores) OK(MatStoreValues(s.A));
              set_values(s.A, s.pattern, block_values(given, 2));
              use(s, KSPGMRES, PCNONE);
              OK(KSPSetTolerances(s.ksp, 0, 0, 1e30, 3));
              s.solve();
              changes[c](s);
              s.solve();
            },
            MATAIJ, 2)));
      }
    }
  };
  play();
  if (has_device_memory()) with_each_grouping([&](int /*size*/) { play(); });
}

TEST_CASE("A block factor is viewed as PETSc's own", "[adopt][blocks][serial]") {
  for (const BlockCase& given :
       {BlockCase{MATBAIJ, 3, "-pc_type ilu"}, BlockCase{MATBAIJ, 2, "-pc_type ilu -pc_factor_levels 1"}}) {
    const auto options = scoped_options(given.options);
    std::vector<std::string> views;
    check_adoption(
        [&](StockSystem& s) {
          make_block_system(s, given);
          use(s, KSPGMRES, PCNONE);
          s.solve();
          views.push_back(viewed(PETSC_COMM_WORLD, [&](PetscViewer viewer) { OK(PCView(s.pc(), viewer)); }));
        },
        MATAIJ, given.block);
    CHECK(views[1] == views[0]);
  }
}

}  // namespace
}  // namespace test
