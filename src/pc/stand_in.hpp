// Graft's multigrid in the place of GAMG and of hypre's BoomerAMG. The PC keeps its type and its data, so that the
// method that was asked for can take over at any time.
#pragma once

#include <petscpc.h>

#include <string>

namespace graft {

// Whether Graft's multigrid is this PC's method, or will be as far as can be told. The same on all its ranks.
bool uses_graft_multigrid(PC pc);
// Collective. Finds whether standing in would gain, and whether the program leaves room for it, for that answer.
void weigh_request(PC pc);
// Whether an inner solver of this PC that asks for hypre may get it.
bool may_stand_in_within(PC pc);

// Whether it has levels for such a PC. The second is false once the stock method has levels as well, which take over
// when the solves that are under way have ended.
bool may_give_way(PC pc);
bool is_standing_in(PC pc);

// Collective, for one that may give way: whether Graft's multigrid may take the application that is under way, by the
// rule in rule.hpp. If not, the method that was asked for is ready for it.
bool may_serve_call(PC pc);
// Collective, after a failure: that method takes over at once, and for good.
void give_way(PC pc, const std::string& reason);
// After a solve that has used the PC.
void drop_replaced_levels(PC pc);

}  // namespace graft
