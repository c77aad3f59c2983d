// The solver of the coarsest grid.
#pragma once

#include "precond/amg/grid.hpp"

namespace graft::amg {

// Collective, for a small grid that lies on one rank. A singular matrix gets a generalised inverse. Notes in the grid
// if one of its vectors floats.
DistributedCsr inverse(Grid& grid);

}  // namespace graft::amg
