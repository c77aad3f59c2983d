// Time to solution with multigrid: from a matrix that is assembled on the host to x read on the host.
#include <graft.h>

#include <chrono>

#include "jobs.hpp"
#include "timing.hpp"

namespace bench {
namespace {

constexpr PetscReal kTolerance = PetscDefined(USE_REAL_SINGLE) ? 1e-3 : 1e-8;
constexpr PetscInt kMostIterations = 300;
// For a hypre on one CPU core, so that a case ends within its time limit.
constexpr double kMostNonzerosOnCpu = 2e7;
constexpr bool kHypreIsOnGpu = PetscDefined(HAVE_HYPRE_DEVICE) != 0;

// A matrix that has its own arrays, as one that a program has assembled.
Owned<Mat> assembled(const Csr& csr) {
  Mat copy = nullptr;
  check(MatDuplicate(Contender(MATAIJ).begin_matrix(csr).get(), MAT_COPY_VALUES, &copy));
  Owned<Mat> matrix(copy);
  if (csr.coordinates.empty()) return matrix;
  const Owned<Vec> coordinates = Contender(MATAIJ).vector(csr.coordinates);
  MatNullSpace motions = nullptr;
  check(VecSetBlockSize(coordinates.get(), csr.block_size));
  check(MatNullSpaceCreateRigidBody(coordinates.get(), &motions));
  check(MatSetNearNullSpace(copy, motions));
  check(MatNullSpaceDestroy(&motions));
  return matrix;
}

class Solution {
 public:
  Solution(const Csr& csr, const std::string& preconditioner)
      : stock_(MATAIJ), host_(assembled(csr)), b_(stock_.vector(random_entries(csr))), x_(stock_.vector(csr.rows)) {
    KSP ksp = nullptr;
    PC pc = nullptr;
    check(KSPCreate(PETSC_COMM_WORLD, &ksp));
    ksp_.reset(ksp);
    check(KSPSetType(ksp, KSPCG));
    check(KSPSetNormType(ksp, KSP_NORM_UNPRECONDITIONED));
    check(KSPSetTolerances(ksp, kTolerance, 0, PETSC_DEFAULT, kMostIterations));
    check(KSPGetPC(ksp, &pc));
    check(PCSetType(pc, preconditioner.c_str()));
    check(KSPSetFromOptions(ksp));
    converts_ = preconditioner == PCHYPRE && kHypreIsOnGpu;
  }

  void take_values(const Csr& csr) const { check(MatCopy(assembled(csr).get(), host_.get(), SAME_NONZERO_PATTERN)); }

  // Records the figures under keys that start with `key`.
  void solve(const std::string& key, Record& record) {
    MPI_Barrier(PETSC_COMM_WORLD);
    const auto start = std::chrono::steady_clock::now();
    const auto seconds = [&] {
      return over_ranks(MPI_MAX, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    };
    Mat matrix = host_.get();
    if (converts_) check(MatConvert(host_.get(), MATAIJCUSPARSE, MAT_INITIAL_MATRIX, &matrix));
    if (converts_) converted_.reset(matrix);
    check(KSPSetOperators(ksp_.get(), matrix, matrix));
    check(KSPSetUp(ksp_.get()));
    const double set_up = seconds();
    check(KSPSolve(ksp_.get(), b_.get(), x_.get()));
    const PetscScalar* entries = nullptr;
    check(VecGetArrayRead(x_.get(), &entries));
    record.set(key + "seconds", seconds());
    record.set(key + "set_up_seconds", set_up);
    check(VecRestoreArrayRead(x_.get(), &entries));
    PetscInt iterations = 0;
    check(KSPGetIterationNumber(ksp_.get(), &iterations));
    record.set(key + "iterations", static_cast<double>(iterations));
  }

  // By stock AIJ. The method's own residual may drift a little from this one.
  void require_tolerance() const {
    const Owned<Vec> r = stock_.vector(std::vector<PetscScalar>(entries_of(b_.get()).size()));
    check(MatResidual(host_.get(), b_.get(), x_.get(), r.get()));
    if (!(two_norm(r.get()) <= 2 * kTolerance * two_norm(b_.get())))
      throw std::runtime_error("it missed the tolerance");
  }

 private:
  Contender stock_;
  Owned<Mat> host_, converted_;
  Owned<Vec> b_, x_;
  Owned<KSP> ksp_;
  bool converts_ = false;
};

}  // namespace

void time_solution(const Csr& csr, const std::string& workload, PetscInt n, const std::string& preconditioner,
                   Record& record) {
  const bool is_graft = preconditioner == PCGRAFTAMG;
  const bool on_device = is_graft || kHypreIsOnGpu;
  if (!is_graft && PetscDefined(HAVE_HYPRE) == 0) throw Skipped("this PETSc has no hypre");
  if (!on_device && over_ranks(MPI_MAX, static_cast<double>(csr.nonzeros())) > kMostNonzerosOnCpu) {
    throw Skipped("it would take minutes on one core");
  }
  check(PetscOptionsSetValue(nullptr, "-graft_adopt", is_graft ? "1" : "0"));
  check(GraftRegister());
  const Csr renewed = make_workload(workload, n, 1);
  Solution solution(csr, preconditioner);
  Solution warm_up(make_workload(workload, std::min<PetscInt>(n, 20)), preconditioner);
  const DeviceLock lock(Contender(on_device ? MATAIJGRAFT : MATAIJ));
  Record unused;
  warm_up.solve("", unused);
  solution.solve("first_", record);
  solution.require_tolerance();
  if (!on_device) return;
  solution.take_values(renewed);
  solution.solve("", record);
  solution.require_tolerance();
  GraftCounters counters{};
  check(GraftGetCounters(&counters));
  if (is_graft) record.set("peak_device_bytes", over_ranks(MPI_SUM, static_cast<double>(counters.peak_device_bytes)));
}

}  // namespace bench
