#include "petsc/fallbacks.hpp"

#include <execinfo.h>

#include <array>
#include <cstring>

#include "petsc/boundary.hpp"
#include "petsc/callers.hpp"
#include "petsc/frames.hpp"
#include "petsc/runtime.hpp"

namespace graft {

Fallbacks& fallbacks() { return lasting<Fallbacks>(); }

void count_fallback(const std::string& operation, std::int64_t bytes, bool avoidable) {
  Fallback& fallback = fallbacks()[operation];
  ++fallback.count;
  fallback.bytes += bytes;
  if (avoidable) ++fallback.avoidable;
}

void note_fallback(const std::string& operation, std::int64_t bytes) {
  const Phase phase = Frame::current_phase();
  count_fallback(operation, bytes, phase == Phase::iterating || phase == Phase::outside);
  if (phase != Phase::iterating || !options().strict) return;
  throw Error(Cause::forbidden, "-graft_strict: " + operation + " moved " + std::to_string(bytes) +
                                    " bytes between host and device inside a solve; " + hint_for(operation, true));
}

// An optimised PETSc keeps no stack of its own, and this way no operation has to be wrapped to be counted.
void note_host_access(std::int64_t bytes) {
  std::array<void*, 24> frames{};
  // Each frame takes time to unwind, which multigrid's coarse solve pays in every cycle with the device idle.
  for (const int most : {8, static_cast<int>(frames.size())}) {
    const int depth = backtrace(frames.data(), most);
    for (int f = 0; f < depth; ++f) {
      const char* operation = petsc_function_at(frames[f]);
      // One that only hands out an array does so for its caller.
      if (operation != nullptr && std::strstr(operation, "GetArray") == nullptr) return note_fallback(operation, bytes);
    }
  }
}

}  // namespace graft
