// The record of operations that made whole vectors cross between host and device.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace graft {

struct Fallback {
  std::int64_t count = 0;
  std::int64_t bytes = 0;
  std::int64_t avoidable = 0;  // how many were neither in a set-up nor in a host part
};

using Fallbacks = std::map<std::string, Fallback>;

Fallbacks& fallbacks();

void count_fallback(const std::string& operation, std::int64_t bytes, bool avoidable);

// Under -graft_strict these two throw while a solver iterates.
void note_fallback(const std::string& operation, std::int64_t bytes);

// Charges the innermost PETSc operation on the call stack. An application that reads its own vector is no fallback.
void note_host_access(std::int64_t bytes);

// Says what a user can do about one. One that is not avoidable happened only in set-ups and on coarsest grids.
const char* hint_for(const std::string& operation, bool avoidable);

}  // namespace graft
