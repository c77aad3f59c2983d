// Implicit steps of u' = div(k(u) grad u) + 1 on an n x n grid, with u = 0 around it and k(u) = 1 + u^2 taken from the
// step before. The application's own kernel computes the matrix and the right-hand side from the solution, on the GPU.
//
//   device_assembly [-n 256] [-steps 10] [-ksp_type ...] [-pc_type ...]
#include <cuda_runtime.h>
#include <graft.h>
#include <petscksp.h>

#include <vector>

#define CUDA_CALL(call)                                                                                  \
  do {                                                                                                   \
    const cudaError_t status = (call);                                                                   \
    PetscCheck(status == cudaSuccess, PETSC_COMM_SELF, PETSC_ERR_GPU, "%s", cudaGetErrorString(status)); \
  } while (0)

// A point contributes its mass, and a 2 x 2 block to each of its 4 edges. So it needs no value but its own, and some of
// its contributions are to other ranks' rows.
constexpr int kPerPoint = 1 + 4 * 4;
constexpr PetscReal kTimeStep = 0.01;

__host__ __device__ void contribute(PetscReal u, PetscReal spacing, PetscReal* values, PetscReal* rhs) {
  const PetscReal mass = spacing * spacing;
  const PetscReal half_edge = kTimeStep * (1 + u * u) / 2;
  values[0] = mass;
  for (int k = 0; k < 4 * 4; ++k) values[1 + k] = k % 4 < 2 ? half_edge : -half_edge;
  *rhs = mass * (u + kTimeStep);
}

__global__ void assemble(PetscInt points, PetscReal spacing, const PetscReal* u, PetscReal* values, PetscReal* rhs) {
  const long long point = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (point < points) contribute(u[point], spacing, values + point * kPerPoint, rhs + point);
}

// A neighbour beyond the boundary is -1, which PETSc drops.
static PetscErrorCode preallocate(Mat A, PetscInt n, PetscInt first, PetscInt end) {
  std::vector<PetscInt> rows, columns;
  PetscFunctionBeginUser;
  for (PetscInt p = first; p < end; ++p) {
    rows.push_back(p);
    columns.push_back(p);
    for (const PetscInt q :
         {p % n > 0 ? p - 1 : -1, p % n < n - 1 ? p + 1 : -1, p >= n ? p - n : -1, p < n * n - n ? p + n : -1}) {
      rows.insert(rows.end(), {p, q < 0 ? p : q, p, q});
      columns.insert(columns.end(), {p, q < 0 ? p : q, q, p});
    }
  }
  PetscCall(MatSetPreallocationCOO(A, static_cast<PetscCount>(rows.size()), rows.data(), columns.data()));
  PetscFunctionReturn(PetscErrorCode(0));
}

static PetscErrorCode assemble_on_device(Mat A, Vec u, Vec b, PetscReal spacing, PetscScalar* values) {
  void* stream;
  const PetscScalar* solution;
  PetscScalar* rhs;
  PetscInt points;
  PetscFunctionBeginUser;
  PetscCall(GraftGetStream(&stream));
  PetscCall(VecGetLocalSize(u, &points));
  PetscCall(GraftVecGetDeviceArrayRead(u, &solution));
  PetscCall(GraftVecGetDeviceArrayWrite(b, &rhs));
  assemble<<<points / 128 + 1, 128, 0, static_cast<cudaStream_t>(stream)>>>(points, spacing, solution, values, rhs);
  CUDA_CALL(cudaGetLastError());
  PetscCall(GraftVecRestoreDeviceArray(b, &rhs));
  PetscCall(GraftVecRestoreDeviceArrayRead(u, &solution));
  PetscCall(MatSetValuesCOO(A, values, INSERT_VALUES));
  PetscFunctionReturn(PetscErrorCode(0));
}

