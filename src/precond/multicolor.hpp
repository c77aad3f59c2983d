// An order of rows in which a sweep has few levels.
#pragma once

#include "sparse/host_csr.hpp"

namespace graft {

// The rows of a square pattern, colour by colour. Each node of `size` rows takes the first colour that no earlier
// neighbour has. The 64th takes all that are left, so it may have neighbours within it.
std::vector<Index> multicolor_order(const HostCsr& pattern, Index size);

}  // namespace graft
