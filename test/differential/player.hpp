// The main loop of a program that plays seeds.
#pragma once

#include "transcript.hpp"

using Play = void (*)(PetscInt seed, Transcript& out);

// Starts PETSc, plays the seeds that the options name, and returns the exit status. `help` describes further options.
int play_seeds(int argc, char** argv, const char* help, Play play);

PetscInt option(const char* name, PetscInt value);
