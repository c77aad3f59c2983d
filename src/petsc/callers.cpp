#include "petsc/callers.hpp"

#include <dlfcn.h>

#include <string_view>
#include <unordered_map>

#include "petsc/petsc_compat.hpp"
#include "petsc/redirect.hpp"

namespace graft {
namespace {

const Dl_info& look_up(const void* address) {
  // dladdr searches PETSc's whole symbol table.
  static auto* const known = new std::unordered_map<const void*, Dl_info>();
  const auto [entry, fresh] = known->try_emplace(address);
  if (fresh && dladdr(address, &entry->second) == 0) entry->second = {};
  return entry->second;
}

// Empty for a static function.
std::string_view name_at(const void* address) {
  const char* name = look_up(address).dli_sname;
  return name != nullptr ? name : "";
}

}  // namespace

// A string lies in the library itself, whereas a function's address may be a stub in the application.
bool is_in_petsc(const void* address) { return look_up(address).dli_fbase == look_up(NormTypes[0]).dli_fbase; }

bool is_in_application(const void* address) {
  if (!is_in_petsc(address)) return look_up(address).dli_fbase != look_up(reinterpret_cast<void*>(&look_up)).dli_fbase;
  const std::string_view name = name_at(address);
  return !name.empty() && name.back() == '_';
}

const char* petsc_function_at(const void* address) {
  if (const char* name = redirected_function_at(address)) return name;
  if (!is_in_petsc(address)) return nullptr;
  const std::string_view name = name_at(address);
  return name.empty() || name.find('_') != std::string_view::npos ? nullptr : name.data();
}

}  // namespace graft
