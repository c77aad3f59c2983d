#include "petsc/driver.hpp"

#include <dlfcn.h>

#include <memory>

namespace graft {
namespace {

// Returns whether the driver is there, and has answered without an error.
template <class... Arguments>
bool ask(const char* name, Arguments... arguments) {
  const std::unique_ptr<void, int (*)(void*)> driver(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), dlclose);
  const auto function = reinterpret_cast<int (*)(Arguments...)>(driver ? dlsym(driver.get(), name) : nullptr);
  return function != nullptr && function(arguments...) == 0;
}

}  // namespace

bool application_uses_gpu() {
  void* context = nullptr;
  return ask("cuCtxGetCurrent", &context) && context != nullptr;
}

// These numbers are CU_POINTER_ATTRIBUTE_MEMORY_TYPE and CU_MEMORYTYPE_HOST.
bool may_be_on_gpu(const void* address) {
  constexpr int kMemoryType = 2;
  constexpr unsigned kOnHost = 1;
  unsigned type = kOnHost;
  return ask("cuPointerGetAttribute", &type, kMemoryType, address) && type != kOnHost;
}

}  // namespace graft
