#include "matrix_file.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "unpack.h"

bool Refuse(Verdict* verdict, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(verdict->cause, sizeof verdict->cause, format, arguments);
  va_end(arguments);
  verdict->error = PETSC_ERR_FILE_UNEXPECTED;
  return false;
}

bool AcceptShape(Verdict* verdict, long long rows, long long columns) {
  if (rows < 1 || columns < 1) return Refuse(verdict, "a %lld x %lld matrix has nothing to solve", rows, columns);
  if (rows != columns) return Refuse(verdict, "the matrix is %lld x %lld, but must be square", rows, columns);
  if (rows >= PETSC_MAX_INT) {
    return Refuse(verdict, "%lld rows are too many for this PETSc's %zu-bit indices", rows, 8 * sizeof(PetscInt));
  }
  verdict->rows = (PetscInt)rows;
  return true;
}

/* PETSc's viewer would unpack or download such a name through a shell, and so not read the file that was checked. */
static bool IsSpecialToPetsc(const char* path) {
  const char* extension = strrchr(path, '.');
  return strstr(path, "://") || (extension && strcmp(extension, ".gz") == 0);
}

static void Examine(const char* path, Entries* entries, Verdict* verdict) {
  FILE* file = fopen(path, "rb");
  if (!file) {
    Refuse(verdict, "cannot open it: %s", strerror(errno));
    verdict->error = PETSC_ERR_FILE_OPEN;
    return;
  }
  /* One byte is all that a pipe can take back. A binary file's class id starts with a zero, and text never does. */
  int first = ungetc(getc(file), file);
  FILE* unpacked = NULL;
#ifdef HAVE_UNPACK
  unpacked = Unpack(file, first);
#endif
  if (unpacked) {
    file = unpacked;
    first = ungetc(getc(file), file);
  }
  verdict->is_binary = first == 0;
  if (first == EOF) {
    Refuse(verdict, "the file is empty");
  } else if (first == 0x1f || (unpacked && verdict->is_binary)) {
    Refuse(verdict, "the file is compressed in a way that this program cannot read: unpack it with gunzip or bunzip2");
  } else if (verdict->is_binary && IsSpecialToPetsc(path)) {
    Refuse(verdict, "PETSc takes this name for a compressed file or an address: rename the file");
  } else if (verdict->is_binary) {
    CheckPetscBinary(file, verdict);
  } else {
    ReadMatrixMarket(file, entries, verdict);
  }
  if (ferror(file)) {
    Refuse(verdict, "cannot read it: %s",
           unpacked && errno == EBADMSG ? "it begins like a gzip or bzip2 file, but is damaged, cut short or neither"
                                        : strerror(errno));
    verdict->error = PETSC_ERR_FILE_READ;
  }
  fclose(file);
}

static PetscErrorCode LoadBinary(MPI_Comm comm, const char* path, bool has_right_hand_side, Mat A, Vec* b) {
  PetscViewer viewer;

  PetscFunctionBeginUser;
  PetscCall(PetscViewerBinaryOpen(comm, path, FILE_MODE_READ, &viewer));
  PetscCall(MatLoad(A, viewer));
  if (has_right_hand_side) {
    PetscCall(MatCreateVecs(A, NULL, b));
    PetscCall(VecLoad(*b, viewer));
  }
  PetscCall(PetscViewerDestroy(&viewer));
  PetscFunctionReturn(0);
}

static PetscErrorCode CreateSystem(MPI_Comm comm, const char* path, const Verdict* verdict, Entries* entries, Mat* A,
                                   Vec* b) {
  PetscFunctionBeginUser;
  PetscCheck(!verdict->error || !verdict->line, comm, verdict->error, "%s, line %lld: %s", path, verdict->line,
             verdict->cause);
  PetscCheck(!verdict->error, comm, verdict->error, "%s: %s", path, verdict->cause);

  if (verdict->ignored_values) {
    PetscCall(PetscFPrintf(comm, PETSC_STDERR,
                           "%s: its banner says pattern, so the values were ignored and each entry is 1\n", path));
  }
  PetscCall(MatCreate(comm, A));
  PetscCall(MatSetSizes(*A, PETSC_DECIDE, PETSC_DECIDE, verdict->rows, verdict->rows));
  PetscCall(MatSetFromOptions(*A));
  *b = NULL;
  if (verdict->is_binary) {
    PetscCall(LoadBinary(comm, path, verdict->has_right_hand_side, *A, b));
  } else {
    /* PETSc sends each entry to its row's owner, and sums the repeated ones. */
    PetscCall(MatSetPreallocationCOO(*A, (PetscCount)entries->count, entries->rows, entries->columns));
    PetscCall(MatSetValuesCOO(*A, entries->values, ADD_VALUES));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode LoadSystem(MPI_Comm comm, const char* path, Mat* A, Vec* b) {
  Verdict verdict = {0};
  Entries entries = {0};
  PetscMPIInt rank;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  if (rank == 0) Examine(path, &entries, &verdict);
  PetscCallMPI(MPI_Bcast(&verdict, (PetscMPIInt)sizeof verdict, MPI_BYTE, 0, comm));
  const PetscErrorCode error = CreateSystem(comm, path, &verdict, &entries, A, b);
  free(entries.rows);
  free(entries.columns);
  free(entries.values);
  PetscCall(error);
  PetscFunctionReturn(0);
}
