// Whether MPI is handed device memory.
#pragma once

#include <mpi.h>

namespace graft {

// Collective, once the back end runs on every rank. An MPI that claims to be GPU-aware is believed until a message
// between two of these ranks shows otherwise.
void try_gpu_aware_mpi(MPI_Comm comm);

// For the running back end. -graft_gpu_aware_mpi overrides what was found.
bool mpi_takes_device_memory();

}  // namespace graft
