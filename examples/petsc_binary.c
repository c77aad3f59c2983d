/* Checks a PETSc binary file before MatLoad(), which trusts its sizes and indices and fails on rank 0 alone.
   The file is big-endian: class id, rows, columns, nonzeros; then row lengths, column indices and values. */
#include <stdint.h>
#include <sys/stat.h>

#include "matrix_file.h"

enum { HEADER_INTEGERS = 4, FIRST_CLASS_ID = 1211200, LAST_CLASS_ID = 1211299 };

static const char* const scalar_name = PetscDefined(USE_COMPLEX) ? "complex" : "real";

/* The callers have checked the file's size, and a read error is found by ferror() at the end. */
static uint64_t ReadBits(FILE* file, size_t bytes) {
  uint64_t bits = 0;
  for (size_t i = 0; i < bytes; i++) bits = bits << 8 | (unsigned char)getc_unlocked(file);
  return bits;
}

static long long ReadInteger(FILE* file) { return (PetscInt)ReadBits(file, sizeof(PetscInt)); }

static bool CheckValues(FILE* file, long long count, const char* owner, Verdict* verdict) {
  /* Infinities and NaNs are the numbers whose exponent bits are all set. */
  const uint64_t exponent = sizeof(PetscReal) == 4 ? 0x7f800000U : 0x7ff0000000000000U;
  for (long long i = 0; i < count; i++) {
    for (size_t byte = 0; byte < sizeof(PetscScalar); byte += sizeof(PetscReal)) {
      if ((ReadBits(file, sizeof(PetscReal)) & exponent) == exponent) {
        return Refuse(verdict, "value %lld of the %s is not a finite %zu-bit number", i, owner, 8 * sizeof(PetscReal));
      }
    }
  }
  return true;
}

static bool CheckClassId(FILE* file, Verdict* verdict) {
  const uint64_t start = ReadBits(file, 8);
  const size_t width = start >> 32 ? 4 : 8;
  const uint64_t id = width == 4 ? start >> 32 : start;
  if (id == VEC_FILE_CLASSID) return Refuse(verdict, "the file starts with a vector, not a matrix");
  if (id != MAT_FILE_CLASSID) return Refuse(verdict, "neither a PETSc binary matrix nor a Matrix Market file");
  if (width != sizeof(PetscInt)) {
    return Refuse(verdict, "the file has %zu-bit indices, but this PETSc has %zu-bit ones", 8 * width,
                  8 * sizeof(PetscInt));
  }
  fseeko(file, (off_t)width, SEEK_SET);
  return true;
}

static bool CheckPattern(FILE* file, PetscInt* lengths, long long nonzeros, Verdict* verdict) {
  const long long rows = verdict->rows;
  long long total = 0;
  for (long long row = 0; row < rows; row++) {
    const long long length = ReadInteger(file);
    if (length < 0 || length > rows) return Refuse(verdict, "row %lld has the impossible length %lld", row, length);
    lengths[row] = (PetscInt)length;
    total += length;
  }
  if (total != nonzeros) {
    return Refuse(verdict, "the row lengths add up to %lld, but the header declares %lld nonzeros", total, nonzeros);
  }
  for (long long row = 0; row < rows; row++) {
    long long previous = -1;
    for (PetscInt i = 0; i < lengths[row]; i++) {
      const long long column = ReadInteger(file);
      if (column < 0 || column >= rows) {
        return Refuse(verdict, "row %lld has the column %lld, outside 0 to %lld", row, column, rows - 1);
      }
      if (column <= previous) return Refuse(verdict, "the columns of row %lld are not in increasing order", row);
      previous = column;
    }
  }
  return true;
}

/* The header does not name the scalar type, so another type shows only as bytes too few or left over. */
static bool CheckRest(FILE* file, long long bytes, Verdict* verdict) {
  const long long header = 2 * (long long)sizeof(PetscInt);
  if (bytes == 0) return true;
  const long long id = bytes < header ? 0 : ReadInteger(file);
  if (id < FIRST_CLASS_ID || id > LAST_CLASS_ID) {
    return Refuse(verdict, "the %lld bytes after the matrix are no PETSc object: are its values not %zu-bit %s?", bytes,
                  8 * sizeof(PetscReal), scalar_name);
  }
  if (id != VEC_FILE_CLASSID) return true;

  const long long length = ReadInteger(file), rows = verdict->rows;
  if (length != rows) {
    return Refuse(verdict, "the right-hand side has %lld entries, but the matrix has %lld rows", length, rows);
  }
  if ((bytes - header) / (long long)sizeof(PetscScalar) < rows) {
    return Refuse(verdict, "the file is truncated in its right-hand side");
  }
  verdict->has_right_hand_side = true;
  return CheckValues(file, rows, "right-hand side", verdict);
}

bool CheckPetscBinary(FILE* file, Verdict* verdict) {
  struct stat status;
  if (fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode)) {
    return Refuse(verdict, "a binary matrix must be in a regular file, not a pipe or device");
  }
  const long long size = status.st_size;
  if (size >= 8 && !CheckClassId(file, verdict)) return false;
  if (size < HEADER_INTEGERS * (long long)sizeof(PetscInt)) {
    return Refuse(verdict, "the file is truncated in its header, at byte %lld", size);
  }

  const long long rows = ReadInteger(file), columns = ReadInteger(file), nonzeros = ReadInteger(file);
  if (!AcceptShape(verdict, rows, columns)) return false;
  if (nonzeros < 0) return Refuse(verdict, "the matrix is not in the sparse format: its nonzero count is negative");
  const double needed =
      ((double)rows + HEADER_INTEGERS) * sizeof(PetscInt) + (double)nonzeros * (sizeof(PetscInt) + sizeof(PetscScalar));
  if (needed > (double)size) {
    return Refuse(verdict,
                  "the file is truncated, or its values are not %zu-bit %s: it has %lld bytes, but %lld rows and %lld "
                  "nonzeros take %.0f",
                  8 * sizeof(PetscReal), scalar_name, size, rows, nonzeros, needed);
  }

  PetscInt* lengths = malloc((size_t)rows * sizeof *lengths);
  if (!lengths) return Refuse(verdict, "out of memory for %lld rows", rows);
  const bool sound = CheckPattern(file, lengths, nonzeros, verdict);
  free(lengths);
  return sound && CheckValues(file, nonzeros, "matrix", verdict) && CheckRest(file, size - (long long)needed, verdict);
}
