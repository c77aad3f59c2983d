// A plain PETSc program that solves a Poisson problem in the ways that matter to where ranks are placed.
//
// With the first argument `split`, each half of the ranks is a PETSC_COMM_WORLD, and reports to the file NUMBER.json.
#include <dlfcn.h>
#include <petscksp.h>
#include <sys/wait.h>
#include <unistd.h>

static PetscBool is_given(const char* name) {
  PetscBool given = PETSC_FALSE;
  PetscCallAbort(PETSC_COMM_WORLD, PetscOptionsHasName(NULL, NULL, name, &given));
  return given;
}

// Each rank has a slab of planes, and so at most two neighbours. A plane may be a single line.
static PetscErrorCode assemble(MPI_Comm comm, PetscInt width, PetscInt depth, PetscInt planes, Mat* A) {
  PetscInt first = 0;
  PetscInt count = 0;
  PetscInt* rows = NULL;
  PetscInt* columns = NULL;
  PetscScalar* values = NULL;
  const PetscInt plane = width * depth;
  const PetscInt own = plane * planes;
  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Scan(&own, &first, 1, MPIU_INT, MPI_SUM, comm));
  first -= own;
  PetscCall(MatCreate(comm, A));
  PetscCall(MatSetSizes(*A, own, own, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetFromOptions(*A));
  PetscMPIInt ranks = 0;
  PetscCallMPI(MPI_Comm_size(comm, &ranks));
  PetscCall(PetscMalloc3(7 * own, &rows, 7 * own, &columns, 7 * own, &values));
  for (PetscInt row = first; row < first + own; ++row) {
    for (int k = 0; k < 7; ++k) {
      const PetscInt column = row + (PetscInt[]){0, -1, 1, -width, width, -plane, plane}[k];
      const PetscInt part = k < 3 ? width : k < 5 ? plane : ranks * own;
      if (column < 0 || column / part != row / part) continue;
      rows[count] = row;
      columns[count] = column;
      values[count++] = k > 0 ? -1 : depth > 1 ? 6 : 4;
    }
  }
  PetscCall(MatSetPreallocationCOO(*A, count, rows, columns));
  PetscCall(MatSetValuesCOO(*A, values, INSERT_VALUES));
  PetscCall(PetscFree3(rows, columns, values));
  PetscFunctionReturn(0);
}

static PetscErrorCode solve(Mat A, PetscBool* is_right) {
  KSP ksp = NULL;
  Vec x = NULL;
  Vec b = NULL;
  PetscReal error = 0;
  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(x, 1));
  PetscCall(MatMult(A, x, b));
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)A), &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPSetTolerances(ksp, PETSC_SQRT_MACHINE_EPSILON / 100, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(VecShift(x, -1));
  PetscCall(VecNorm(x, NORM_INFINITY, &error));
  *is_right = error < 10 * PETSC_SQRT_MACHINE_EPSILON ? PETSC_TRUE : PETSC_FALSE;
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(0);
}

static PetscErrorCode run(void) {
  Mat A = NULL;
  PetscInt width = 12;
  PetscInt depth = 1;
  PetscInt planes = 10;
  PetscBool is_right = PETSC_FALSE;
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-width", &width, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-depth", &depth, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-planes", &planes, NULL));
  if (is_given("-ask_device")) {
    int number = 0;
    PetscErrorCode (*get)(int*) = (PetscErrorCode(*)(int*))dlsym(RTLD_DEFAULT, "GraftGetDevice");
    PetscCall(get(&number));
  }
  PetscCall(assemble(is_given("-alone") ? PETSC_COMM_SELF : PETSC_COMM_WORLD, width, depth, planes, &A));
  if (is_given("-fork")) {
    const pid_t child = fork();
    if (child == 0) exit(0);
    PetscCheck(waitpid(child, NULL, 0) == child, PETSC_COMM_SELF, PETSC_ERR_SYS, "the child is lost");
  }
  PetscCall(solve(A, &is_right));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &is_right, 1, MPIU_BOOL, MPI_LAND, PETSC_COMM_WORLD));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s\n", is_right ? "right" : "wrong"));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

int main(int argc, char** argv) {
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (argc > 1 && strcmp(argv[1], "split") == 0) {
    const int part = 2 * rank / ranks;
    MPI_Comm_split(MPI_COMM_WORLD, part, 0, &PETSC_COMM_WORLD);
    PetscCall(PetscOptionsSetValue(NULL, "-graft_report", part == 0 ? "0.json" : "1.json"));
  }
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(run());
  PetscCall(PetscFinalize());
  return MPI_Finalize();
}
