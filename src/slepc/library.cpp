#include "slepc/library.hpp"

#include <dlfcn.h>

#include <memory>

#include "petsc/callers.hpp"
#include "petsc/hooks.hpp"
#include "petsc/runtime.hpp"
#include "slepc/bases.hpp"

namespace graft {
namespace {

struct Package {
  const char* finalizer;
  const char* registry;
  void (*hook)(PetscFunctionList&);
};

constexpr std::array<Package, 4> kPackages{{{"BVFinalizePackage", "BVList", hook_bases},
                                            {"EPSFinalizePackage", "EPSList", hook_eigensolvers},
                                            {"PEPFinalizePackage", "PEPList", hook_polynomial_solvers},
                                            {"SVDFinalizePackage", "SVDList", hook_singular_value_solvers}}};

using Library = std::unique_ptr<void, int (*)(void*)>;

Library loaded(const char* path) { return {dlopen(path, RTLD_LAZY | RTLD_NOLOAD), dlclose}; }

// Its structures change from one release to the next.
bool is_expected_release(void* library) {
  using Version = PetscErrorCode (*)(PetscInt*, PetscInt*, PetscInt*, PetscInt*);
  const auto version = reinterpret_cast<Version>(dlsym(library, "SlepcGetVersionNumber"));
  PetscInt major = 0;
  PetscInt minor = 0;
  if (version != nullptr) check(version(&major, &minor, nullptr, nullptr));
  return major == SLEPC_VERSION_MAJOR && minor == SLEPC_VERSION_MINOR;
}

void hook_package(const void* finalizer) {
  Dl_info found{};
  if (is_in_petsc(finalizer) || dladdr(finalizer, &found) == 0 || found.dli_sname == nullptr) return;
  for (const Package& package : kPackages) {
    if (std::strcmp(found.dli_sname, package.finalizer) != 0) continue;
    const Library library = loaded(found.dli_fname);
    if (!library || !is_expected_release(library.get())) return;
    // A program that refers to the registry itself has the copy that counts.
    void* registry = dlsym(RTLD_DEFAULT, package.registry);
    if (registry == nullptr) registry = dlsym(library.get(), package.registry);
    note_slepc_at(finalizer);
    if (registry != nullptr && *static_cast<PetscFunctionList*>(registry) != nullptr)
      package.hook(*static_cast<PetscFunctionList*>(registry));
  }
}

// Each package ends its start with this.
PetscErrorCode PetscRegisterFinalize_Graft(PetscErrorCode (*finalizer)()) {
  return guarded([&] {
    check(original<PetscRegisterFinalize_Graft>(finalizer));
    hook_package(reinterpret_cast<const void*>(finalizer));
  });
}

// Those that have started before Graft, as slepc4py's do when it is imported.
void hook_started_packages() {
  const std::vector<std::string> paths = loaded_libraries("/libslepc");
  for (const Package& package : kPackages) {
    void* finalizer = nullptr;
    for (const std::string& path : paths) {
      const Library library = loaded(path.c_str());
      if (library && finalizer == nullptr) finalizer = dlsym(library.get(), package.finalizer);
    }
    if (finalizer != nullptr) hook_package(finalizer);
  }
}

}  // namespace

void watch_for_slepc() {
  GRAFT_REDIRECT(PetscRegisterFinalize, PetscRegisterFinalize_Graft);
  if (redirects_reach() != Reached::none) hook_started_packages();
}

}  // namespace graft
