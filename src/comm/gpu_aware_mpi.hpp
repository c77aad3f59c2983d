// Whether MPI is handed device memory.
#pragma once

namespace graft {

// Collective over PETSC_COMM_WORLD: MPI counts as GPU-aware only if every rank's says so.
void detect_gpu_aware_mpi();

// For the running back end. -graft_gpu_aware_mpi overrides what was detected.
bool mpi_takes_device_memory();

}  // namespace graft
