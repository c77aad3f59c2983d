// -graft_view and -graft_report.
#pragma once

#include "petsc/options.hpp"

namespace graft {

// So that a long run does not end by finding that it cannot write its report. Collective over PETSC_COMM_WORLD.
void require_writable_report(const Options& options);

// Both are collective over PETSC_COMM_WORLD. The first gives the JSON as it stands.
std::string report_on_all_ranks();
void report(const Options& options);

}  // namespace graft
