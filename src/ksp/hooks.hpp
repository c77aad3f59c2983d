// Steps into every Krylov method and preconditioner.
#pragma once

#include <petscksp.h>

namespace graft {

void hook_solvers();
// The function above calls these three.
void hook_outer_solvers();
void hook_host_methods();
void hook_ibcgs();

// These wrap an object's operations again, after a step in which PETSc may have chosen others.
void hook(KSP ksp);
void hook(PC pc);
void hook_applications(PC pc);

}  // namespace graft
