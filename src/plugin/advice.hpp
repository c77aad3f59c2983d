// The one change that would gain a program most.
#pragma once

#include "plugin/summary.hpp"

namespace graft {

// A sentence or two, from where the time went.
std::string advise(const Summary& summary);

}  // namespace graft
