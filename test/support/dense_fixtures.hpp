// Dense matrices, stock and Graft's.
#pragma once

#include "mat_comparison.hpp"

namespace test {

// PETSc 3.25's parallel product of sparse and dense writes past an array on a rank with no rows of the dense matrix.
inline bool stock_multiplies_with_empty_ranks() { return PETSC_VERSION_MINOR != 25 || ranks() == 1; }

// With `gap` unused entries after each column, in `array` if that is given.
inline OwnedMat make_dense(const Layout& rows, const Layout& columns, MatType type, const Values& values,
                           PetscInt gap = 0, PetscScalar* array = nullptr) {
  OwnedMat A;
  OK(MatCreate(rows.comm, A.out()));
  OK(MatSetSizes(A, rows.local(), columns.local(), rows.size, columns.size));
  OK(MatSetType(A, type));
  if (gap > 0) OK(MatDenseSetLDA(A, rows.local() + gap));
  OK(MatSeqDenseSetPreallocation(A, array));
  OK(MatMPIDenseSetPreallocation(A, array));
  for (PetscInt i = rows.begin; i < rows.end; ++i) {
    for (PetscInt j = 0; j < columns.size; ++j) OK(MatSetValue(A, i, j, values(i, j), INSERT_VALUES));
  }
  assemble(A);
  return A;
}

// Keeps the values, but leaves the only valid copy on the device.
inline void move_to_device(const MatPair& A) {
  for (int twice = 0; twice < 2; ++twice) OK(MatScale(A.graft, -1));
}

// Only Graft's has the gap, which some of stock's operations overlook.
inline MatPair make_denses(const Layout& rows, const Layout& columns, std::uint64_t seed, PetscInt gap = 0) {
  MatPair A{make_dense(rows, columns, MATDENSE, random_values(seed)),
            make_dense(rows, columns, MATDENSEGRAFT, random_values(seed), gap)};
  move_to_device(A);
  return A;
}

inline bool is_dense_graft(Mat A) {
  Mat local = nullptr;
  OK(MatDenseGetLocalMatrix(A, &local));
  return contains(type_of(A), MATDENSEGRAFT) && type_of(local) == MATSEQDENSEGRAFT;
}

inline PetscInt64 traffic(const GraftCounters& cost) { return cost.bytes_to_device + cost.bytes_to_host; }

}  // namespace test
