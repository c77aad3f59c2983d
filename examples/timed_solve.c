#include "timed_solve.h"

static PetscErrorCode PrintProblem(KSP ksp, Mat A, Vec x) {
  MatType mat_type;
  VecType vec_type;
  KSPType ksp_type;
  PCType pc_type;
  PC pc;
  MatInfo info;
  PetscInt rows;

  PetscFunctionBeginUser;
  PetscCall(MatGetType(A, &mat_type));
  PetscCall(VecGetType(x, &vec_type));
  PetscCall(KSPGetType(ksp, &ksp_type));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCGetType(pc, &pc_type));
  PetscCall(MatGetSize(A, &rows, NULL));
  PetscCall(MatGetInfo(A, MAT_GLOBAL_SUM, &info));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "matrix:        %s, %" PetscInt_FMT " rows, %" PetscInt64_FMT " nonzeros\n",
                        mat_type, rows, (PetscInt64)info.nz_used));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "vectors:       %s\n", vec_type));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "solver:        %s with %s\n", ksp_type, pc_type));
  PetscFunctionReturn(0);
}

/* |b - A x| / |b|, or the plain norm where b is zero. */
static PetscErrorCode TrueResidual(Mat A, Vec b, Vec x, PetscReal* residual) {
  Vec r;
  PetscReal b_norm;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(b, &r));
  PetscCall(MatResidual(A, b, x, r));
  PetscCall(VecNorm(r, NORM_2, residual));
  PetscCall(VecNorm(b, NORM_2, &b_norm));
  if (b_norm > 0) *residual /= b_norm;
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(0);
}

PetscErrorCode TimedSolve(KSP ksp, Vec b, PetscBool* converged) {
  Mat A;
  Vec x;
  KSPConvergedReason reason;
  PetscInt iterations;
  PetscReal x_norm, residual;
  PetscLogDouble start, ready, end;

  PetscFunctionBeginUser;
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  PetscCall(MatCreateVecs(A, &x, NULL));

  PetscCall(PetscTime(&start));
  PetscCall(KSPSetUp(ksp));
  PetscCall(KSPSetUpOnBlocks(ksp));
  PetscCall(PetscTime(&ready));
  PetscCall(KSPSolve(ksp, b, x));
  /* A GPU may still be at work on x; asking for its norm makes the clock wait. */
  PetscCall(VecNorm(x, NORM_2, &x_norm));
  PetscCall(PetscTime(&end));

  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(TrueResidual(A, b, x, &residual));
  *converged = reason > 0 && !PetscIsInfOrNanReal(residual) ? PETSC_TRUE : PETSC_FALSE;

  PetscCall(PrintProblem(ksp, A, x));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "result:        %s\n", KSPConvergedReasons[reason]));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "iterations:    %" PetscInt_FMT "\n", iterations));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "true residual: %.6e of the right-hand side\n", (double)residual));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "solution norm: %.9e\n", (double)x_norm));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "time:          %.4f s solve, %.4f s set-up\n", end - ready, ready - start));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(0);
}
