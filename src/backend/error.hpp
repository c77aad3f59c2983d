// The exception of everything below the PETSc boundary.
#pragma once

#include <stdexcept>
#include <string>

namespace graft {

// Decides the PETSc error code, and whether the host can do the work in the device's place.
enum class Cause {
  // The host can make up for these.
  out_of_memory,
  too_large,  // for the device's indices
  chain,      // of rows, which the device would sweep slowly
  unsupported,
  device,
  other_rank,  // has failed before it could send its message
  // These are errors wherever the work is done.
  forbidden,  // by an option such as -graft_strict
  bad_option,
  bad_size,
  wrong_state,
  communication,
  file,
};

class __attribute__((visibility("default"))) Error : public std::runtime_error {
 public:
  Error(Cause cause, const std::string& message) : std::runtime_error(message), cause_(cause) {}
  Cause cause() const { return cause_; }
  bool has_remedy_on_host() const { return cause_ < Cause::forbidden; }

 private:
  Cause cause_;
};

}  // namespace graft
