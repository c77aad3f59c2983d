#include <petscdmda.h>

#include "timed_solve.h"

static const char help[] =
    "Solves -div(k grad u) = 1 in the unit cube, with u = 0 on its boundary, by finite volumes.\n"
    "  -n N   cells along each edge (32)\n"
    "The solver is CG with Jacobi unless -ksp_type and -pc_type say otherwise.\n\n";

/* Smooth, and a hundred times as large at its peaks as in its troughs. */
static PetscReal Conductivity(const DMDALocalInfo* grid, MatStencil cell) {
  const PetscReal x = (cell.i + 0.5) / grid->mx, y = (cell.j + 0.5) / grid->my, z = (cell.k + 0.5) / grid->mz;
  const PetscReal wave = PetscSinReal(2 * PETSC_PI * x) * PetscSinReal(3 * PETSC_PI * y) * PetscCosReal(PETSC_PI * z);
  return PetscPowReal(10, wave);
}

static PetscBool IsInside(const DMDALocalInfo* grid, MatStencil cell) {
  return cell.i >= 0 && cell.i < grid->mx && cell.j >= 0 && cell.j < grid->my && cell.k >= 0 && cell.k < grid->mz;
}

static PetscErrorCode SetRow(Mat A, const DMDALocalInfo* grid, MatStencil cell) {
  const PetscReal cells[3] = {(PetscReal)grid->mx, (PetscReal)grid->my, (PetscReal)grid->mz};
  const PetscReal here = Conductivity(grid, cell);
  MatStencil columns[7] = {cell};
  PetscScalar values[7] = {0};
  PetscInt count = 1;

  PetscFunctionBeginUser;
  for (int face = 0; face < 6; face++) {
    const int axis = face / 2;
    MatStencil neighbour = cell;
    PetscInt* const position[3] = {&neighbour.i, &neighbour.j, &neighbour.k};
    *position[axis] += face % 2 ? 1 : -1;

    const PetscReal scale = cells[axis] * cells[axis];
    if (IsInside(grid, neighbour)) {
      /* The harmonic mean keeps the flux continuous across the face, and the matrix symmetric. */
      const PetscReal there = Conductivity(grid, neighbour);
      const PetscReal coupling = 2 * scale * (here * there / (here + there));
      values[0] += coupling;
      values[count] = -coupling;
      columns[count++] = neighbour;
    } else {
      /* The boundary is half a cell away. */
      values[0] += 2 * scale * here;
    }
  }
  PetscCall(MatSetValuesStencil(A, 1, &cell, count, columns, values, INSERT_VALUES));
  PetscFunctionReturn(0);
}

static PetscErrorCode CreateOperator(DM da, Mat* A) {
  DMDALocalInfo grid;
  char type[256];
  PetscBool has_type;

  PetscFunctionBeginUser;
  /* Were the type changed after DMCreateMatrix(), the matrix would lose its preallocation. */
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mat_type", type, sizeof type, &has_type));
  if (has_type) PetscCall(DMSetMatType(da, type));
  PetscCall(DMCreateMatrix(da, A));
  PetscCall(MatSetFromOptions(*A));

  PetscCall(DMDAGetLocalInfo(da, &grid));
  for (PetscInt k = grid.zs; k < grid.zs + grid.zm; k++) {
    for (PetscInt j = grid.ys; j < grid.ys + grid.ym; j++) {
      for (PetscInt i = grid.xs; i < grid.xs + grid.xm; i++) {
        PetscCall(SetRow(*A, &grid, (MatStencil){.i = i, .j = j, .k = k}));
      }
    }
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatSetOption(*A, MAT_SPD, PETSC_TRUE));
  PetscFunctionReturn(0);
}

int main(int argc, char** argv) {
  const PetscInt max_n = 100000; /* DMDA checks n^3 against PetscInt, but in 64 bits */
  PetscInt n = 32;
  DM da;
  Mat A;
  Vec b;
  KSP ksp;
  PC pc;
  PetscBool converged;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
  PetscCheck(n >= 1 && n <= max_n, PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE,
             "-n is %" PetscInt_FMT ", but must be from 1 to %" PetscInt_FMT, n, max_n);

  PetscCall(DMDACreate3d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, n,
                         n, n, PETSC_DECIDE, PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, NULL, &da));
  PetscCall(DMSetFromOptions(da));
  PetscCall(DMSetUp(da));
  PetscCall(CreateOperator(da, &A));
  PetscCall(MatCreateVecs(A, NULL, &b));
  PetscCall(VecSet(b, 1));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCJACOBI));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(TimedSolve(ksp, b, &converged));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&da));
  PetscCall(PetscFinalize());
  return converged ? EXIT_SUCCESS : EXIT_FAILURE;
}
