// Direct solvers inside other preconditioners: blocks, and solvers of a whole matrix on fewer ranks. Their factors are
// parts (mat/direct/direct_factor.hpp), which a group's form has graftlu factor. Only serve_parts() is collective.
#pragma once

#include "pc/direct/request.hpp"
#include "pc/kinds.hpp"

namespace graft {

// The first says whether the options and a preconditioner's size let graftlu serve solvers inside it, and the second
// whether those would be parts. All ranks find the same.
bool may_hold_direct_solvers(PC pc);
bool may_have_direct_parts(PC pc);
// Whether this rank has inner solvers of that kind, and no others.
bool has_direct_parts(PC pc);

// The first gives null for a preconditioner whose factor is no part, and the second says why that cannot be served.
DirectRequest* part_of(PC pc);
Blocker part_blocker(PC pc);
// This is for the preconditioner around them.
PcWork work_of_direct_parts(PC pc);

// Has the solver factor the matrix that these are this rank's parts of, if all ranks' requests allow it. `read` gives
// that to the solver, and returns whether the device gains on this rank. The parts are told the outcome.
Blocker serve_parts(Group& group, GatheredSolver& solver, const std::vector<PC>& parts,
                    const std::function<bool()>& read);

// Lists the stand-in's name, which may be empty, and graftlu if that serves anywhere in a preconditioner. It takes
// null.
std::string all_who_serve(PC pc, const char* stand_in);

}  // namespace graft
