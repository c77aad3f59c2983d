#include "matrix_file.h"
#include "timed_solve.h"

static const char help[] =
    "Solves a linear system whose matrix is in a Matrix Market or PETSc binary file.\n"
    "  solve FILE [options], or solve -f FILE [options]\n"
    "  -matrix_view   show the matrix as it was read\n"
    "The right-hand side is the vector that follows a binary matrix, or else A times a fixed vector.\n"
    "A Matrix Market file may be:\n"
    "  coordinate, whose repeated entries are summed, or array\n"
    "  real, integer, pattern (each entry is 1, whatever follows it), or complex with a complex PETSc\n"
    "  general; or symmetric, skew-symmetric or hermitian with either triangle\n"
    "  ASCII, UTF-8 or marked UTF-16, with any line ends, and up to 1024 characters a line outside comments\n"
    "  a pipe; compressed by gzip or bzip2, if the build found both libraries\n"
    "Rank 0 holds all its entries, so use a binary file for a larger matrix. That must have this PETSc's index width\n"
    "and scalar type, which the format does not record.\n\n";

/* The value of -f, or else the first argument that is neither an option nor an option's value. */
static PetscErrorCode GetPath(int argc, char** argv, const char** path) {
  PetscBool after_option = PETSC_FALSE;

  PetscFunctionBeginUser;
  *path = NULL;
  PetscCall(PetscOptionsFindPair(NULL, NULL, "-f", path, NULL));
  for (int i = 1; i < argc && !*path; i++) {
    PetscBool is_option;
    PetscCall(PetscOptionsValidKey(argv[i], &is_option));
    if (!is_option && !after_option) *path = argv[i];
    after_option = is_option;
  }
  PetscFunctionReturn(0);
}

/* The solution is the same on any number of ranks. It is not constant, as that is an eigenvector of a Laplacian. */
static PetscErrorCode ManufactureRightHandSide(Mat A, Vec* b) {
  Vec solution;
  PetscScalar* values;
  PetscInt first, last;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &solution, b));
  PetscCall(VecGetOwnershipRange(solution, &first, &last));
  PetscCall(VecGetArrayWrite(solution, &values));
  for (PetscInt i = first; i < last; i++) values[i - first] = 1 + (PetscReal)(i % 17) / 16;
  PetscCall(VecRestoreArrayWrite(solution, &values));
  PetscCall(MatMult(A, solution, *b));
  PetscCall(VecDestroy(&solution));
  PetscFunctionReturn(0);
}

int main(int argc, char** argv) {
  const char* path;
  Mat A;
  Vec b;
  KSP ksp;
  PetscBool wants_help, converged;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(GetPath(argc, argv, &path));
  PetscCall(PetscOptionsHasHelp(NULL, &wants_help));
  if (!path && wants_help) return PetscFinalize();
  PetscCheck(path, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "No matrix file given: run solve FILE, or solve -f FILE");

  PetscCall(LoadSystem(PETSC_COMM_WORLD, path, &A, &b));
  PetscCall(MatViewFromOptions(A, NULL, "-matrix_view"));
  if (!b) PetscCall(ManufactureRightHandSide(A, &b));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(TimedSolve(ksp, b, &converged));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return converged ? EXIT_SUCCESS : EXIT_FAILURE;
}
