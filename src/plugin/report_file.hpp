// The file of -graft_report.
#pragma once

#include <string>

namespace graft {

// Throws now, so that a long run does not end by finding that it cannot write its report. It changes no file, and is
// collective over PETSC_COMM_WORLD. An empty path stands for no report.
void expect_report_in(const std::string& path);

// If another run has written that file since then, this one writes beside it: to NAME.2.json, or the next such name.
void write_report(const std::string& path, const std::string& json);

}  // namespace graft
