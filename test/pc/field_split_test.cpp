// Nests and field splits stay on the device.
#include "application_fixtures.hpp"

namespace test {
namespace {

enum class Storage { aij, nest, nest_with_nest_vectors };

// Fields of diffusion, each weakly coupled to the next. The last block is negative, as that of a stabilised flow is.
Builder coupled(Storage storage, PetscInt fields = 2, const std::function<void(Application&, PC)>& adjust = {}) {
  return [=](Application& application) {
    const Values weak = [](PetscInt i, PetscInt j) { return scalar(i == j ? 0.3 : i < j ? 0.05 : -0.04); };
    std::vector<Mat> blocks(fields * fields);
    for (PetscInt f = 0; f < fields; ++f) {
      blocks[f * fields + f] = application.keep(bar_diffusion(f + 1));
      if (f == 0) continue;
      blocks[f * fields + f - 1] = application.keep(make_mat(bar(), weak, MATAIJ));
      OwnedMat transposed;
      OK(MatCreateTranspose(blocks[f * fields + f - 1], transposed.out()));
      // A product with a virtual transpose is not in every PETSc.
      blocks[(f - 1) * fields + f] =
          application.keep(fields > 2 ? std::move(transposed) : make_mat(bar(), weak, MATAIJ));
    }
    OK(MatScale(blocks.back(), -1));
    OwnedMat nest;
    OK(MatCreateNest(PETSC_COMM_WORLD, fields, nullptr, fields, nullptr, blocks.data(), nest.out()));
    if (storage == Storage::nest_with_nest_vectors) OK(MatNestSetVecType(nest, VECNEST));
    std::vector<IS> sets(fields);
    OK(MatNestGetISs(nest, sets.data(), nullptr));
    Mat A = application.keep(std::move(nest));
    if (storage == Storage::aij) {
      OwnedMat whole;
      OK(MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, whole.out()));
      A = application.keep(std::move(whole));
    }
    application.use(A);
    PC pc = nullptr;
    OK(KSPGetPC(application.ksp, &pc));
    for (IS set : sets) OK(PCFieldSplitSetIS(pc, nullptr, set));
    if (adjust) adjust(application, pc);
    application.change = [A, first = blocks[0], storage] {
      OK(MatScale(storage == Storage::aij ? A : first, 1.5));
      assemble(A);
    };
  };
}

// The defaults of a Schur split would iterate to a tolerance.
const std::string split = "-ksp_type fgmres -pc_type fieldsplit -fieldsplit_0_ksp_type preonly ";
const std::string schur = split + "-pc_fieldsplit_type schur -fieldsplit_1_ksp_max_it 2 ";

TEST_CASE("A nest multiplies on the device", "[sharing][device]") {
  with_each_placement([] {
    CHECK(check_application("-ksp_type bicg -pc_type jacobi", coupled(Storage::nest, 3)) < less_than_a_vector);
    for (const std::string method : {"gmres -pc_type none", "bcgs -pc_type jacobi", "minres -pc_type none"}) {
      CHECK(check_application("-ksp_type " + method, coupled(Storage::nest_with_nest_vectors)) < less_than_a_vector);
    }
  });
}

TEST_CASE("Every kind of field split stays on the device", "[sharing][device][inner-redirects]") {
  const std::vector<std::string> all{
      split + "-pc_fieldsplit_type additive", split + "-pc_fieldsplit_type multiplicative",
      schur + "-pc_fieldsplit_schur_precondition selfp -pc_fieldsplit_schur_fact_type upper",
      schur + "-pc_fieldsplit_schur_precondition a11 -pc_fieldsplit_schur_fact_type diag",
      schur +
          "-pc_fieldsplit_schur_precondition self -fieldsplit_1_pc_type lsc -fieldsplit_1_lsc_ksp_type preonly "
          "-fieldsplit_1_lsc_pc_type jacobi -pc_fieldsplit_schur_fact_type lower"};
  const auto with_own_matrix = [](Application& application, PC pc) {
    OK(PCFieldSplitSetSchurPre(pc, PC_FIELDSPLIT_SCHUR_PRE_USER, application.keep(bar_diffusion(7))));
  };
  std::size_t turn = 0;
  with_each_placement([&] {
    for (const Storage storage : {Storage::aij, Storage::nest, Storage::nest_with_nest_vectors}) {
      CAPTURE(storage);
      for (const std::string& options : all) {
        if (ranks() == 1 || ++turn % 2 == 0) CHECK(check_application(options, coupled(storage)) < less_than_a_vector);
      }
      CHECK(check_application(schur, coupled(storage, 2, with_own_matrix)) < less_than_a_vector);
    }
    CHECK(check_application(split + "-pc_fieldsplit_type symmetric_multiplicative", coupled(Storage::nest, 3)) <
          less_than_a_vector);
  });
}

const std::string pairs = "-pc_fieldsplit_block_size 4 -pc_fieldsplit_0_fields 0,1 -pc_fieldsplit_1_fields 2,3 ";
const std::string nested = schur + pairs + "-fieldsplit_0_pc_type fieldsplit -fieldsplit_0_pc_fieldsplit_block_size 2";

// Four unknowns at each point.
void interlaced(Application& application) {
  const Values values = diffusion_values(1);
  const Values dominant = [&](PetscInt i, PetscInt j) { return values(i, j) * scalar(i == j ? 5 : 1); };
  Mat A = application.keep(make_mat(blocked(stencil(1, 1, 400), 4, true), dominant, MATAIJ));
  application.use(A);
  application.change = [A] { OK(MatShift(A, 0.5)); };
}

TEST_CASE("Splits inside splits and inside a composite stay on the device", "[sharing][device][inner-redirects]") {
  const std::string composite =
      "-pc_type composite -pc_composite_type multiplicative -pc_composite_pcs fieldsplit,bjacobi "
      "-sub_0_pc_fieldsplit_block_size 4";
  with_each_placement([&] {
    for (const std::string& options : {nested, composite})
      CHECK(check_application(options, interlaced) < less_than_a_vector);
  });
}

// As a multiple of the matrix's values.
double upload_after_change(const std::string& options) {
  const auto given = scoped_options(options);
  const Adopting adopting;
  Application application;
  interlaced(application);
  Mat A = application.matrices.front();
  OK(MatCreateVecs(A, application.x.out(), application.b.out()));
  OK(VecSet(application.b, 1));
  OK(KSPSetTolerances(application.ksp, 0, 0, 1e30, 1));
  const auto solve = [&] { OK(KSPSolve(application.ksp, application.b, application.x)); };
  solve();
  const GraftCounters unchanged = cost_of(solve);
  application.change();
  MatInfo info{};
  OK(MatGetInfo(A, MAT_GLOBAL_SUM, &info));
  return summed(static_cast<double>((cost_of(solve) - unchanged).bytes_to_device)) / (info.nz_used * scalar_bytes);
}

TEST_CASE("A split's submatrices take new values from the device's copy", "[sharing][device][inner-redirects]") {
  const auto check = [&] {
    for (const std::string& options : {split, schur + pairs, nested}) {
      CAPTURE(options);
      CHECK(upload_after_change(options) == Approx(1).margin(0.05));
    }
  };
  check();
  with_each_grouping([&](int size) {
    if (size == ranks()) check();
  });
}

TEST_CASE("A split's submatrices on the host follow new values and a new pattern, bit for bit",
          "[sharing][inner-redirects]") {
  const Adopting adopting;
  for (const std::string& fields : {pairs, std::string("-pc_fieldsplit_block_size 2")}) {
    const auto briefly = scoped_options("-ksp_max_it 1");
    const auto given = scoped_options(schur + fields);
    Application application;
    interlaced(application);
    Mat A = application.matrices.front();
    OK(MatCreateVecs(A, application.x.out(), application.b.out()));
    OK(MatSetOption(A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
    PC pc = nullptr;
    OK(KSPGetPC(application.ksp, &pc));
    for (PetscInt step = 0; step < 7; ++step) {
      CAPTURE(fields, step);
      OK(VecSetRandom(application.b, nullptr));
      OK(VecShift(application.b, 1));
      OK(MatDiagonalScale(A, application.b, nullptr));
      if (step == 3 && rank() == 0) OK(MatSetValue(A, 0, 1598, 0.125, INSERT_VALUES));
      assemble(A);
      OK(KSPSolve(application.ksp, application.b, application.x));
      std::array<Mat, 4> parts{};
      std::array<IS, 2> sets{};
      OK(PCFieldSplitGetSchurBlocks(pc, parts.data(), &parts[1], &parts[2], &parts[3]));
      for (const PetscInt f : {0, 1}) OK(PCFieldSplitGetISByIndex(pc, f, &sets[f]));
      for (const int f : {0, 1}) {
        OwnedMat fresh;
        PetscBool is_equal = PETSC_FALSE;
        OK(MatCreateSubMatrix(A, sets[f], sets[f], MAT_INITIAL_MATRIX, fresh.out()));
        OK(MatEqual(fresh, parts[3 * f], &is_equal));
        CHECK(is_equal == PETSC_TRUE);
      }
      std::array<PetscReal, 5> norms{};
      for (const int k : {0, 1, 2, 3}) OK(MatNorm(parts[k], NORM_FROBENIUS, &norms[k]));
      OK(MatNorm(A, NORM_FROBENIUS, &norms[4]));
      CHECK(std::hypot(std::hypot(norms[0], norms[1]), std::hypot(norms[2], norms[3])) ==
            Approx(norms[4]).epsilon(solver_tolerance));
    }
  }
}

PetscErrorCode halve(PC /*pc*/, Vec b, Vec x) {
  const Scalars values = local_values(b);
  PetscInt first = 0;
  OK(VecGetOwnershipRange(b, &first, nullptr));
  fill(x, [&](PetscInt i) { return values[i - first] / scalar(2); });
  return 0;
}

TEST_CASE("A field that is solved on the host leaves the others on the device", "[sharing][device][inner-redirects]") {
  const std::string direct =
      split + "-fieldsplit_3_pc_type " + (ranks() == 1 ? "lu" : "bjacobi -fieldsplit_3_sub_pc_type lu");
  const auto with_shell = [](Application& /*application*/, PC pc) {
    KSP* solvers = nullptr;
    PC last = nullptr;
    OK(PCFieldSplitGetSubKSP(pc, nullptr, &solvers));
    OK(KSPGetPC(solvers[2], &last));
    OK(PetscFree(solvers));
    OK(PCSetType(last, PCSHELL));
    OK(PCShellSetApply(last, halve));
  };
  with_each_placement([&] {
    // Its two vectors make half of a whole one.
    CHECK(check_application(direct, interlaced, Where::partly_on_host) < 0.5 + less_than_a_vector / 2);
    // The program's code may look at the vectors of the other fields' solvers too.
    CHECK(check_application(split + "-pc_fieldsplit_type additive", coupled(Storage::nest, 3, with_shell),
                            Where::partly_on_host) < 2.5);
  });
  const Adopting adopting;
  const ScopedSetting required("-graft_require_device", "1", "0");
  const auto given = scoped_options(direct);
  Application application;
  interlaced(application);
  OK(MatCreateVecs(application.matrices.front(), application.x.out(), application.b.out()));
  CHECK(fails_with(KSPSolve(application.ksp, application.b, application.x), "fieldsplit_3_"));
}

}  // namespace
}  // namespace test
