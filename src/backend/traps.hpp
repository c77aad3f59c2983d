// A program may trap floating-point exceptions, or look at their flags when it ends. Neither must show Graft's.
#pragma once

#include <cfenv>

namespace graft {

// For its own lifetime, this thread's arithmetic overflows and divides by zero in silence, as a GPU's does.
class NoTraps {
 public:
  NoTraps() { std::feholdexcept(&before_); }
  ~NoTraps() { std::fesetenv(&before_); }
  NoTraps(const NoTraps&) = delete;
  NoTraps& operator=(const NoTraps&) = delete;

 private:
  std::fenv_t before_{};
};

}  // namespace graft
