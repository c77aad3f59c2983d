// Starting the back end on all ranks of a communicator, which must then agree on who sends their messages.
#pragma once

#include <mpi.h>

namespace graft {

// Collective the first time for a communicator. Throws on every rank if the back end fails on one, or if they differ
// in a way that would leave one waiting for ever. Returns whether they all have GPUs.
bool start_devices(MPI_Comm comm);

// For the end of PETSc, which a communicator may outlive.
void forget_agreements();

}  // namespace graft
