// Graft's multigrid in the place of GAMG and of hypre's BoomerAMG. The PC keeps its type and its data, so that the
// method that was asked for can take over at any time.
#pragma once

#include <petscpc.h>

#include <string>

namespace graft {

// Whether Graft's multigrid is this PC's method, or will be as far as can be told. The same on all its ranks.
bool uses_graft_multigrid(PC pc);
// Collective. Finds whether standing in would gain, for that answer.
void weigh_request(PC pc);
// Whether an inner solver of this PC that asks for hypre may get it.
bool may_stand_in_within(PC pc);

bool is_standing_in(PC pc);
// For good. The method that was asked for is set up when it is next used. All the PC's ranks call this.
void hand_over(PC pc, const std::string& reason);

}  // namespace graft
