// The exception of everything below the PETSc boundary.
#pragma once

#include <stdexcept>
#include <string>

namespace graft {

// Decides the PETSc error code.
enum class Cause { out_of_memory, bad_option, bad_size, unsupported, wrong_state, device, communication, file };

class __attribute__((visibility("default"))) Error : public std::runtime_error {
 public:
  Error(Cause cause, const std::string& message) : std::runtime_error(message), cause_(cause) {}
  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

}  // namespace graft
