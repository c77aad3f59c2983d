/* Solves a diffusion problem once for each option prefix in -cases, and prints the solution's norm. With none, it lists
   this PETSc's KSP and PC types. */
#include <petsc.h>

enum { kMostCases = 256, kSide = 13 };

static PetscErrorCode list_types(const char* kind, PetscFunctionList registry) {
  const char** names;
  int count;
  PetscFunctionBeginUser;
  PetscCall(PetscFunctionListGet(registry, &names, &count));
  for (int k = 0; k < count && names[k]; ++k) PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s %s\n", kind, names[k]));
  PetscCall(PetscFree(names));
  PetscFunctionReturn(0);
}

static PetscErrorCode add_spring(Mat P, MatStencil from, MatStencil to) {
  const MatStencil ends[] = {from, to};
  const PetscScalar values[] = {1.1, -1, -1, 1.1};
  PetscFunctionBeginUser;
  PetscCall(MatSetValuesStencil(P, 2, ends, 2, ends, values, ADD_VALUES));
  PetscFunctionReturn(0);
}

static PetscErrorCode discretise(KSP ksp, Mat A, Mat P, void* context) {
  DM grid;
  DMDALocalInfo info;
  PetscInt sizes[kSide * kSide];
  (void)A, (void)context;
  PetscFunctionBeginUser;
  PetscCall(KSPGetDM(ksp, &grid));
  PetscCall(DMDAGetLocalInfo(grid, &info));
  for (PetscInt n = 0; n < info.xm * info.ym * 2; ++n) {
    const PetscInt i = info.xs + n / 2 % info.xm, j = info.ys + n / 2 / info.xm, c = n % 2;
    const MatStencil point = {.j = j, .i = i, .c = c};
    if (i + 1 < info.mx) PetscCall(add_spring(P, point, (MatStencil){.j = j, .i = i + 1, .c = c}));
    if (j + 1 < info.my) PetscCall(add_spring(P, point, (MatStencil){.j = j + 1, .i = i, .c = c}));
    if (c == 0) PetscCall(add_spring(P, point, (MatStencil){.j = j, .i = i, .c = 1}));
  }
  PetscCall(MatAssemblyBegin(P, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(P, MAT_FINAL_ASSEMBLY));
  for (PetscInt n = 0; n < info.xm * info.ym; ++n) sizes[n] = 2;
  PetscCall(MatSetVariableBlockSizes(P, info.xm * info.ym, sizes));
  PetscFunctionReturn(0);
}

static PetscErrorCode copy(PC pc, Vec b, Vec x) {
  (void)pc;
  return VecCopy(b, x);
}

static PetscErrorCode solve(const char* prefix) {
  DM grid;
  KSP ksp;
  PC pc;
  Vec x, b;
  PetscInt first, end;
  PetscReal norm;
  PetscFunctionBeginUser;
  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, kSide, kSide,
                         PETSC_DECIDE, PETSC_DECIDE, 2, 1, NULL, NULL, &grid));
  PetscCall(DMSetUp(grid));
  PetscCall(DMCreateGlobalVector(grid, &x));
  PetscCall(VecDuplicate(x, &b));
  PetscCall(VecGetOwnershipRange(b, &first, &end));
  for (PetscInt i = first; i < end; ++i) PetscCall(VecSetValue(b, i, (PetscReal)(i % 7), INSERT_VALUES));
  PetscCall(VecAssemblyBegin(b));
  PetscCall(VecAssemblyEnd(b));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOptionsPrefix(ksp, prefix));
  PetscCall(KSPSetDM(ksp, grid));
  PetscCall(KSPSetComputeOperators(ksp, discretise, NULL));
  PetscCall(KSPSetTolerances(ksp, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT, 4));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCShellSetApply(pc, copy));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(VecNorm(x, NORM_2, &norm));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s %.12e\n", prefix, (double)norm));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(DMDestroy(&grid));
  PetscFunctionReturn(0);
}

int main(int argc, char** argv) {
  char* cases[kMostCases];
  PetscInt count = kMostCases;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscOptionsGetStringArray(NULL, NULL, "-cases", cases, &count, NULL));
  for (PetscInt k = 0; k < count; ++k) {
    PetscCall(solve(cases[k]));
    PetscCall(PetscFree(cases[k]));
  }
  if (count == 0) {
    PetscCall(KSPInitializePackage());
    PetscCall(PCInitializePackage());
    PetscCall(list_types("ksp", KSPList));
    PetscCall(list_types("pc", PCList));
  }
  PetscCall(PetscFinalize());
  return 0;
}
