// The life of the back end: chosen by the options, started on first use, stopped at PetscFinalize.
#pragma once

#include "device/device.hpp"
#include "petsc/backend_choice.hpp"

namespace graft {

// Collective over PETSC_COMM_WORLD.
void open_runtime();
void close_runtime();

// The back end and the device cannot change once started; the other options can.
void apply_options(const Options& options);
const Options& options();

// Null before the back end has started and after PetscFinalize.
Device* running_device();
Device& start_device();
// Starts it only on a GPU that this rank may have for itself, and returns whether it runs.
bool try_own_gpu();
// Begins that in a thread of its own; and waits for it, if it was begun.
void start_device_early();
void finish_early_start();
// Whether it was begun and nothing has used the device yet, however far it has come.
bool starts_early();
inline Device& device() { return *running_device(); }

const Neighbours& neighbours();
// This is where the options put the rank. If that GPU does not work, it goes elsewhere.
const Seat& seat();
// These give the node's number for a GPU, or -1. The first is the one that this rank has started, and the second the
// one that last began to work for it, which may be its leader's.
int own_gpu();
int serving_gpu();
void note_serving_gpu(int gpu);

// By default that is so where there are GPUs.
bool adopts_only_if_faster();

// On one CPU thread PETSc's own loops and BLAS are as fast as any, so Graft's types keep them.
bool keeps_petsc_kernels();

}  // namespace graft
