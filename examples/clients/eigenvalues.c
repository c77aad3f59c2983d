#include <petscdmda.h>
#include <slepceps.h>

static const char help[] =
    "Finds the lowest modes of a rectangular membrane with SLEPc: graft-run ./eigenvalues -graft_view\n"
    "  -da_grid_x N, -da_grid_y N   points along the sides (48, 80)\n"
    "  -eps_nev K                   how many modes (4)\n"
    "The solver is Krylov-Schur unless -eps_type says otherwise, such as lobpcg.\n\n";

static PetscErrorCode CreateLaplacian(DM da, Mat* A) {
  const PetscScalar weights[5] = {4, -1, -1, -1, -1};
  DMDALocalInfo grid;

  PetscFunctionBeginUser;
  PetscCall(DMCreateMatrix(da, A));
  PetscCall(DMDAGetLocalInfo(da, &grid));
  for (PetscInt j = grid.ys; j < grid.ys + grid.ym; j++) {
    for (PetscInt i = grid.xs; i < grid.xs + grid.xm; i++) {
      MatStencil points[5] = {{.i = i, .j = j}};
      PetscInt count = 1;
      if (i > 0) points[count++] = (MatStencil){.i = i - 1, .j = j};
      if (j > 0) points[count++] = (MatStencil){.i = i, .j = j - 1};
      if (i + 1 < grid.mx) points[count++] = (MatStencil){.i = i + 1, .j = j};
      if (j + 1 < grid.my) points[count++] = (MatStencil){.i = i, .j = j + 1};
      PetscCall(MatSetValuesStencil(*A, 1, points, count, points, weights, INSERT_VALUES));
    }
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

static PetscErrorCode PrintModes(EPS eps, PetscInt count) {
  PetscReal worst = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "eigenvalues:"));
  for (PetscInt k = 0; k < count; k++) {
    PetscScalar value;
    PetscReal residual;
    PetscCall(EPSGetEigenvalue(eps, k, &value, NULL));
    PetscCall(EPSComputeError(eps, k, EPS_ERROR_RELATIVE, &residual));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, " %.10e", (double)PetscRealPart(value)));
    if (!(residual <= worst)) worst = residual;
  }
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "\nresidual: %.3e of its eigenvalue, at most\n", (double)worst));
  PetscFunctionReturn(0);
}

int main(int argc, char** argv) {
  DM da;
  Mat A;
  EPS eps;
  PetscInt wanted, found, iterations;

  PetscCall(SlepcInitialize(&argc, &argv, NULL, help));
  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, 48, 80, PETSC_DECIDE,
                         PETSC_DECIDE, 1, 1, NULL, NULL, &da));
  PetscCall(DMSetFromOptions(da));
  PetscCall(DMSetUp(da));
  PetscCall(CreateLaplacian(da, &A));

  PetscCall(EPSCreate(PETSC_COMM_WORLD, &eps));
  PetscCall(EPSSetOperators(eps, A, NULL));
  PetscCall(EPSSetProblemType(eps, EPS_HEP));
  PetscCall(EPSSetWhichEigenpairs(eps, EPS_SMALLEST_REAL));
  PetscCall(EPSSetDimensions(eps, 4, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(EPSSetFromOptions(eps));
  PetscCall(EPSSolve(eps));

  PetscCall(EPSGetDimensions(eps, &wanted, NULL, NULL));
  PetscCall(EPSGetConverged(eps, &found));
  PetscCall(EPSGetIterationNumber(eps, &iterations));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "iterations: %" PetscInt_FMT "\n", iterations));
  PetscCall(PrintModes(eps, PetscMin(wanted, found)));

  PetscCall(EPSDestroy(&eps));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&da));
  PetscCall(SlepcFinalize());
  return found >= wanted ? EXIT_SUCCESS : EXIT_FAILURE;
}
