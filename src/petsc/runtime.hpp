// The life of the back end: chosen by the options, started on first use, stopped at PetscFinalize.
#pragma once

#include "device/device.hpp"
#include "petsc/neighbours.hpp"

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
// On that one of the node's GPUs, counted round, unless the options name one.
Device& start_device(int turn);
// Begins that in a thread of its own; and waits for it, if it was begun.
void start_device_early();
void finish_early_start();
// Whether it was begun and nothing has used the device yet, however far it has come.
bool starts_early();
inline Device& device() { return *running_device(); }

const Neighbours& neighbours();
// Of a back end that has started.
int visible_gpus();

// False only if the application cannot have any, so that there is no need to start the device and ask.
bool may_have_device_memory();

// On one CPU thread PETSc's own loops and BLAS are as fast as any, so Graft's types keep them.
bool keeps_petsc_kernels();

}  // namespace graft
