// libgraft.so, which passes graft.h's calls on to the plugin beside it. It needs neither PETSc nor MPI, so it loads
// into a program that runs other ones, and can say so.
#include <dlfcn.h>

#include <filesystem>

#include "graft.h"
#include "plugin/front/build_check.hpp"

namespace graft {
namespace {

void* plugin = nullptr;

PetscErrorCode load_plugin(const void* caller) {
  if (plugin != nullptr) return PETSC_SUCCESS;
  const RunningPetsc petsc(caller);
  if (const std::string fault = petsc.against_build(); !fault.empty()) return petsc.raise(fault);
  Dl_info self{};
  dladdr(static_cast<void*>(&plugin), &self);
  std::error_code ignored;
  const auto path = std::filesystem::weakly_canonical(self.dli_fname, ignored).parent_path() / "libgraft_plugin.so";
  // A global plugin would make a private PETSc's libraries global too, and their symbols would then take the place of
  // others' in what the program loads later.
  void* loaded = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (loaded == nullptr) {
    return petsc.raise(std::string("the plugin does not load: ") + dlerror() +
                       "; if the program has another PETSc or MPI, rebuild Graft with PETSC_DIR naming that one");
  }
  if (const std::string fault = petsc.against_binding(loaded); !fault.empty()) return petsc.raise(fault);
  plugin = loaded;
  return PETSC_SUCCESS;
}

template <auto Function, class... Arguments>
PetscErrorCode pass_on(const void* caller, const char* name, Arguments... arguments) {
  if (const PetscErrorCode code = load_plugin(caller)) return code;
  static const auto own = reinterpret_cast<decltype(Function)>(dlsym(plugin, name));
  return own(arguments...);
}

}  // namespace
}  // namespace graft

#define GRAFT_PASS_ON(function, ...) graft::pass_on<function>(__builtin_return_address(0), #function, __VA_ARGS__)

// What -dll_append calls.
PETSC_EXTERN PetscErrorCode PetscDLLibraryRegister_graft() {
  return graft::pass_on<GraftRegister>(__builtin_return_address(0), "GraftRegister");
}

// For the Python module, whose calls come from no library that links PETSc. It names a function of its PETSc instead.
PETSC_EXTERN PetscErrorCode GraftLoadBeside_Private(const void* function) { return graft::load_plugin(function); }

PetscErrorCode GraftRegister() { return graft::pass_on<GraftRegister>(__builtin_return_address(0), "GraftRegister"); }
PetscErrorCode GraftSynchronize() {
  return graft::pass_on<GraftSynchronize>(__builtin_return_address(0), "GraftSynchronize");
}
PetscErrorCode GraftSynchronizeAllStreams() {
  return graft::pass_on<GraftSynchronizeAllStreams>(__builtin_return_address(0), "GraftSynchronizeAllStreams");
}
PetscErrorCode GraftGetDevice(int* number) { return GRAFT_PASS_ON(GraftGetDevice, number); }
PetscErrorCode GraftGetReport(const char** json) { return GRAFT_PASS_ON(GraftGetReport, json); }
PetscErrorCode GraftGetBackend(const char** name) { return GRAFT_PASS_ON(GraftGetBackend, name); }
PetscErrorCode GraftGetCounters(GraftCounters* counters) { return GRAFT_PASS_ON(GraftGetCounters, counters); }
PetscErrorCode GraftGetStream(void** stream) { return GRAFT_PASS_ON(GraftGetStream, stream); }

PetscErrorCode GraftMatGetFormat(Mat A, const char** name, PetscReal* bytes_per_nonzero) {
  return GRAFT_PASS_ON(GraftMatGetFormat, A, name, bytes_per_nonzero);
}

PetscErrorCode GraftMatGather(Mat A, PetscMPIInt root, Mat* whole) {
  return GRAFT_PASS_ON(GraftMatGather, A, root, whole);
}

PetscErrorCode GraftVecGather(Vec v, PetscMPIInt root, Vec* whole) {
  return GRAFT_PASS_ON(GraftVecGather, v, root, whole);
}

PetscErrorCode GraftVecGetDeviceArray(Vec v, PetscScalar** array) {
  return GRAFT_PASS_ON(GraftVecGetDeviceArray, v, array);
}

PetscErrorCode GraftVecGetDeviceArrayWrite(Vec v, PetscScalar** array) {
  return GRAFT_PASS_ON(GraftVecGetDeviceArrayWrite, v, array);
}

PetscErrorCode GraftVecRestoreDeviceArray(Vec v, PetscScalar** array) {
  return GRAFT_PASS_ON(GraftVecRestoreDeviceArray, v, array);
}

PetscErrorCode GraftVecGetDeviceArrayRead(Vec v, const PetscScalar** array) {
  return GRAFT_PASS_ON(GraftVecGetDeviceArrayRead, v, array);
}

PetscErrorCode GraftVecRestoreDeviceArrayRead(Vec v, const PetscScalar** array) {
  return GRAFT_PASS_ON(GraftVecRestoreDeviceArrayRead, v, array);
}

PetscErrorCode GraftVecPlaceDeviceArray(Vec v, PetscScalar* array) {
  return GRAFT_PASS_ON(GraftVecPlaceDeviceArray, v, array);
}
PetscErrorCode GraftVecResetDeviceArray(Vec v) { return GRAFT_PASS_ON(GraftVecResetDeviceArray, v); }
