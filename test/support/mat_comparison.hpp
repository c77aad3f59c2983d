// A matrix as a reader on the host sees it.
#pragma once

#include "mat_fixtures.hpp"

namespace test {

// This rank's rows. `places` has each row's length and then its columns.
struct Entries {
  Indices places;
  Scalars values;
};

inline Entries entries_of(Mat A) {
  Entries entries;
  PetscInt row = 0;
  PetscInt end = 0;
  OK(MatGetOwnershipRange(A, &row, &end));
  for (; row < end; ++row) {
    PetscInt length = 0;
    const PetscInt* columns = nullptr;
    const PetscScalar* values = nullptr;
    OK(MatGetRow(A, row, &length, &columns, &values));
    entries.places.push_back(length);
    entries.places.insert(entries.places.end(), columns, columns + length);
    entries.values.insert(entries.values.end(), values, values + length);
    OK(MatRestoreRow(A, row, &length, &columns, &values));
  }
  return entries;
}

inline Verdict entries_agree(const MatPair& A, PetscInt terms = short_rows) {
  const Entries stock = entries_of(A.stock);
  const Entries graft = entries_of(A.graft);
  if (graft.places != stock.places) return {"the patterns differ"};
  return agree(graft.values, stock.values, terms);
}

}  // namespace test
