// Which rank has which device.
#pragma once

#include "plugin/summary.hpp"

namespace graft {

// A table with a line for each rank, and a warning for each GPU that several share. Empty for one rank.
std::string describe_placement(const std::vector<RankSummary>& ranks);

}  // namespace graft
