// Which PETSc a program runs, and whether Graft was built for it. Nothing here is linked to PETSc.
#pragma once

#include <string>

#include "petsc/petsc_compat.hpp"

namespace graft {

// Its version and configuration, in words.
std::string petsc_of_build();

class RunningPetsc {
 public:
  // The one that all of the process sees; or else the caller, since Python loads its PETSc privately.
  explicit RunningPetsc(const void* caller);
  ~RunningPetsc();
  RunningPetsc(const RunningPetsc&) = delete;
  RunningPetsc& operator=(const RunningPetsc&) = delete;

  // These give what is wrong, or nothing. The second is for a plugin that has been loaded.
  std::string against_build() const;
  std::string against_binding(void* plugin) const;

  bool has_option(const char* name) const;
  PetscErrorCode raise(const std::string& message) const;
  // Only the first rank prints it.
  void tell_once(const std::string& message) const;

 private:
  void* symbol(const char* name) const;

  void* library_ = nullptr;  // null if none was found
  bool is_private_ = false;
  std::string path_;
};

}  // namespace graft
