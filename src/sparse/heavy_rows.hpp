// The few rows of a product that have far more terms than the rest, as a graph's hubs give. One team would take longer
// over such a row than the whole device over all others, so their terms are written out and sorted instead.
#pragma once

#include "sparse/csr.hpp"

namespace graft {

// The left factor of a product as a sum of two matrices, each with some of its rows.
struct SplitRows {
  Csr light, heavy;
  std::int64_t heavy_terms;
};

// Nothing if no row of left * right is heavy.
std::optional<SplitRows> split_heavy_rows(Device& device, const Csr& left, const CsrPattern& right);

// Takes about 40 bytes for each term.
Csr multiply_by_sorting(Device& device, const Csr& left, const Csr& right);

}  // namespace graft
