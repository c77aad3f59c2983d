/* Finds the u with A u + u^3 = 1 on a grid, by -solver snes, ts or tao, and prints its norm. */
#include <petsc.h>

static Mat linear;

static PetscErrorCode residual(SNES snes, Vec u, Vec f, void* context) {
  (void)snes, (void)context;
  PetscFunctionBeginUser;
  PetscCall(VecPointwiseMult(f, u, u));
  PetscCall(VecPointwiseMult(f, f, u));
  PetscCall(MatMultAdd(linear, u, f, f));
  PetscCall(VecShift(f, -1));
  PetscFunctionReturn(0);
}

static PetscErrorCode jacobian(SNES snes, Vec u, Mat J, Mat P, void* context) {
  Vec slope;
  (void)snes, (void)J, (void)context;
  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(u, &slope));
  PetscCall(VecPointwiseMult(slope, u, u));
  PetscCall(VecScale(slope, 3));
  PetscCall(MatCopy(linear, P, SAME_NONZERO_PATTERN));
  PetscCall(MatDiagonalSet(P, slope, ADD_VALUES));
  PetscCall(VecDestroy(&slope));
  PetscFunctionReturn(0);
}

static PetscErrorCode by_snes(Mat J, Vec u) {
  SNES snes;
  PetscFunctionBeginUser;
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(SNESSetFunction(snes, NULL, residual, NULL));
  PetscCall(SNESSetJacobian(snes, J, J, jacobian, NULL));
  PetscCall(SNESSetFromOptions(snes));
  PetscCall(SNESSolve(snes, NULL, u));
  PetscCall(SNESDestroy(&snes));
  PetscFunctionReturn(0);
}

static PetscErrorCode flow(TS ts, PetscReal time, Vec u, Vec rate, Vec f, void* context) {
  (void)ts, (void)time;
  PetscFunctionBeginUser;
  PetscCall(residual(NULL, u, f, context));
  PetscCall(VecAXPY(f, 1, rate));
  PetscFunctionReturn(0);
}

static PetscErrorCode flow_jacobian(TS ts, PetscReal time, Vec u, Vec rate, PetscReal shift, Mat J, Mat P,
                                    void* context) {
  (void)ts, (void)time, (void)rate;
  PetscFunctionBeginUser;
  PetscCall(jacobian(NULL, u, J, P, context));
  PetscCall(MatShift(P, shift));
  PetscFunctionReturn(0);
}

static PetscErrorCode by_ts(Mat J, Vec u) {
  TS ts;
  PetscFunctionBeginUser;
  PetscCall(TSCreate(PETSC_COMM_WORLD, &ts));
  PetscCall(TSSetType(ts, TSBEULER));
  PetscCall(TSSetIFunction(ts, NULL, flow, NULL));
  PetscCall(TSSetIJacobian(ts, J, J, flow_jacobian, NULL));
  PetscCall(TSSetTimeStep(ts, 1));
  PetscCall(TSSetMaxSteps(ts, 3));
  PetscCall(TSSetExactFinalTime(ts, TS_EXACTFINALTIME_STEPOVER));
  PetscCall(TSSetFromOptions(ts));
  PetscCall(TSSolve(ts, u));
  PetscCall(TSDestroy(&ts));
  PetscFunctionReturn(0);
}

#ifndef PETSC_USE_COMPLEX
/* u.Au/2 + |u^2|^2/4 - sum(u), whose gradient is the residual. */
static PetscErrorCode energy(Tao tao, Vec u, PetscReal* value, Vec gradient, void* context) {
  PetscReal along, sum, squares;
  (void)tao;
  PetscFunctionBeginUser;
  PetscCall(VecPointwiseMult(gradient, u, u));
  PetscCall(VecDot(gradient, gradient, &squares));
  PetscCall(residual(NULL, u, gradient, context));
  PetscCall(VecDot(u, gradient, &along));
  PetscCall(VecSum(u, &sum));
  *value = along / 2 - squares / 4 - sum / 2;
  PetscFunctionReturn(0);
}

static PetscErrorCode hessian(Tao tao, Vec u, Mat H, Mat P, void* context) {
  (void)tao;
  return jacobian(NULL, u, H, P, context);
}

static PetscErrorCode by_tao(Mat H, Vec u) {
  Tao tao;
  PetscFunctionBeginUser;
  PetscCall(TaoCreate(PETSC_COMM_WORLD, &tao));
  PetscCall(TaoSetType(tao, TAONLS));
  PetscCall(TaoSetSolution(tao, u));
  PetscCall(TaoSetObjectiveAndGradient(tao, NULL, energy, NULL));
  PetscCall(TaoSetHessian(tao, H, H, hessian, NULL));
  PetscCall(TaoSetFromOptions(tao));
  PetscCall(TaoSolve(tao));
  PetscCall(TaoDestroy(&tao));
  PetscFunctionReturn(0);
}
#endif

static PetscErrorCode make_laplacian(PetscInt n) {
  PetscInt begin, end;
  PetscFunctionBeginUser;
  PetscCall(MatCreate(PETSC_COMM_WORLD, &linear));
  PetscCall(MatSetSizes(linear, PETSC_DECIDE, PETSC_DECIDE, n * n, n * n));
  PetscCall(MatSetFromOptions(linear));
  PetscCall(MatSetUp(linear));
  PetscCall(MatGetOwnershipRange(linear, &begin, &end));
  for (PetscInt row = begin; row < end; row++) {
    const PetscInt columns[] = {row, row % n ? row - 1 : -1, (row + 1) % n ? row + 1 : -1, row - n,
                                row + n < n * n ? row + n : -1};
    const PetscScalar values[] = {5, -1, -1, -1, -1};
    PetscCall(MatSetValues(linear, 1, &row, 5, columns, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(linear, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(linear, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

int main(int argc, char** argv) {
  char solver[8] = "snes";
  Mat J;
  Vec u;
  PetscReal norm;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-solver", solver, sizeof solver, NULL));
  PetscCall(make_laplacian(20));
  PetscCall(MatDuplicate(linear, MAT_COPY_VALUES, &J));
  PetscCall(MatCreateVecs(J, &u, NULL));
  if (strcmp(solver, "snes") == 0) PetscCall(by_snes(J, u));
  if (strcmp(solver, "ts") == 0) PetscCall(by_ts(J, u));
#ifndef PETSC_USE_COMPLEX
  if (strcmp(solver, "tao") == 0) PetscCall(by_tao(J, u));
#endif
  PetscCall(VecNorm(u, NORM_2, &norm));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "norm: %.12e\n", (double)norm));
  PetscCall(VecDestroy(&u));
  PetscCall(MatDestroy(&J));
  PetscCall(MatDestroy(&linear));
  PetscCall(PetscFinalize());
  return 0;
}
