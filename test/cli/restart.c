/* Starts and ends PETSc three times, with a solve each time, and prints the matrix's type and the error's size.
   The environment may ask for a PREFIX of the solver, for a PETSc on each rank by itself (APART), and for the last
   PetscFinalize from an exit handler (AT_EXIT). With LATE, all ranks but the first take a while to print an error. */
#include <petscksp.h>

static PetscErrorCode solve(PetscInt size) {
  Mat A;
  Vec x, b, exact;
  KSP ksp;
  MatType type;
  PetscInt begin, end;
  PetscReal error;

  PetscFunctionBeginUser;
  PetscCall(MatCreate(PETSC_COMM_WORLD, &A));
  PetscCall(MatSetSizes(A, PETSC_DECIDE, PETSC_DECIDE, size, size));
  PetscCall(MatSetFromOptions(A));
  PetscCall(MatSetUp(A));
  PetscCall(MatGetOwnershipRange(A, &begin, &end));
  for (PetscInt row = begin; row < end; row++) {
    PetscCall(MatSetValue(A, row, row, 3, INSERT_VALUES));
    PetscCall(MatSetValue(A, row, (row + 7) % size, -1, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecDuplicate(x, &exact));
  PetscCall(VecSetRandom(exact, NULL));
  PetscCall(MatMult(A, exact, b));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOptionsPrefix(ksp, getenv("PREFIX")));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(VecAXPY(x, -1, exact));
  PetscCall(VecNorm(x, NORM_INFINITY, &error));
  PetscCall(MatGetType(A, &type));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s %s\n", type, error < 1e-3 ? "right" : "wrong"));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&exact));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode print_late(MPI_Comm comm, int line, const char* function, const char* file, PetscErrorCode code,
                                 PetscErrorType type, const char* message, void* context) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank > 0 && type == PETSC_ERROR_INITIAL) (void)PetscSleep(0.2);
  return PetscTraceBackErrorHandler(comm, line, function, file, code, type, message, context);
}

static void finish(void) {
  if (PetscFinalize() != 0) _Exit(EXIT_FAILURE);
  MPI_Finalize();
}

int main(int argc, char** argv) {
  const char* at_exit = getenv("AT_EXIT");
  if (at_exit) atexit(finish);
  MPI_Init(&argc, &argv);
  for (PetscInt round = 1; round <= 3; round++) {
    if (getenv("APART")) PETSC_COMM_WORLD = MPI_COMM_SELF;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    if (getenv("LATE")) PetscCall(PetscPushErrorHandler(print_late, NULL));
    PetscCall(solve(200 * round));
    if (at_exit && round == 3) return 0;
    PetscCall(PetscFinalize());
  }
  MPI_Finalize();
  return 0;
}
