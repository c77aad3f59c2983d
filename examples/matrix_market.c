/* Reads the Matrix Market exchange format. Memory grows with what the file holds, never with what it declares. */
#include <math.h>
#include <string.h>
#include <strings.h>

#include "matrix_file.h"
#include "text_lines.h"

typedef enum { COORDINATE, ARRAY } Format;
typedef enum { REAL, DOUBLE, INTEGER, COMPLEX, PATTERN } Field;
typedef enum { GENERAL, SYMMETRIC, SKEW_SYMMETRIC, HERMITIAN } Symmetry;
static const char* const formats[] = {"coordinate", "array", NULL};
static const char* const fields[] = {"real", "double", "integer", "complex", "pattern", NULL};
static const char* const symmetries[] = {"general", "symmetric", "skew-symmetric", "hermitian", NULL};

typedef struct {
  TextLines lines;
  Entries* entries;
  Verdict* verdict;
  Format format;
  Field field;
  Symmetry symmetry;
  long long declared;     /* entries that the size line promises */
  long long row, column;  /* of the current entry, from 1 */
  long long side_line[2]; /* a line with an entry below the diagonal, and one above; 0 if none */
} Reader;

static int Find(const char* word, const char* const names[]) {
  for (int i = 0; names[i]; i++) {
    if (strcasecmp(word, names[i]) == 0) return i;
  }
  return -1;
}

/* A decimal number, with Fortran's D exponent too. strtod() alone would also take nan, inf and hexadecimal. */
static bool ParseNumber(const char* word, double* value) {
  char copy[MAX_LINE + 1];
  size_t length = 0;
  for (; word[length]; length++) {
    if (!strchr("0123456789.+-eEdD", word[length])) return false;
    copy[length] = (char)(word[length] == 'd' || word[length] == 'D' ? 'e' : word[length]);
  }
  copy[length] = '\0';
  char* end;
  *value = strtod(copy, &end);
  return *end == '\0';
}

/* Array tools save whole numbers as 3.0 or 3e+00, so those count. */
static bool ReadWhole(Reader* reader, int position, const char* what, long long* whole) {
  const double exact_limit = 9007199254740992.0;
  const char* word = reader->lines.words[position];
  char* end;
  *whole = strtoll(word, &end, 10);
  double value = (double)*whole;
  if ((*end && !ParseNumber(word, &value)) || value != floor(value)) {
    return Refuse(reader->verdict, "the %s '%.40s' is not a whole number", what, word);
  }
  if (value < 0) return Refuse(reader->verdict, "the %s %.40s is negative", what, word);
  if (value >= exact_limit) return Refuse(reader->verdict, "the %s %.40s is too large", what, word);
  *whole = (long long)value;
  return true;
}

static bool ReadReal(Reader* reader, int position, PetscReal* real) {
  const char* word = reader->lines.words[position];
  double value;
  if (!ParseNumber(word, &value)) {
    return Refuse(reader->verdict, "the value '%.40s' is not a finite number%s", word,
                  strchr(word, ',') ? ": write a decimal point, and no commas" : "");
  }
  if (fabs(value) > PETSC_MAX_REAL) {
    return Refuse(reader->verdict, "the value %.40s is too large for this PETSc's precision", word);
  }
  *real = (PetscReal)value;
  return true;
}

static bool ExpectWords(Reader* reader, int count, const char* what) {
  if (reader->lines.too_long) return Refuse(reader->verdict, "the line is longer than %d characters", MAX_LINE);
  if (reader->lines.count == count) return true;
  return Refuse(reader->verdict, "expected %d field%s (%s) with blanks between, but found %d", count,
                count == 1 ? "" : "s", what, reader->lines.count);
}

static bool FindBanner(TextLines* lines) {
  while (NextLine(lines, false) && lines->words[0][0] == '%' && !lines->too_long) {
    if (strcasecmp(lines->words[0] + strspn(lines->words[0], "%"), "MatrixMarket") == 0) return true;
  }
  return false;
}

