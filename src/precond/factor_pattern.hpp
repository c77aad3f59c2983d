// The symbolic part of an incomplete factorisation, on the host: where the factors have entries.
#pragma once

#include "sparse/host_csr.hpp"

namespace graft {

struct FactorPlan {
  // The matrix's row and column for each of the factors'. Both are empty for the natural order.
  std::vector<Index> rows, columns;
  Index fill_levels = 0;
  // Then the matrix is taken to be the mirror image of its reordered upper triangle.
  bool symmetric = false;
  // If more than 1, the matrix and the orders are made of blocks of this size, and pivots are chosen within those.
  Index pivot_block = 1;

  // Whether the factors have the matrix's own pattern.
  bool is_plain() const { return rows.empty() && fill_levels == 0 && !symmetric; }
};

// Of L and U together.
HostPattern factor_pattern(const HostCsr& matrix, const FactorPlan& plan);

// The rows of a square pattern, colour by colour. Each node of `size` rows takes the first colour that no earlier
// neighbour has. The 64th takes all that are left, so it may have neighbours within it.
std::vector<Index> multicolor_order(const HostCsr& pattern, Index size);

}  // namespace graft
