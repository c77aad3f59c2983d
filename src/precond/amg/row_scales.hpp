// Brings rows of another scale, such as boundary conditions, to that of their neighbours.
#pragma once

#include "precond/amg/grid.hpp"

namespace graft::amg {

// Collective, for the finest grid of a scalar equation. Multiplies its rows by the factors that it returns. Returns
// nothing, and leaves the grid as it is, if no row on any rank needs one.
std::optional<Buffer<Scalar>> even_out_rows(Grid& grid);

}  // namespace graft::amg
