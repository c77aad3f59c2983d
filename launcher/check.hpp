// What graft-run --check finds.
#pragma once

#include <filesystem>
#include <string>

namespace graft {

struct Finding {
  std::string text;
  std::string remedy{};  // empty unless it is a fault
};

// Whether a program, a Python or a Python script runs the PETSc of the build in that folder. It loads that PETSc.
Finding check_program(const std::string& name, const std::filesystem::path& libraries);

}  // namespace graft
