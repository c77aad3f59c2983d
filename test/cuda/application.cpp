// cuda-application SCENARIO: a program that does things of its own with CUDA, around solves.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <graft.h>
#include <petscksp.h>
#include <petscsf.h>

#include <chrono>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

#define OK(call) PetscCallAbort(PETSC_COMM_WORLD, call)
#define EXPECT(condition) expect(condition, #condition)
#define DRIVER(function) reinterpret_cast<decltype(&(function))>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), #function))

namespace {

constexpr PetscInt kRows = 20000;
bool claims_cuda_support = false;

void expect(bool holds, const char* condition) {
  if (holds) return;
  (void)std::fprintf(stderr, "This does not hold: %s\n", condition);
  std::_Exit(EXIT_FAILURE);
}

PetscInt64 launches() {
  GraftCounters counters{};
  OK(GraftGetCounters(&counters));
  return counters.kernel_launches;
}

// Its rows sum to 2.
struct System {
  explicit System(MatType type = MATAIJ) {
    PetscInt begin = 0;
    PetscInt end = 0;
    OK(MatCreate(PETSC_COMM_WORLD, &A));
    OK(MatSetSizes(A, PETSC_DECIDE, PETSC_DECIDE, kRows, kRows));
    OK(MatSetType(A, type));
    OK(MatSetUp(A));
    OK(MatGetOwnershipRange(A, &begin, &end));
    for (PetscInt row = begin; row < end; ++row) {
      OK(MatSetValue(A, row, row, 3, INSERT_VALUES));
      OK(MatSetValue(A, row, (row * 7 + 1) % kRows, -1, INSERT_VALUES));
    }
    OK(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
    OK(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
    OK(MatCreateVecs(A, &x, &b));
    OK(KSPCreate(PETSC_COMM_WORLD, &ksp));
    OK(KSPSetOperators(ksp, A, A));
    OK(KSPSetFromOptions(ksp));
  }
  ~System() {
    OK(KSPDestroy(&ksp));
    OK(VecDestroy(&x));
    OK(VecDestroy(&b));
    OK(MatDestroy(&A));
  }
  System(const System&) = delete;
  System& operator=(const System&) = delete;

  // Whether the device took part.
  bool solve() const {
    const PetscInt64 before = launches();
    OK(VecSet(b, 2));
    OK(KSPSolve(ksp, b, x));
    EXPECT(is_near(x, 1));
    return launches() > before;
  }

  static bool is_near(Vec v, PetscReal value) {
    PetscReal error = 0;
    OK(VecShift(v, -value));
    OK(VecNorm(v, NORM_INFINITY, &error));
    return error < 1e-3;
  }

  Mat A = nullptr;
  Vec x = nullptr, b = nullptr;
  KSP ksp = nullptr;
};

void own_context() {
  using Create = CUresult (*)(CUcontext*, unsigned, CUdevice);
  CUcontext own = nullptr;
  CUcontext current = nullptr;
  EXPECT(reinterpret_cast<Create>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuCtxCreate_v2"))(&own, 0, 0) ==
         CUDA_SUCCESS);
  EXPECT(System().solve());
  EXPECT(System(MATAIJGRAFT).solve());
  DRIVER(cuCtxGetCurrent)(&current);
  EXPECT(current == own);
}

void other_thread() {
  const System system;
  EXPECT(system.solve());
  std::thread([&] { EXPECT(system.solve()); }).join();
}

void reset() {
  const System adopted;
  const System named(MATAIJGRAFT);
  EXPECT(adopted.solve());
  EXPECT(named.solve());
  EXPECT(cudaDeviceReset() == cudaSuccess);
  EXPECT(!System().solve());
  PetscReal norm = 0;
  OK(PetscPushErrorHandler(PetscReturnErrorHandler, nullptr));
  EXPECT(VecNorm(named.x, NORM_1, &norm) == PETSC_ERR_GPU);
  OK(PetscPopErrorHandler());
}

System* survivor = nullptr;

void exit_handler() {
  survivor = new System();
  EXPECT(survivor->solve());
}

void finish_at_exit() {
  if (survivor == nullptr) return;
  EXPECT(!System().solve());
  delete survivor;
  EXPECT(PetscFinalize() == 0);
}

// The roots' values arrive on the default stream, long after the call that is given them.
void pending_work() {
  constexpr std::size_t kBytes = kRows * sizeof(PetscScalar);
  const System system;
  IS all = nullptr;
  VecScatter forest = nullptr;
  void* roots = nullptr;
  void* sevens = nullptr;
  const std::vector<PetscScalar> expected(kRows, 7);
  std::vector<PetscScalar> leaves(kRows);
  OK(ISCreateStride(PETSC_COMM_SELF, kRows, 0, 1, &all));
  OK(VecScatterCreate(system.x, all, system.b, all, &forest));
  EXPECT(cudaMalloc(&roots, kBytes) == cudaSuccess && cudaMalloc(&sevens, kBytes) == cudaSuccess);
  cudaMemcpy(sevens, expected.data(), kBytes, cudaMemcpyHostToDevice);
  // The first round makes the allocations, which would wait by themselves.
  for (int round = 0; round < 2; ++round) {
    cudaMemset(roots, 0, kBytes);
    cudaLaunchHostFunc(
        nullptr, [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(200)); }, nullptr);
    cudaMemcpyAsync(roots, sevens, kBytes, cudaMemcpyDeviceToDevice, nullptr);
    OK(PetscSFBcastWithMemTypeBegin(forest, MPIU_SCALAR, PETSC_MEMTYPE_CUDA, roots, PETSC_MEMTYPE_HOST, leaves.data(),
                                    MPI_REPLACE));
    OK(PetscSFBcastEnd(forest, MPIU_SCALAR, roots, leaves.data(), MPI_REPLACE));
    EXPECT(leaves == expected);
  }
  OK(VecScatterDestroy(&forest));
  OK(ISDestroy(&all));
}

void unaligned() {
  OK(PetscOptionsSetValue(nullptr, "-mat_graft_format", "cusparse"));
  const System system(MATAIJGRAFT);
  Vec whole = nullptr;
  Vec part = nullptr;
  IS from_second = nullptr;
  OK(VecCreate(PETSC_COMM_WORLD, &whole));
  OK(VecSetSizes(whole, kRows + 1, kRows + 1));
  OK(VecSetType(whole, VECGRAFT));
  OK(ISCreateStride(PETSC_COMM_WORLD, kRows, 1, 1, &from_second));
  OK(VecGetSubVector(whole, from_second, &part));
  OK(VecSet(system.x, 1));
  OK(MatMult(system.A, system.x, part));
  OK(MatMultAdd(system.A, part, part, system.b));
  EXPECT(System::is_near(system.b, 6));
  OK(VecRestoreSubVector(whole, from_second, &part));
  OK(ISDestroy(&from_second));
  OK(VecDestroy(&whole));
}

void false_claim() {
  claims_cuda_support = true;
  EXPECT(System().solve());
}

}  // namespace

extern "C" int MPIX_Query_cuda_support() { return claims_cuda_support ? 1 : 0; }

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
  const std::map<std::string, void (*)()> scenarios{
      {"own-context", own_context},   {"other-thread", other_thread}, {"reset", reset},
      {"exit-handler", exit_handler}, {"pending-work", pending_work}, {"unaligned", unaligned},
      {"false-claim", false_claim}};
  EXPECT(argc > 1 && scenarios.count(argv[1]) == 1);
  EXPECT(std::atexit(finish_at_exit) == 0);
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) return kSkipped;
  PETSC_MPI_THREAD_REQUIRED = MPI_THREAD_SERIALIZED;
  OK(PetscInitialize(&argc, &argv, nullptr, nullptr));
  OK(PetscOptionsInsertString(nullptr, "-graft_backend cuda -graft_adopt 1 -graft_adopt_rows 0 -pc_type jacobi"));
  OK(GraftRegister());
  scenarios.at(argv[1])();
  if (survivor == nullptr) OK(PetscFinalize());
  return EXIT_SUCCESS;
}
