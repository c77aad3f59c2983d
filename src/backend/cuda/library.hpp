// One of the toolkit's libraries. They are large, and a base container lacks them, so each is loaded only by a program
// that needs it. None is ever unloaded, since they have exit handlers.
#pragma once

#include <dlfcn.h>

#include <string>

#include "backend/error.hpp"

namespace graft::cuda {

class Library {
 public:
  // `need` says what cannot do without it.
  Library(const std::string& file, const char* need)
      : file_(file), handle_(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) throw Error(Cause::unsupported, std::string(need) + ": " + dlerror());
  }

  template <class Function>
  Function find(const std::string& name) const {
    void* symbol = dlsym(handle_, name.c_str());
    if (symbol == nullptr) throw Error(Cause::unsupported, "this " + file_ + " has no " + name);
    return reinterpret_cast<Function>(symbol);
  }

 private:
  std::string file_;
  void* handle_;
};

}  // namespace graft::cuda
