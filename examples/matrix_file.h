/* Loads a square matrix from a file. Rank 0 reads it first, and all ranks then share its verdict. */
#ifndef MATRIX_FILE_H
#define MATRIX_FILE_H

#include <petscmat.h>
#include <stdbool.h>
#include <stdio.h>

/* Collective. b is NULL unless the file holds a right-hand side. */
PetscErrorCode LoadSystem(MPI_Comm comm, const char* path, Mat* A, Vec* b);

/* The rest is for the readers of each format, which run on rank 0 alone. */

typedef struct {
  PetscErrorCode error;
  char cause[512];
  long long line; /* of the cause; 0 if it has none */
  PetscInt rows;
  bool is_binary;
  bool has_right_hand_side;
  bool ignored_values;
} Verdict;

/* Zero-based coordinates and values, in arrays from malloc(). */
typedef struct {
  PetscInt *rows, *columns;
  PetscScalar* values;
  size_t count, capacity;
} Entries;

/* Records why the file is refused, and returns false as all of these then do. */
__attribute__((format(printf, 2, 3))) bool Refuse(Verdict* verdict, const char* format, ...);
bool AcceptShape(Verdict* verdict, long long rows, long long columns);
bool ReadMatrixMarket(FILE* file, Entries* entries, Verdict* verdict);
bool CheckPetscBinary(FILE* file, Verdict* verdict);

#endif
