// The machine that the ranks of a communicator have between them: that of the slowest, since the others wait for it.
//
// To ask the driver takes time, which a program that gains nothing should not lose. So solves are first weighed for an
// H100, and the driver is asked only once one of them would move.
#pragma once

#include "petsc/boundary.hpp"
#include "plan/cost.hpp"

namespace graft {

// Not collective. Gives the rates that are known by now.
Machine rates_of(MPI_Comm comm);
// Collective. Returns false if they had been learnt before, and otherwise the caller must weigh again.
bool learn_rates(MPI_Comm comm);

}  // namespace graft
