// Gives a device solve to a program that never asked for Graft's types.
#pragma once

#include "petsc/options.hpp"

namespace graft {

// Each hooks into PETSc only if the options need it, and may be called again when they change.
void redirect_solves(const Options& options);
void redirect_type_choices(const Options& options);

}  // namespace graft
