// Solves, and their comparison with stock PETSc's.
#pragma once

#include "mat_fixtures.hpp"

namespace test {

// Tight, yet well above the rounding that would make iteration counts a matter of chance.
constexpr PetscReal solver_tolerance = sizeof(PetscReal) == sizeof(double) ? 1e-8 : 1e-3;

// Reads further options, such as -pc_factor_levels, from the database: see ScopedOption.
OwnedKSP make_ksp(Mat A, KSPType method, PCType preconditioner);

// Solves with both matrices, and compares the outcomes, iteration counts and true residuals.
void check_solve(const MatPair& A, KSPType method, PCType preconditioner);

// What `iterations` more iterations add to this rank's counters, once the solver has set itself up.
GraftCounters cost_of_iterations(Mat A, KSPType method, PCType preconditioner, PetscInt iterations);

}  // namespace test
