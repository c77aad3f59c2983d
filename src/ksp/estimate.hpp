// For -graft_estimate: the time that a solve which has just run on the host would have taken on a GPU. It goes by the
// solver's types, its sizes and the iterations that it took. Nothing is decided by it.
#pragma once

#include <petscksp.h>

#include "petsc/stopwatch.hpp"
#include "plan/blocker.hpp"
#include "plan/cost.hpp"

namespace graft {

struct SolveEstimate {
  Blocker blocker{};   // With this, the solve would stay on the host.
  double seconds = 0;  // This is 0 if it could not move.
};

// Gives what the size of a solver's matrix and its ranks say against a move. A stand-in has its own limit on the size.
Blocker screen_for_estimate(Mat A, bool has_stand_in);
// Gives the machine of the estimate, on which the ranks of a node share one GPU.
Machine machine_of_estimate(MPI_Comm comm);
// Whether a GPU would do this set-up, which is about to begin, in the place of the host.
bool would_spare_set_up(PC pc);
// Collective. The time includes the set-ups, but not the start of the GPU. A solve that is part of another, such as
// an eigensolver's, is taken to have its result checked by that.
SolveEstimate estimate_solve(KSP ksp, const SetUpSeconds& set_ups, bool is_part_of_another);

}  // namespace graft
