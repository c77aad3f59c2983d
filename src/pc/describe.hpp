// Reads a preconditioner into the planner's tree. Nothing here is collective, or changes anything.
#pragma once

#include "pc/kinds.hpp"

namespace graft {

// This goes by the type alone, and so is the same on all ranks.
Blocker type_blocker(PC pc);
SolverNode describe(PC pc, bool is_shared);
// Gives a number for the types of the blocks that a group would solve together, outside of any inner KSP.
double block_types_of(PC pc);

}  // namespace graft
