// Sets values in a pattern that has their places already. Each entry gets the operations that PETSc would give it, in
// the same order, and so the same bits.
#pragma once

#include <array>

#include "sparse/host_csr.hpp"

namespace graft {

// A rank's rows of an AIJ or BAIJ matrix. Indices count nodes, which have `block` unknowns each.
struct FixedPattern {
  struct Part {
    const HostIndex* start = nullptr;
    const HostIndex* column = nullptr;  // These ascend in each row.
    Scalar* value = nullptr;            // A block is stored by columns.
  };
  // The rank has `count` indices from `first` on, out of `all`.
  struct Range {
    bool has(HostIndex index) const { return index >= first && index - first < count; }

    HostIndex first = 0, count = 0, all = 0;
  };

  std::array<Part, 2> parts{};        // The first has the rank's own columns, and the second the others.
  const HostIndex* ghosts = nullptr;  // These are the second part's columns in the whole matrix, and they ascend.
  HostIndex ghost_count = 0;
  Range rows, columns;
  int block = 1;
  bool is_by_rows = true;    // This is MAT_ROW_ORIENTED.
  bool skips_zeros = false;  // A zero is added to the diagonal alone, as with MAT_IGNORE_ZERO_ENTRIES.
};

// The arguments of MatSetValues, or of MatSetValuesBlocked. Negative indices are skipped.
struct Insertion {
  static constexpr HostIndex kMostIndices = 1024;

  HostIndex row_count;
  const HostIndex* rows;
  HostIndex column_count;
  const HostIndex* columns;
  const Scalar* values;
  bool adds, is_blocked;
  bool may_have_foreign_rows;  // Otherwise the first of those ends the work.
};

struct Inserted {
  HostIndex rows = 0;             // So many rows are done. The next has an entry that the pattern lacks.
  bool has_foreign_rows = false;  // Some of those belong to other ranks, and were passed over.
  HostIndex entries = 0;
};

// Threads may call it at once for different rows.
Inserted insert(const FixedPattern& pattern, const Insertion& call);

// The first says whether each of the rank's rows has its diagonal entry in the first part, which the second needs.
bool has_diagonal(const FixedPattern& pattern);
void add_to_diagonal(const FixedPattern& pattern, Scalar shift);

}  // namespace graft
