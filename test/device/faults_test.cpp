// A failure at each allocation, copy and launch in turn.
#include "adoption_fixtures.hpp"

// For the steps of a job, which end at the first error as an application's do.
#define STEP(...) \
  if (const PetscErrorCode code = (__VA_ARGS__)) return code

namespace test {
namespace {

// Reads the matrix and b, and leaves its result in x.
using Job = std::function<PetscErrorCode(Mat A, Vec b, Vec x)>;

struct Faults {
  struct Outcome {
    bool failed;
    PetscInt64 launches;
  };

  // `first` is 0 for a run with no fault.
  Outcome attempt(const Job& job, PetscInt first, PetscInt length) {
    CAPTURE(first, length);
    const GraftCounters before = counters();
    PetscErrorCode code = {};
    PetscInt64 launches = 0;
    {
      A.graft = make_mat(pattern, values, MATAIJGRAFT, Split::serial);
      Random random(1);
      const VecPair b = left_vecs(A, random);
      const VecPair x = right_vecs(A, random);
      if (expected.empty()) {
        OK(job(A.stock, b.stock, x.stock));
        expected = local_values(x.stock);
      }
      {
        const ScopedOption how_many("-graft_fault_length", std::to_string(length));
        const ScopedSetting fault("-graft_fault", std::to_string(first), "0");
        code = job(A.graft, b.graft, x.graft);
        if (code == 0) code = GraftSynchronize();
        if (code != 0) {
          CHECK(fails_with(code, code == PETSC_ERR_MEM ? "bytes were asked for" : "as -graft_fault asked"));
          (void)GraftSynchronize();  // Cleaning up may have failed too.
        }
      }
      launches = (counters() - before).kernel_launches;
      if (code == 0) CHECK(agree(local_values(x.graft), expected, 100000));
      CHECK(agree(b, exactly));
      CHECK(mult_agrees(A));
      A.graft.reset();
    }
    if (first > 0 && frees_all) CHECK(counters().device_bytes == before.device_bytes);
    return {code != 0, launches};
  }

  void check(const Job& job, PetscInt stride = 1) {
    attempt(job, 0, 0);  // also finds the expected result, which may take launches of its own
    const Outcome clean = attempt(job, 0, 0);
    REQUIRE(!clean.failed);
    PetscInt first = 1;
    // A device that stays broken must fail the job. One that fails once may go unnoticed, if the result is right.
    for (; attempt(job, first, 1000000).failed; first += stride) attempt(job, first, 1);
    CHECK(first > clean.launches);
  }

  Pattern pattern = stencil(6, 5, 4);
  Values values = symmetric(diffusion_values(1));
  MatPair A = make_mats(pattern, values, Split::serial);
  Scalars expected;
  bool frees_all = true;
};

Job solve_with(KSPType method, PCType preconditioner, bool abandons = false) {
  return [=](Mat A, Vec b, Vec x) {
    OwnedKSP ksp = make_ksp(A, method, preconditioner);
    OK(KSPSetTolerances(ksp, 0, 0, 1e5, 3));
    const PetscErrorCode code = KSPSolve(ksp, b, x);
    if (code != 0 && abandons) *ksp.out() = nullptr;
    return code;
  };
}

TEST_CASE_METHOD(Faults, "A fault anywhere in a solve is an error, and loses no host data", "[faults][serial]") {
  SECTION("point-block Jacobi") { check(solve_with(KSPCG, PCPBJACOBI)); }
  SECTION("ILU") { check(solve_with(KSPGMRES, PCILU)); }
  SECTION("SOR") { check(solve_with(KSPBCGS, PCSOR)); }
}

// PETSc cannot destroy these two after an error of any origin, so they are left behind, each in a process of its own.
// On a CPU without protection keys every launch pays for what has been left.
TEST_CASE_METHOD(Faults, "A fault anywhere in Jacobi is an error too", "[.alone-jacobi][faults]") {
  frees_all = false;
  check(solve_with(KSPCG, PCJACOBI, true));
}

TEST_CASE_METHOD(Faults, "A fault anywhere in GAMG is an error too", "[.alone-gamg][faults]") {
  frees_all = false;
  check(solve_with(KSPCG, PCGAMG, true), 3);
}

TEST_CASE_METHOD(Faults, "A fault anywhere in products and changes of values is an error", "[faults][serial]") {
  check([](Mat A, Vec b, Vec x) -> PetscErrorCode {
    OwnedMat B;
    OwnedVec y;
    STEP(MatDuplicate(A, MAT_COPY_VALUES, B.out()));
    STEP(VecDuplicate(x, y.out()));
    STEP(MatMultTranspose(B, b, x));
    STEP(MatMult(B, x, y));
    STEP(MatScale(B, 0.25));
    STEP(MatDiagonalScale(B, b, nullptr));
    STEP(MatAXPY(B, 2, A, SAME_NONZERO_PATTERN));
    STEP(MatMultAdd(B, y, b, x));
    STEP(MatGetDiagonal(B, y));
    STEP(VecPointwiseMult(y, y, b));
    return VecAXPY(x, 1, y);
  });
}

TEST_CASE_METHOD(Faults, "A fault anywhere in a scatter is an error", "[faults][serial]") {
  const OwnedIS from = make_is(PETSC_COMM_SELF, {5, 1, 90, 7, 7});
  const OwnedIS to = make_is(PETSC_COMM_SELF, {0, 3, 3, 50, 2});
  check([&](Mat /*A*/, Vec b, Vec x) -> PetscErrorCode {
    OwnedScatter scatter;
    STEP(VecScatterCreate(b, from, x, to, scatter.out()));
    STEP(VecScale(x, 2));
    STEP(VecScatterBegin(scatter, b, x, ADD_VALUES, SCATTER_FORWARD));
    return VecScatterEnd(scatter, b, x, ADD_VALUES, SCATTER_FORWARD);
  });
}

TEST_CASE("A deferred failure names its operation, and the work is not lost", "[faults][serial]") {
  const ScopedSetting fusion = scoped_fusion(true);
  Random random(3);
  const VecPair x = make_vecs(Layout(50, Split::serial), random);
  const VecPair y = make_vecs(Layout(50, Split::serial), random);
  move_to_device(x);
  move_to_device(y);
  OK(GraftSynchronize());
  {
    const ScopedSetting fault("-graft_fault", "1", "0");
    BOTH(VecAXPY, y, 2.0, x);
    PetscReal norm = 0;
    CHECK(fails_with(VecNorm(y.graft, NORM_2, &norm), PETSC_ERR_GPU, "VecAXPY"));
  }
  CHECK(agree(y));
}

}  // namespace
}  // namespace test
