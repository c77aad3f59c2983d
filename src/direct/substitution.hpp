// The launches of a solve with the factors: up the tree of fronts and down again, one depth at a time.
#pragma once

#include "direct/factors.hpp"

namespace graft::direct {

// Leaves the solutions in given.vectors.x. `row_side` is 1 for a transposed solve.
template <class T>
void substitute(Device& device, const Structure& structure, const FactorsView<T>& factors, int row_side,
                const GatherFronts& given);

}  // namespace graft::direct
