// The order of the sweeps through a group's blocks. Each rank finds that of its own, and like levels of all are joined.
#pragma once

#include "comm/group.hpp"
#include "precond/levels.hpp"

namespace graft {

// Collective, with this rank's block of the diagonal, and the size of the small blocks that all ranks' are made of.
// Nothing but on a leader that still works; one fails if a diagonal entry is missing, or if the rows form a chain.
std::optional<DeviceAnalysis> analyse_together(Group& group, const HostCsr& own, Index size);

}  // namespace graft
