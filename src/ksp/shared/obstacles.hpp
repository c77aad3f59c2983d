// What keeps a solver from running in a SharedScope.
#pragma once

#include <petscksp.h>

#include <string>

namespace graft {

// Collective; the same on all ranks, and empty if there is nothing. The solver is set up.
std::string against_sharing(KSP ksp);

}  // namespace graft
