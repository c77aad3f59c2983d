/* Solves for a plane net of springs with GAMG, which is given the nodes' coordinates, for several stiffnesses. It
   prints the last solve's iterations. With -coarsest, the first rank alone then fetches the coarsest level and prints
   its size. */
#include <petscksp.h>

enum { kSide = 101, kSolves = 5 };

static PetscErrorCode add_springs(Mat A, PetscInt node) {
  const PetscInt x = node % kSide, y = node / kSide;

  PetscFunctionBeginUser;
  for (PetscInt k = 0; k < 9; k++) {
    const PetscInt step[] = {k % 3 - 1, k / 3 - 1}, other = node + step[0] + step[1] * kSide;
    if (other == node || x + step[0] < 0 || x + step[0] == kSide || y + step[1] < 0 || y + step[1] == kSide) continue;
    for (PetscInt e = 0; e < 4; e++) {
      const PetscInt i = e / 2, j = e % 2;
      const PetscScalar stiffness = (PetscReal)(step[i] * step[j]);
      PetscCall(MatSetValue(A, 2 * node + i, 2 * node + j, stiffness, ADD_VALUES));
      PetscCall(MatSetValue(A, 2 * node + i, 2 * other + j, -stiffness, ADD_VALUES));
    }
  }
  for (PetscInt c = 0; c < 2 && x == 0; c++) PetscCall(MatSetValue(A, 2 * node + c, 2 * node + c, 10, ADD_VALUES));
  PetscFunctionReturn(0);
}

int main(int argc, char** argv) {
  Mat A;
  Vec x, b;
  KSP ksp;
  PC pc;
  PetscInt nodes = PETSC_DECIDE, all = kSide * kSide, first, end, count;
  PetscReal* coordinates;
  PetscBool fetches = PETSC_FALSE;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-coarsest", &fetches, NULL));
  PetscCall(PetscSplitOwnership(PETSC_COMM_WORLD, &nodes, &all));
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, 2 * nodes, 2 * nodes, 2 * all, 2 * all, 18, NULL, 18, NULL, &A));
  PetscCall(MatSetBlockSize(A, 2));
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  PetscCall(PetscMalloc1(2 * nodes, &coordinates));
  for (PetscInt node = first / 2; node < end / 2; node++) {
    const PetscInt layer = node / kSide;
    coordinates[2 * node - first] = (PetscReal)(node % kSide);
    coordinates[2 * node - first + 1] = (PetscReal)layer;
    PetscCall(add_springs(A, node));
  }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(b, 1));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCGAMG));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(PCSetCoordinates(pc, 2, nodes, coordinates));
  for (PetscInt solves = 0; solves < (fetches ? 1 : kSolves); solves++) {
    PetscCall(MatScale(A, 2));
    PetscCall(KSPSolve(ksp, b, x));
  }
  PetscCall(KSPGetIterationNumber(ksp, &count));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "iterations: %" PetscInt_FMT "\n", count));
  if (fetches && first == 0) {
    KSP coarse;
    Mat coarsest;
    PetscCall(PCMGGetCoarseSolve(pc, &coarse));
    PetscCall(KSPGetOperators(coarse, &coarsest, NULL));
    PetscCall(MatGetSize(coarsest, &count, NULL));
    PetscCall(PetscPrintf(PETSC_COMM_SELF, "coarsest: %" PetscInt_FMT "\n", count));
  }
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));

  PetscCall(PetscFree(coordinates));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  return PetscFinalize();
}