static bool ReadBanner(Reader* reader) {
  Verdict* verdict = reader->verdict;
  if (!FindBanner(&reader->lines)) {
    return Refuse(verdict,
                  "not a PETSc binary file, and no Matrix Market banner such as "
                  "'%%%%MatrixMarket matrix coordinate real general' comes first");
  }
  if (!ExpectWords(reader, 5, "%%MatrixMarket, matrix, format, field, symmetry")) return false;

  char* const* words = reader->lines.words;
  const int format = Find(words[2], formats), field = Find(words[3], fields), symmetry = Find(words[4], symmetries);
  if (strcasecmp(words[1], "matrix") != 0) return Refuse(verdict, "the object '%.40s' is not 'matrix'", words[1]);
  if (format < 0) return Refuse(verdict, "the format '%.40s' is not coordinate or array", words[2]);
  if (field < 0) return Refuse(verdict, "the field '%.40s' is not real, integer, complex or pattern", words[3]);
  if (symmetry < 0) {
    return Refuse(verdict, "the symmetry '%.40s' is not general, symmetric, skew-symmetric or hermitian", words[4]);
  }
  if (field == PATTERN && format == ARRAY) return Refuse(verdict, "an array cannot be a pattern");
  if (field == COMPLEX && !PetscDefined(USE_COMPLEX)) {
    return Refuse(verdict, "the matrix is complex, but this PETSc was built for real numbers");
  }
  reader->format = (Format)format;
  reader->field = (Field)field;
  reader->symmetry = (Symmetry)symmetry;
  return true;
}

static bool ReadSize(Reader* reader) {
  const bool is_array = reader->format == ARRAY;
  long long rows, columns;
  if (!NextLine(&reader->lines, true)) return Refuse(reader->verdict, "the file ends before its size line");
  if (!ExpectWords(reader, is_array ? 2 : 3, is_array ? "rows, columns" : "rows, columns, entries") ||
      !ReadWhole(reader, 0, "row count", &rows) || !ReadWhole(reader, 1, "column count", &columns) ||
      (!is_array && !ReadWhole(reader, 2, "entry count", &reader->declared)) ||
      !AcceptShape(reader->verdict, rows, columns)) {
    return false;
  }

  const double most = is_array ? (double)rows * (double)rows : (double)reader->declared;
  if (most >= (double)PETSC_MAX_INT) {
    return Refuse(reader->verdict, "%.0f entries are too many for this PETSc's %zu-bit indices", most,
                  8 * sizeof(PetscInt));
  }
  if (is_array) {
    const long long triangle = rows * (reader->symmetry == SKEW_SYMMETRIC ? rows - 1 : rows + 1) / 2;
    reader->declared = reader->symmetry == GENERAL ? rows * rows : triangle;
  } else if (reader->declared * (reader->symmetry == GENERAL ? 1 : 2) < rows) {
    return Refuse(reader->verdict, "%lld entries cannot fill %lld rows, so the matrix is singular", reader->declared,
                  rows);
  }
  return true;
}

static bool Append(Reader* reader, long long row, long long column, PetscScalar value) {
  Entries* entries = reader->entries;
  if (entries->count == (size_t)PETSC_MAX_INT) return Refuse(reader->verdict, "too many entries for PETSc's indices");
  if (entries->count == entries->capacity) {
    const size_t capacity = 2 * entries->capacity + 1024;
    PetscInt* rows = realloc(entries->rows, capacity * sizeof *rows);
    if (rows) entries->rows = rows;
    PetscInt* columns = realloc(entries->columns, capacity * sizeof *columns);
    if (columns) entries->columns = columns;
    PetscScalar* values = realloc(entries->values, capacity * sizeof *values);
    if (values) entries->values = values;
    if (!rows || !columns || !values) return Refuse(reader->verdict, "out of memory for %zu entries", capacity);
    entries->capacity = capacity;
  }
  entries->rows[entries->count] = (PetscInt)(row - 1);
  entries->columns[entries->count] = (PetscInt)(column - 1);
  entries->values[entries->count++] = value;
  return true;
}

