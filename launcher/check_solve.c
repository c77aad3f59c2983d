/* The small program of graft-run --check. It prints what it runs on, and solves a system whose solution it knows. */
#include <dlfcn.h>
#include <graft.h>
#include <petscksp.h>

enum { SIDE = 100 };

static PetscErrorCode DescribeLibraries(void) {
  char mpi[MPI_MAX_LIBRARY_VERSION_STRING];
  int length;
  PetscInt major, minor, patch;
  Dl_info petsc = {.dli_fname = "?"};

  PetscFunctionBeginUser;
  PetscCall(PetscGetVersionNumber(&major, &minor, &patch, NULL));
  dladdr(NormTypes[0], &petsc);
  PetscCallMPI(MPI_Get_library_version(mpi, &length));
  printf("PETSc: %d.%d.%d, %s\n", (int)major, (int)minor, (int)patch, petsc.dli_fname);
  printf("MPI: %.*s\n", (int)strcspn(mpi, ",\n"), mpi);
  fflush(stdout);
  PetscFunctionReturn(0);
}

static PetscErrorCode DescribeDevice(void) {
  const char key[] = "\"device\": \"";
  const char *backend, *report;
  int number;

  PetscFunctionBeginUser;
  PetscCall(GraftGetBackend(&backend));
  PetscCall(GraftGetDevice(&number));
  PetscCall(GraftGetReport(&report));
  const char* name = strstr(report, key) + strlen(key);
  printf("back end: %s\n", backend);
  if (number >= 0) printf("GPU: %.*s, number %d\n", (int)strcspn(name, "\""), name, number);
  PetscFunctionReturn(0);
}

static PetscErrorCode CreateLaplacian(Mat* A) {
  PetscFunctionBeginUser;
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, SIDE * SIDE, SIDE * SIDE, 5, NULL, A));
  for (PetscInt row = 0; row < SIDE * SIDE; row++) {
    const PetscInt i = row % SIDE;
    const PetscInt columns[] = {row, i > 0 ? row - 1 : -1, i + 1 < SIDE ? row + 1 : -1, row - SIDE,
                                row + SIDE < SIDE * SIDE ? row + SIDE : -1};
    const PetscScalar values[] = {4.1, -1, -1, -1, -1};
    PetscCall(MatSetValues(*A, 1, &row, 5, columns, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

/* The right-hand side and the error are PETSc's own work, on the host. */
static PetscErrorCode Solve(Mat A, PCType type, PetscReal* error) {
  Vec exact, b, x;
  KSP ksp;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &exact, &b));
  PetscCall(VecDuplicate(exact, &x));
  PetscCall(VecSetRandom(exact, NULL));
  PetscCall(MatMult(A, exact, b));
  PetscCall(KSPCreate(PETSC_COMM_SELF, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, type));
  PetscCall(KSPSetTolerances(ksp, 100 * PETSC_MACHINE_EPSILON, 0, PETSC_DEFAULT, 500));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(VecAXPY(x, -1, exact));
  PetscCall(VecNorm(x, NORM_INFINITY, error));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&exact));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(0);
}

static PetscErrorCode StartGraft(const char* options) {
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsInsertString(NULL, "-graft_adopt 1 -graft_adopt_rows 0 -graft_if_faster 0 -options_left 0"));
  PetscCall(PetscOptionsInsertString(NULL, options));
  PetscCall(GraftRegister());
  PetscFunctionReturn(0);
}

/* Where a GPU is missing, the checked back end takes its place. */
static PetscErrorCode Check(int* is_right) {
  const char* backend;
  Mat A;
  PetscBool is_chosen;
  PetscReal errors[2];

  PetscCall(PetscInitializeNoArguments());
  PetscCall(DescribeLibraries());
  PetscCall(StartGraft(""));
  PetscCall(DescribeDevice());
  PetscCall(GraftGetBackend(&backend));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-graft_backend", &is_chosen));
  if (!is_chosen && strcmp(backend, "host") == 0) {
    PetscCall(PetscFinalize());
    PetscCall(PetscInitializeNoArguments());
    PetscCall(StartGraft("-graft_backend checked"));
  }
  PetscCall(CreateLaplacian(&A));
  PetscCall(Solve(A, PCILU, &errors[0]));
  PetscCall(Solve(A, PCGRAFTAMG, &errors[1]));
  PetscCall(MatDestroy(&A));
  PetscCall(GraftGetBackend(&backend));
  const PetscReal allowed = 10 * PETSC_SQRT_MACHINE_EPSILON;
  *is_right = errors[0] <= allowed && errors[1] <= allowed;
  printf("solve: %s on the %s back end: errors of %.0e with ILU and %.0e with multigrid\n",
         *is_right ? "right" : "wrong", backend, (double)errors[0], (double)errors[1]);
  return PetscFinalize();
}

/* Under a launcher each rank can start MPI only once, and one that aborts ends the job before the fault is told. */
int main(int argc, char** argv) {
  MPI_Comm node;
  int rank, is_right = 0;

  MPI_Init(&argc, &argv);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &rank);
  MPI_Comm_free(&node);
  PETSC_COMM_WORLD = MPI_COMM_SELF;
  if (rank > 0) printf("left to the node's first rank\n");
  const int fails = rank == 0 && (Check(&is_right) != 0 || !is_right);
  fflush(stdout);
  MPI_Finalize();
  return fails ? EXIT_FAILURE : EXIT_SUCCESS;
}
