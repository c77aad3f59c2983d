// Gives the planner its machine and its outlook, and lets the ranks agree on its plans.
#pragma once

#include <petscpc.h>

#include "comm/machines.hpp"
#include "petsc/frames.hpp"
#include "plan/plan.hpp"

namespace graft {

// These read the options, and start no device. The second has the rates that are known for those ranks.
Machine machine();
Machine machine(MPI_Comm comm);
// Collective. Before it says yes, it fits the estimate to the true machine.
bool is_worth_moving(MPI_Comm comm, CostEstimate& estimate, double remaining, double done = 0);
// Gives the reason for a solve that is not.
Blocker lack_of_gain(MPI_Comm comm);
// Whether the cost model has a say at all. An option for the fewest rows takes its place.
bool weighs_solves();

// A time step or a nonlinear solve, which will make more linear solves like the present one.
class Repetition : public Frame {
 public:
  using Frame::Frame;
  virtual double solves_ahead() const = 0;
};

Outlook outlook();
// Says that each factorisation of this preconditioner will serve about so many solves.
void expect_uses(PC pc, double uses);
double expected_uses(PetscObject solver);
// A program with many solves gains where none of them would alone.
void record_missed_gain(double seconds);

// Collective. It takes one reduction, and a broadcast for each blocker that only some ranks have.
Plan agree(MPI_Comm comm, Plan plan);

// Whether a solver is on one rank of several that share a GPU, or on some of an outer solver's. Many of those may run
// side by side.
bool takes_turns(MPI_Comm comm);

// These begin to start the device in the background, if this rank is sure to have it. The second does so only if the
// program has a solver, and a solve with a new matrix of that size may gain.
void start_own_device_early();
void expect_matrix(Mat A);
// For an estimate, in which a solve would have moved. The outlook then has no start to pay for.
void pretend_start();

}  // namespace graft
