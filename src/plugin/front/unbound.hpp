// Loads a library without letting OpenMP's runtime, which it may bring along, move the process.
//
// With these variables set, libgomp binds the loading thread to the first core that it may use, so ranks that the
// launcher has not bound would all end up on one. It reads them only then. A runtime that the program has loaded has
// read them already, and stays as it is.
#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <map>
#include <string>

namespace graft {

inline void* open_unbound(const char* path, int flags) {
  std::map<std::string, std::string> hidden;
  for (const char* name : {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"}) {
    if (const char* value = std::getenv(name)) hidden[name] = value;
  }
  for (const auto& [name, value] : hidden) unsetenv(name.c_str());
  void* library = dlopen(path, flags);
  for (const auto& [name, value] : hidden) setenv(name.c_str(), value.c_str(), 1);
  return library;
}

}  // namespace graft
