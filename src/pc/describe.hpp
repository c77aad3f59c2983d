// Reads a solver into the planner's values. Nothing here is collective, or changes anything.
#pragma once

#include <petscksp.h>

#include "plan/tree.hpp"

namespace graft {

// With `is_shared`, these also look for what only a device that the ranks share cannot do.
Blocker method_blocker(KSP ksp, bool is_shared);
// This takes null. A product that is the program's own is no blocker while HostProducts covers it.
Blocker matrix_blocker(Mat A, bool is_shared);
Blocker vectors_blocker(Vec b, Vec x, MPI_Comm comm, bool is_shared);

// KSPSolve does some steps around an inner method, where nothing can bring a shared device's vectors to the host.
Blocker steps_around_blocker(KSP inner);
// Finds a sequential matrix, or a block of a parallel one, that a device's indices cannot count.
Blocker size_blocker(Mat A);

// These say why an operator's product runs on the host. The first goes by types, and so is the same on all ranks.
Blocker product_type_blocker(Mat A);
Blocker product_blocker(Mat A);

// Gives the rows and nonzeros of the rank's own block, and on request its levels and the size of its nodes.
Workload sizes_of(Mat A, bool with_levels);

// This goes by the type alone, and so is the same on all ranks.
Blocker type_blocker(PC pc);
SolverNode describe(PC pc, bool is_shared);
// Gives a number for the types of the blocks that a group would solve together, outside of any inner KSP.
double block_types_of(PC pc);

}  // namespace graft
