// The life of the back end: chosen by the options, started on first use, stopped at PetscFinalize.
#pragma once

#include "device/device.hpp"
#include "petsc/options.hpp"

namespace graft {

std::string backend_names();
void require_known_backend(const std::string& name);

// Collective over PETSC_COMM_WORLD.
void open_runtime();
void close_runtime();

// The back end and the device cannot change once started; the other options can.
void apply_options(const Options& options);
const Options& options();

// Null before the back end has started and after PetscFinalize.
Device* running_device();
Device& start_device();
inline Device& device() { return *running_device(); }

// False only if the application cannot have any, so that there is no need to start the device and ask.
bool may_have_device_memory();

// On one CPU thread PETSc's own loops and BLAS are as fast as any, so Graft's types keep them.
bool keeps_petsc_kernels();

}  // namespace graft
