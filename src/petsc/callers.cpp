#include "petsc/callers.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "petsc/boundary.hpp"
#include "petsc/linker.hpp"

namespace graft {
namespace {

// The addresses of the loaded object that holds a given one.
class Extent {
 public:
  explicit Extent(const void* inside) : inside_(inside) {
    dl_iterate_phdr([](dl_phdr_info* object, std::size_t /*size*/,
                       void* context) { return static_cast<Extent*>(context)->takes(*object) ? 1 : 0; },
                    this);
  }

  bool holds(const void* address) const {
    const auto place = reinterpret_cast<std::uintptr_t>(address);
    return begin_ <= place && place < end_;
  }

 private:
  bool takes(const dl_phdr_info& object) {
    begin_ = UINTPTR_MAX;
    end_ = 0;
    for (int s = 0; s < object.dlpi_phnum; ++s) {
      const ElfW(Phdr)& segment = object.dlpi_phdr[s];
      if (segment.p_type != PT_LOAD) continue;
      begin_ = least<std::uintptr_t>(begin_, object.dlpi_addr + segment.p_vaddr);
      end_ = greatest<std::uintptr_t>(end_, object.dlpi_addr + segment.p_vaddr + segment.p_memsz);
    }
    return holds(inside_);
  }

  const void* inside_;
  std::uintptr_t begin_ = 0, end_ = 0;
};

std::optional<Extent> slepc;

// Empty for a static function.
std::string_view name_at(const void* address) {
  // dladdr searches PETSc's whole symbol table.
  const auto [entry, fresh] = lasting<std::unordered_map<const void*, Dl_info>>().try_emplace(address);
  if (fresh && dladdr(address, &entry->second) == 0) entry->second = {};
  const char* name = entry->second.dli_sname;
  return name != nullptr ? name : "";
}

// The first return address that is wanted, beyond those of the call into Graft that is under way; or null.
template <class Wanted>
const void* first_caller(Wanted is_wanted) {
  struct Walk {
    Wanted is_wanted;
    bool left_graft = false;
    const void* found = nullptr;
  } walk{is_wanted};
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* context) {
        Walk& state = *static_cast<Walk*>(context);
        const auto* address = reinterpret_cast<const void*>(_Unwind_GetIP(frame));
        state.left_graft = state.left_graft || !is_in_graft(address);
        if (!state.left_graft || !state.is_wanted(address)) return _URC_NO_REASON;
        state.found = address;
        return _URC_END_OF_STACK;
      },
      &walk);
  return walk.found;
}

}  // namespace

bool is_in_petsc(const void* address) {
  // A string lies in the library itself, whereas a function's address may be a stub in the application.
  static const Extent petsc(NormTypes[0]);
  return petsc.holds(address);
}

bool is_in_graft(const void* address) {
  static const Extent graft(reinterpret_cast<void*>(&name_at));
  return graft.holds(address);
}

void note_slepc_at(const void* address) { slepc.emplace(address); }
bool is_in_slepc(const void* address) { return slepc && slepc->holds(address); }

bool is_in_application(const void* address) {
  if (!is_in_petsc(address)) return !is_in_graft(address);
  const std::string_view name = name_at(address);
  return !name.empty() && name.back() == '_';
}

bool is_called_by(const void* function) {
  const auto look = [](_Unwind_Context* frame, void* wanted) {
    return _Unwind_GetRegionStart(frame) == reinterpret_cast<_Unwind_Ptr>(wanted) ? _URC_NORMAL_STOP : _URC_NO_REASON;
  };
  const auto is_foreign = [](const void* address) { return !is_in_petsc(address) && !is_in_graft(address); };
  return _Unwind_Backtrace(look, const_cast<void*>(function)) != _URC_END_OF_STACK ||
         first_caller(is_foreign) == nullptr;
}

bool application_is_calling() {
  const void* caller = first_caller([](const void* address) { return !is_in_petsc(address) && !is_in_slepc(address); });
  // Also if the stack cannot be read.
  return caller == nullptr || !is_in_graft(caller);
}

bool application_calls(std::string_view family) {
  const void* caller = first_caller([&](const void* address) {
    return !is_in_petsc(address) || name_at(address).substr(0, family.size()) != family;
  });
  return caller != nullptr && is_in_application(caller) && !is_in_slepc(caller);
}

std::vector<std::string> loaded_libraries(std::string_view part) {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* found) {
        static_cast<std::vector<std::string>*>(found)->emplace_back(object->dlpi_name);
        return 0;
      },
      &paths);
  const auto is_other = [&](const std::string& path) { return path.find(part) == std::string::npos; };
  paths.erase(std::remove_if(paths.begin(), paths.end(), is_other), paths.end());
  return paths;
}

bool is_called_by_solve() {
  const auto calls = [](const char* name) { return is_called_by(petsc_symbol(name)); };
  return calls("KSPSolve") || calls("KSPSolveTranspose") || calls("KSPMatSolve");
}

bool application_uses_fortran() {
  // Only a PETSc with Fortran has this, and only Fortran's start-up sets it.
  static auto* const null_integer = static_cast<void* const*>(petsc_symbol("PETSC_NULL_INTEGER_Fortran"));
  return null_integer != nullptr && *null_integer != nullptr;
}

void* petsc_symbol(const char* name) {
  static const Dl_info petsc = [] {
    Dl_info found{};
    dladdr(NormTypes[0], &found);
    return found;
  }();
  const std::unique_ptr<void, int (*)(void*)> library(dlopen(petsc.dli_fname, RTLD_LAZY | RTLD_NOLOAD), dlclose);
  return library ? dlsym(library.get(), name) : nullptr;
}

const char* petsc_function_at(const void* address) {
  if (const char* name = redirected_function_at(address)) return name;
  if (!is_in_petsc(address)) return nullptr;
  const std::string_view name = name_at(address);
  return name.empty() || name.find('_') != std::string_view::npos ? nullptr : name.data();
}

}  // namespace graft
