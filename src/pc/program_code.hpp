// Whether the program's own code may run in a solver. Nothing here is collective.
#pragma once

#include <petscksp.h>

namespace graft {

// The first asks about monitors and convergence tests, and the next two about anything else. They do not look into
// inner solvers, which are asked when they run.
bool has_program_callback(KSP ksp);
bool has_program_part(KSP ksp);
bool has_program_part(PC pc);
inline bool may_run_program(KSP ksp) { return has_program_callback(ksp) || has_program_part(ksp); }
bool may_run_program_in_inner_solvers_too(KSP ksp);

// Makes a new method notice the callbacks that it would keep where they cannot be seen.
void watch_callbacks(KSP ksp);

}  // namespace graft
