// -graft_view and -graft_report.
#pragma once

#include "petsc/options.hpp"

namespace graft {

// So that a long run does not end by finding that it cannot write its report. Collective over PETSC_COMM_WORLD.
void require_writable_report(const Options& options);

// Collective over PETSC_COMM_WORLD.
void report(const Options& options);

}  // namespace graft
