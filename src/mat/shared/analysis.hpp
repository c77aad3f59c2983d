// The order of the sweeps through a group's blocks. Each rank finds that of its own, and like levels of all are joined.
#pragma once

#include "comm/group.hpp"
#include "precond/incomplete_factor.hpp"

namespace graft {

// Collective, with this rank's block of the diagonal, and the size of the small blocks that all ranks' are made of.
// Nothing but on a leader that still works; one fails if a diagonal entry is missing, or if the rows form a chain.
std::optional<DeviceAnalysis> analyse_together(Group& group, const HostCsr& own, Index size);

// Does the symbolic part of ILU or ICC for all of a group's blocks, as one matrix whose pattern the last argument
// uploads. It is collective, and gives null wherever the function above gives nothing.
std::unique_ptr<IncompleteFactor> analyse_factors(Group& group, const std::vector<HostCsr>& matrices,
                                                  const std::vector<FactorPlan>& plans,
                                                  const std::function<CsrPattern()>& pattern);

// Runs either in this rank's group of one. It returns false if the matrix is not one that the device sweeps, and throws
// any other failure.
bool can_sweep_alone(const std::function<void(Group&)>& analyse);

}  // namespace graft
