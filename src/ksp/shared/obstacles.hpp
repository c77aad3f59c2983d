// What keeps a solver from the devices that its ranks share. Each of these gives an obstacle, or nothing.
#pragma once

#include <petscksp.h>

#include <string>

namespace graft {

// Collective, for one that is set up; and for a preconditioner alone, with its two vectors.
std::string against_sharing(KSP ksp);
std::string against_sharing(PC pc, Vec b, Vec x);

// On this rank. The second is about the fields that a solve which is shared may leave on the host.
std::string against_shared_operator(Mat A);
std::string against_fields_in_groups(PC pc);
// Collective: this rank's, or else another's.
std::string first_on_any_rank(MPI_Comm comm, const std::string& obstacle);

// KSPSolve does these around the method, where nothing can make the vectors current for them.
bool has_steps_around(KSP ksp);
inline constexpr const char* kStepsAround = "an inner solver has a guess, a scaling or callbacks around its solves";

}  // namespace graft
