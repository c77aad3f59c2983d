// Nested dissection, after George, "Nested dissection of a regular finite element mesh" (1973).
#pragma once

#include "direct/pattern.hpp"

namespace graft::direct {

// A forest whose nodes are separators, and whose leaves are the small parts that remain. An entry of the matrix joins
// unknowns of one node, or of a node and one of its ancestors. The nodes are in postorder.
struct Dissection {
  static constexpr Index kNoParent = -1;

  std::vector<Index> parent;   // of each node
  std::vector<Index> node_of;  // each unknown
};

// A leaf has at most `leaf_size` unknowns, unless they cannot be separated. The result does not depend on the number of
// threads.
Dissection dissect(const SymmetricPattern& pattern, Index leaf_size, int threads);

}  // namespace graft::direct
