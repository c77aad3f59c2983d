// Matrices whose pattern is made of square blocks.
#pragma once

#include "sparse/host_csr.hpp"

namespace graft {

// The size of the groups of rows with equal columns: the declared one, or else one up to 8 that a sample shows.
Index detect_block_size(const HostCsr& host);

// Whether the whole pattern consists of aligned blocks of that size.
bool is_made_of_blocks(const HostCsr& host, Index size);
// The detected size if that holds for it, and else 1.
Index whole_block_size(const HostCsr& host);

// From such a pattern to one with an entry for each block, whose rows are called nodes; and back.
HostPattern pattern_of_nodes(const HostCsr& host, Index size);
HostPattern pattern_of_rows(const HostCsr& nodes, Index size);

// From a list of nodes to that of their rows.
template <class AnyIndex>
std::vector<AnyIndex> expanded(const std::vector<AnyIndex>& nodes, Index size) {
  std::vector<AnyIndex> rows;
  rows.reserve(nodes.size() * size);
  for (const AnyIndex node : nodes) {
    for (Index r = 0; r < size; ++r) rows.push_back(node * size + r);
  }
  return rows;
}

}  // namespace graft
