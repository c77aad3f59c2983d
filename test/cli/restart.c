/* Starts and ends PETSc three times, with a solve each time, and prints the matrix's type and the error's size. */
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

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  for (PetscInt round = 1; round <= 3; round++) {
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(solve(200 * round));
    PetscCall(PetscFinalize());
  }
  MPI_Finalize();
  return 0;
}
