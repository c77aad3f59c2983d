// Runs the commands that graft-run --check asks.
#pragma once

#include <string>

namespace graft {

struct Output {
  // What follows the words, to the end of the first line that has them; empty if none does.
  std::string after(const std::string& words) const;

  std::string text;  // of stdout and stderr
  bool succeeded = false;
};

// The command finds the argument in "$ARGUMENT", so that the shell never reads it as code.
Output run_shell(const std::string& command, const std::string& argument = "");

}  // namespace graft
