#include <graft.h>
#include <petscdmda.h>

static const char help[] =
    "Steps the heat equation on a periodic square, with a halo exchange a step, and gathers the result on rank 0.\n"
    "  -n N       points along each edge (64)\n"
    "  -steps S   time steps (100)\n\n";

/* The weight of each neighbour in a step. */
static const PetscReal rate = 0.125;

/* Each step scales this wave by the same known factor. */
static PetscReal Wave(PetscInt n, PetscInt i, PetscInt j) {
  return PetscCosReal(2 * PETSC_PI * i / n) * PetscCosReal(4 * PETSC_PI * j / n);
}

static PetscErrorCode SetWave(DM da, const DMDALocalInfo* grid, Vec u) {
  PetscScalar** values;

  PetscFunctionBeginUser;
  PetscCall(DMDAVecGetArray(da, u, &values));
  for (PetscInt j = grid->ys; j < grid->ys + grid->ym; j++) {
    for (PetscInt i = grid->xs; i < grid->xs + grid->xm; i++) values[j][i] = Wave(grid->mx, i, j);
  }
  PetscCall(DMDAVecRestoreArray(da, u, &values));
  PetscFunctionReturn(0);
}

/* One step on one rank: from its points with their ghosts to its own points. */
static PetscErrorCode CreateStep(const DMDALocalInfo* grid, Mat* step) {
  const PetscScalar weights[5] = {rate, rate, 1 - 4 * rate, rate, rate};
  const PetscInt owned = grid->xm * grid->ym, with_ghosts = grid->gxm * grid->gym;

  PetscFunctionBeginUser;
  PetscCall(MatCreate(PETSC_COMM_SELF, step));
  PetscCall(MatSetSizes(*step, owned, with_ghosts, owned, with_ghosts));
  PetscCall(MatSetType(*step, MATAIJGRAFT));
  PetscCall(MatSeqAIJSetPreallocation(*step, 5, NULL));
  for (PetscInt row = 0; row < owned; row++) {
    const PetscInt centre = (row / grid->xm + 1) * grid->gxm + row % grid->xm + 1;
    const PetscInt columns[5] = {centre - grid->gxm, centre - 1, centre, centre + 1, centre + grid->gxm};
    PetscCall(MatSetValues(*step, 1, &row, 5, columns, weights, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*step, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*step, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

static PetscErrorCode TakeSteps(DM da, Mat step, PetscInt steps, Vec u) {
  Vec with_ghosts, owned;
  GraftCounters before = {0}, after;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(step, &with_ghosts, &owned));
  for (PetscInt s = 0; s < steps; s++) {
    PetscCall(GraftGetCounters(&before));
    PetscCall(DMGlobalToLocal(da, u, INSERT_VALUES, with_ghosts));
    PetscCall(VecGetLocalVector(u, owned));
    PetscCall(MatMult(step, with_ghosts, owned));
    PetscCall(VecRestoreLocalVector(u, owned));
  }
  PetscCall(GraftGetCounters(&after));
  const PetscInt64 moved = after.bytes_to_device - before.bytes_to_device + after.bytes_to_host - before.bytes_to_host;
  PetscCall(
      PetscPrintf(PETSC_COMM_WORLD, "last step: %" PetscInt64_FMT " bytes between rank 0's host and device\n", moved));
  PetscCall(VecDestroy(&with_ghosts));
  PetscCall(VecDestroy(&owned));
  PetscFunctionReturn(0);
}

static PetscErrorCode CheckOnFirstRank(DM da, PetscInt n, PetscInt steps, Vec u) {
  const PetscReal factor = 1 - 2 * rate * (2 - PetscCosReal(2 * PETSC_PI / n) - PetscCosReal(4 * PETSC_PI / n));
  const PetscReal amplitude = PetscPowRealInt(factor, steps);
  Vec natural, whole;

  PetscFunctionBeginUser;
  /* A DMDA numbers its points rank by rank; the natural order goes row by row. */
  PetscCall(DMDACreateNaturalVector(da, &natural));
  PetscCall(DMDAGlobalToNaturalBegin(da, u, INSERT_VALUES, natural));
  PetscCall(DMDAGlobalToNaturalEnd(da, u, INSERT_VALUES, natural));
  PetscCall(GraftVecGather(natural, 0, &whole));
  if (whole) {
    const PetscScalar* values;
    PetscReal error = 0;
    PetscCall(VecGetArrayRead(whole, &values));
    for (PetscInt k = 0; k < n * n; k++) {
      error = PetscMax(error, PetscAbsScalar(values[k] - amplitude * Wave(n, k % n, k / n)));
    }
    PetscCall(VecRestoreArrayRead(whole, &values));
    PetscCall(PetscPrintf(PETSC_COMM_SELF, "amplitude: %g\nerror:     %g\n", (double)amplitude, (double)error));
  }
  PetscCall(VecDestroy(&whole));
  PetscCall(VecDestroy(&natural));
  PetscFunctionReturn(0);
}

int main(int argc, char** argv) {
  PetscInt n = 64, steps = 100;
  DMDALocalInfo grid;
  DM da;
  Mat step;
  Vec u;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(GraftRegister());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-steps", &steps, NULL));
  PetscCheck(n >= 1 && steps >= 1, PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE, "-n and -steps must be at least 1");

  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_PERIODIC, DM_BOUNDARY_PERIODIC, DMDA_STENCIL_STAR, n, n,
                         PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, &da));
  PetscCall(DMSetVecType(da, VECGRAFT));
  PetscCall(DMSetUp(da));
  PetscCall(DMDAGetLocalInfo(da, &grid));
  PetscCall(DMCreateGlobalVector(da, &u));
  PetscCall(SetWave(da, &grid, u));
  PetscCall(CreateStep(&grid, &step));
  PetscCall(TakeSteps(da, step, steps, u));
  PetscCall(CheckOnFirstRank(da, n, steps, u));

  PetscCall(MatDestroy(&step));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(&da));
  PetscCall(PetscFinalize());
  return EXIT_SUCCESS;
}
