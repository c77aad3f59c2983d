// Runs Catch2, apart from the tests whose needs are not met. Those are listed as skipped, and not counted as passed.
#pragma once

#include <string>
#include <vector>

namespace test {

// The usual 77 is also the status with which PETSc aborts on an internal error.
constexpr int exit_skipped = 125;

struct Need {
  std::string tag;
  bool met;
  std::string what;
};

// Gives EXIT_SUCCESS or EXIT_FAILURE; or exit_skipped if every test that the arguments choose was skipped.
int run_tests(int argc, char** argv, const std::vector<Need>& needs = {});

}  // namespace test