static bool AppendMirror(Reader* reader, PetscScalar value) {
  const char* symmetry = symmetries[reader->symmetry];
  PetscScalar mirror = value;
  if (reader->symmetry == SKEW_SYMMETRIC) mirror = -value;
  if (reader->symmetry == HERMITIAN) mirror = PetscConj(value);
  if (reader->row == reader->column) {
    return mirror == value || Refuse(reader->verdict, "a %s matrix cannot have this value on its diagonal", symmetry);
  }
  /* Either triangle will do, but with both there is no telling whether pairs are meant to be summed. */
  const bool above = reader->row < reader->column;
  reader->side_line[above] = reader->lines.number;
  if (reader->side_line[!above]) {
    return Refuse(reader->verdict,
                  "this entry and the one on line %lld are on opposite sides of the diagonal: list one triangle of a "
                  "%s matrix, or call it general",
                  reader->side_line[!above], symmetry);
  }
  return Append(reader, reader->column, reader->row, mirror);
}

static bool ReadIndex(Reader* reader, int position, const char* what, long long* index) {
  const long long rows = reader->verdict->rows;
  if (!ReadWhole(reader, position, what, index)) return false;
  return (*index >= 1 && *index <= rows) ||
         Refuse(reader->verdict, "the %s %lld is outside 1 to %lld", what, *index, rows);
}

/* An array runs down its columns; one with a symmetry holds the lower triangle alone. */
static void AdvanceInArray(Reader* reader) {
  if (reader->column > 0 && ++reader->row <= reader->verdict->rows) return;
  reader->column++;
  reader->row = reader->symmetry == GENERAL ? 1 : reader->column + (reader->symmetry == SKEW_SYMMETRIC);
}

static bool ReadEntry(Reader* reader) {
  static const char* const layouts[2][3] = {{"row, column", "row, column, value", "row, column, real, imaginary"},
                                            {"", "value", "real, imaginary"}};
  const int indices = reader->format == COORDINATE ? 2 : 0;
  const int parts = reader->field == PATTERN ? 0 : reader->field == COMPLEX ? 2 : 1;
  /* Some programs write a pattern with its values, real or complex. */
  const int more = reader->lines.count - indices;
  const int ignored = reader->field == PATTERN && (more == 1 || more == 2) ? more : 0;
  if (!ExpectWords(reader, indices + parts + ignored, layouts[reader->format][parts])) return false;
  if (ignored > 0) reader->verdict->ignored_values = true;

  if (reader->format == ARRAY) {
    AdvanceInArray(reader);
  } else if (!ReadIndex(reader, 0, "row", &reader->row) || !ReadIndex(reader, 1, "column", &reader->column)) {
    return false;
  }
  PetscReal part[2] = {1, 0};
  for (int i = 0; i < parts; i++) {
    if (!ReadReal(reader, indices + i, &part[i])) return false;
  }
  PetscScalar value = part[0];
#ifdef PETSC_USE_COMPLEX
  value = PetscCMPLX(part[0], part[1]);
#endif
  return Append(reader, reader->row, reader->column, value) &&
         (reader->symmetry == GENERAL || AppendMirror(reader, value));
}

static bool ReadEntries(Reader* reader) {
  for (long long count = 0; count < reader->declared; count++) {
    if (!NextLine(&reader->lines, true)) {
      return Refuse(reader->verdict, "the file ends after %lld of its %lld entries", count, reader->declared);
    }
    if (!ReadEntry(reader)) return false;
  }
  return !NextLine(&reader->lines, true) ||
         Refuse(reader->verdict, "more follows the %lld entries that the size line declares", reader->declared);
}

bool ReadMatrixMarket(FILE* file, Entries* entries, Verdict* verdict) {
  Reader reader = {.entries = entries, .verdict = verdict};
  OpenLines(&reader.lines, file);
  if (ReadBanner(&reader) && ReadSize(&reader) && ReadEntries(&reader)) return true;
  verdict->line = reader.lines.number;
  return false;
}
