#include "plugin/fallbacks.hpp"

#include <dlfcn.h>
#include <execinfo.h>

#include <array>
#include <cstring>
#include <unordered_map>

#include "plugin/petsc_compat.hpp"
#include "plugin/redirect.hpp"

namespace graft {
namespace {

const void* petsc_base() {
  static const void* const base = [] {
    Dl_info info{};
    // A string lies in the library itself, whereas a function's address may be a stub in the application.
    dladdr(NormTypes[0], &info);
    return info.dli_fbase;
  }();
  return base;
}

// The public PETSc function that holds this address, if it does more than hand out an array.
const char* operation_at(void* address) {
  // dladdr searches PETSc's whole symbol table.
  static std::unordered_map<void*, const char*> known;
  const auto [entry, fresh] = known.try_emplace(address, nullptr);
  if (fresh) entry->second = redirected_function_at(address);
  Dl_info info{};
  if (fresh && dladdr(address, &info) != 0 && info.dli_fbase == petsc_base() && info.dli_sname != nullptr &&
      std::strchr(info.dli_sname, '_') == nullptr && std::strstr(info.dli_sname, "GetArray") == nullptr) {
    entry->second = info.dli_sname;
  }
  return entry->second;
}

}  // namespace

Fallbacks& fallbacks() {
  static Fallbacks record;
  return record;
}

void note_fallback(const std::string& operation, std::int64_t bytes) {
  Fallback& fallback = fallbacks()[operation];
  ++fallback.count;
  fallback.bytes += bytes;
}

// An optimised PETSc keeps no stack of its own, and this way no operation has to be wrapped to be counted.
void note_host_access(std::int64_t bytes) {
  std::array<void*, 24> frames{};
  const int depth = backtrace(frames.data(), static_cast<int>(frames.size()));
  for (int f = 0; f < depth; ++f) {
    if (const char* operation = operation_at(frames[f])) return note_fallback(operation, bytes);
  }
}

}  // namespace graft
