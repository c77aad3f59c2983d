/* Solves a diffusion problem in the way that -habit names, each of which is common in real programs:
     own        with conjugate gradients of its own around PCApply
     addresses  with many solvers, each of which has an address in its prefix
     overrides  with a preconditioner that is chosen after the options have been read
     smooths    with a solver that is marked as part of another, as a smoother is
     grows      with a matrix that has too little preallocation
     copies     with a copy of its matrix in BAIJ, which is never assembled itself
     pairs      on each pair of ranks by itself, with a side that grows by -step from one pair to the next
     dies       and is then killed
   Without the option it just solves. With APART in the environment, each rank does so by itself, as in an ensemble.
   With WITHOUT_KSP defined, the program refers to no KSP, and always iterates by itself. */
#include <petscksp.h>
#include <petsctime.h>
#include <signal.h>

static char habit[16];
static MPI_Comm comm;
static int has_habit(const char* name) { return strcmp(habit, name) == 0; }

static PetscErrorCode assemble(PetscInt side, Mat* A) {
  const PetscInt room = has_habit("grows") ? 1 : 5;
  PetscInt first, end;
  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(comm, PETSC_DECIDE, PETSC_DECIDE, side * side, side * side, room, NULL, 2, NULL, A));
  PetscCall(MatSetOption(*A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  for (PetscInt row = first; row < end; ++row) {
    const PetscInt columns[] = {row, row % side > 0 ? row - 1 : -1, (row + 1) % side > 0 ? row + 1 : -1, row - side,
                                row + side < side * side ? row + side : -1};
    const PetscScalar values[] = {4, -1, -1, -1, -1};
    PetscCall(MatSetValues(*A, 1, &row, 5, columns, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  if (has_habit("copies")) {
    Mat blocks;
    PetscCall(MatConvert(*A, MATBAIJ, MAT_INITIAL_MATRIX, &blocks));
    PetscCall(MatDestroy(A));
    PetscCall(MatDuplicate(blocks, MAT_COPY_VALUES, A));
    PetscCall(MatDestroy(&blocks));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode iterate(Mat A, Vec r, Vec x) {
  PC pc;
  Vec* work;
  PetscScalar before = 1, now, curvature;
  PetscInt steps = 200;
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-steps", &steps, NULL));
  PetscCall(PCCreate(comm, &pc));
  PetscCall(PCSetOperators(pc, A, A));
  PetscCall(PCSetFromOptions(pc));
  PetscCall(VecDuplicateVecs(x, 2, &work));
  Vec p = work[0], z = work[1];
  for (PetscInt k = 0; k < steps; ++k) {
    PetscCall(PCApply(pc, r, z));
    PetscCall(VecDot(z, r, &now));
    PetscCall(VecAYPX(p, now / before, z));
    PetscCall(MatMult(A, p, z));
    PetscCall(VecDot(z, p, &curvature));
    PetscCall(VecAXPY(x, now / curvature, p));
    PetscCall(VecAXPY(r, -now / curvature, z));
    before = now;
  }
  PetscCall(VecDestroyVecs(2, &work));
  PetscCall(PCDestroy(&pc));
  PetscFunctionReturn(0);
}

#ifdef WITHOUT_KSP
static PetscErrorCode solve(Mat A, Vec b, Vec x, PETSC_UNUSED long number) { return iterate(A, b, x); }
#else
static PetscErrorCode solve(Mat A, Vec b, Vec x, long number) {
  KSP ksp;
  PC pc;
  char prefix[64];
  PetscFunctionBeginUser;
  PetscCall(KSPCreate(comm, &ksp));
  PetscCall(PetscSNPrintf(prefix, sizeof prefix, "solve_%ld_", 140000000000000 + 4096 * number));
  if (has_habit("addresses")) PetscCall(KSPSetOptionsPrefix(ksp, prefix));
  if (has_habit("smooths")) PetscCall(PetscObjectIncrementTabLevel((PetscObject)ksp, NULL, 1));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPGetPC(ksp, &pc));
  if (!has_habit("overrides")) PetscCall(PCSetType(pc, PCJACOBI));
  PetscCall(KSPSetFromOptions(ksp));
  if (has_habit("overrides")) PetscCall(PCSetType(pc, PCJACOBI));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}
#endif

int main(int argc, char** argv) {
  Mat A;
  Vec x, b;
  PetscInt side = 10, solves = 1, step = 0;
  int rank = 0;
  PetscLogDouble times[2];
  MPI_Init(&argc, &argv);
  if (getenv("APART")) PETSC_COMM_WORLD = MPI_COMM_SELF;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  MPI_Barrier(MPI_COMM_WORLD);
  PetscCall(PetscOptionsGetString(NULL, NULL, "-habit", habit, sizeof habit, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-side", &side, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-solves", &solves, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-step", &step, NULL));
  MPI_Comm_rank(PETSC_COMM_WORLD, &rank);
  comm = PETSC_COMM_WORLD;
  if (has_habit("pairs")) MPI_Comm_split(PETSC_COMM_WORLD, rank / 2, 0, &comm);
  PetscCall(assemble(side + rank / 2 * step, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSetRandom(b, NULL));
  PetscCall(PetscTime(&times[0]));
  for (PetscInt k = 0; k < solves; ++k) PetscCall(has_habit("own") ? iterate(A, b, x) : solve(A, b, x, (long)k));
  PetscCall(PetscTime(&times[1]));
  if (has_habit("dies")) (void)raise(SIGKILL);
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "solving took %g s\n", times[1] - times[0]));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return MPI_Finalize();
}
