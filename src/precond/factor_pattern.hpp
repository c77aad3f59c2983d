// The symbolic part of an incomplete factorisation, on the host: where the factors have entries.
#pragma once

#include "sparse/csr_arrays.hpp"

namespace graft {

struct HostPattern {
  std::vector<HostIndex> row_start{0};
  std::vector<HostIndex> column;

  void end_row() { row_start.push_back(static_cast<HostIndex>(column.size())); }
  HostCsr view(const Scalar* value = nullptr) const {
    const auto rows = static_cast<Index>(row_start.size()) - 1;
    return {rows, rows, 1, row_start.data(), column.data(), value};
  }
};

struct FactorPlan {
  // The matrix's row and column for each of the factors'. Both are empty for the natural order.
  std::vector<Index> rows, columns;
  Index fill_levels = 0;
  // Then the matrix is taken to be the mirror image of its reordered upper triangle.
  bool symmetric = false;

  // Whether the factors have the matrix's own pattern.
  bool is_plain() const { return rows.empty() && fill_levels == 0 && !symmetric; }
};

// Of L and U together.
HostPattern factor_pattern(const HostCsr& matrix, const FactorPlan& plan);

// For each entry of the factors, the matrix's entry that it starts as; negative for fill.
std::vector<Index> factor_origins(const HostCsr& factors, const HostCsr& matrix, const FactorPlan& plan);

}  // namespace graft