// The relative residual of `u` in the step from `before`, assembled on the host into PETSc's own AIJ.
static PetscErrorCode check_on_host(Vec before, Vec u, PetscInt n, PetscReal spacing, PetscReal* residual) {
  Mat A;
  Vec x, b, r;
  const PetscScalar* old;
  PetscScalar* rhs;
  PetscInt first, end;
  PetscReal size;
  PetscFunctionBeginUser;
  PetscCall(VecGetOwnershipRange(u, &first, &end));
  PetscCall(MatCreate(PETSC_COMM_WORLD, &A));
  PetscCall(MatSetSizes(A, end - first, end - first, n * n, n * n));
  PetscCall(MatSetType(A, MATAIJ));
  PetscCall(preallocate(A, n, first, end));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecDuplicate(b, &r));
  std::vector<PetscScalar> values(static_cast<std::size_t>(end - first) * kPerPoint);
  PetscCall(VecGetArrayRead(before, &old));
  PetscCall(VecGetArrayWrite(b, &rhs));
  for (PetscInt p = 0; p < end - first; ++p) contribute(old[p], spacing, &values[std::size_t(p) * kPerPoint], rhs + p);
  PetscCall(VecRestoreArrayWrite(b, &rhs));
  PetscCall(VecRestoreArrayRead(before, &old));
  PetscCall(MatSetValuesCOO(A, values.data(), INSERT_VALUES));
  PetscCall(VecCopy(u, x));
  PetscCall(MatResidual(A, b, x, r));
  PetscCall(VecNorm(r, NORM_2, residual));
  PetscCall(VecNorm(b, NORM_2, &size));
  *residual /= size;
  for (Vec* v : {&x, &b, &r}) PetscCall(VecDestroy(v));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PetscErrorCode(0));
}

static PetscErrorCode simulate(PetscInt n, PetscInt steps) {
  const PetscReal spacing = PetscReal(1) / PetscReal(n + 1);
  Mat A;
  Vec u, before, b;
  KSP ksp;
  PC pc;
  PetscScalar* values;
  PetscInt first, end;
  PetscReal residual;
  PetscFunctionBeginUser;
  PetscCall(VecCreate(PETSC_COMM_WORLD, &u));
  PetscCall(VecSetSizes(u, PETSC_DECIDE, n * n));
  PetscCall(VecSetType(u, VECGRAFT));
  PetscCall(VecDuplicate(u, &b));
  PetscCall(VecDuplicate(u, &before));
  PetscCall(VecGetOwnershipRange(u, &first, &end));
  PetscCall(MatCreate(PETSC_COMM_WORLD, &A));
  PetscCall(MatSetSizes(A, end - first, end - first, n * n, n * n));
  PetscCall(MatSetType(A, MATAIJGRAFT));
  PetscCall(preallocate(A, n, first, end));
  // Graft has selected this rank's GPU by now.
  CUDA_CALL(cudaMalloc(&values, sizeof(PetscScalar) * kPerPoint * (end - first)));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCJACOBI));
  PetscCall(KSPSetTolerances(ksp, PETSC_SQRT_MACHINE_EPSILON, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPSetFromOptions(ksp));
  for (PetscInt step = 1; step <= steps; ++step) {
    PetscInt iterations;
    PetscReal peak;
    PetscCall(VecCopy(u, before));
    PetscCall(assemble_on_device(A, u, b, spacing, values));
    PetscCall(KSPSolve(ksp, b, u));
    PetscCall(KSPGetIterationNumber(ksp, &iterations));
    PetscCall(VecNorm(u, NORM_INFINITY, &peak));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "step %" PetscInt_FMT ": %" PetscInt_FMT " iterations, max u = %.6f\n",
                          step, iterations, double(peak)));
  }
  PetscCall(check_on_host(before, u, n, spacing, &residual));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "the last step's residual, assembled on the host: %.1e\n", double(residual)));
  PetscCheck(residual < 1000 * PETSC_SQRT_MACHINE_EPSILON, PETSC_COMM_WORLD, PETSC_ERR_PLIB,
             "the residual is too large");

  CUDA_CALL(cudaFree(values));
  PetscCall(KSPDestroy(&ksp));
  for (Vec* v : {&u, &before, &b}) PetscCall(VecDestroy(v));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PetscErrorCode(0));
}

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
  PetscInt n = 256, steps = 10;
  void* stream;
  PetscCall(PetscInitialize(&argc, &argv, nullptr, nullptr));
  PetscCall(GraftRegister());
  PetscCall(PetscOptionsGetInt(nullptr, nullptr, "-n", &n, nullptr));
  PetscCall(PetscOptionsGetInt(nullptr, nullptr, "-steps", &steps, nullptr));
  PetscCheck(n > 0 && n <= 40000 && steps > 0, PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE,
             "-n must be from 1 to 40000, and -steps at least 1");
  PetscCall(GraftGetStream(&stream));
  if (stream != nullptr) {
    PetscCall(simulate(n, steps));
  } else {
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "This example needs the cuda back end, and a GPU.\n"));
  }
  PetscCall(PetscFinalize());
  return stream != nullptr ? 0 : kSkipped;
}
