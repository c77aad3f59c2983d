#ifndef TIMED_SOLVE_H
#define TIMED_SOLVE_H

#include <petscksp.h>

/* Solves for b with the solver's operator, and prints the types, iterations, true residual and times. */
PetscErrorCode TimedSolve(KSP ksp, Vec b, PetscBool* converged);

#endif
