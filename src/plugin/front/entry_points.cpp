// libgraft.so, which passes graft.h's calls on to the plugin beside it. It needs neither PETSc nor MPI, so it loads
// into a program that runs other ones, and can say so.
#include <dlfcn.h>

#include <cstdint>
#include <filesystem>

#include "graft.h"
#include "plugin/front/build_check.hpp"
#include "plugin/front/unbound.hpp"

namespace graft {
namespace {

void* plugin = nullptr;

// Gives what is wrong, or nothing.
std::string try_plugin(const RunningPetsc& petsc) {
  if (std::string fault = petsc.against_build(); !fault.empty()) return fault;
  Dl_info self{};
  dladdr(static_cast<void*>(&plugin), &self);
  std::error_code ignored;
  const auto path = std::filesystem::weakly_canonical(self.dli_fname, ignored).parent_path() / "libgraft_plugin.so";
  // A global plugin would make a private PETSc's libraries global too, and their symbols would then take the place of
  // others' in what the program loads later.
  void* loaded = open_unbound(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (loaded == nullptr) {
    return std::string("the plugin does not load: ") + dlerror() +
           "; if the program has another PETSc or MPI, rebuild Graft with PETSC_DIR naming that one";
  }
  std::string fault = petsc.against_binding(loaded);
  if (fault.empty()) plugin = loaded;
  return fault;
}

PetscErrorCode load_plugin(const void* caller) {
  if (plugin != nullptr) return PETSC_SUCCESS;
  const RunningPetsc petsc(caller);
  const std::string fault = try_plugin(petsc);
  return fault.empty() ? PETSC_SUCCESS : petsc.raise(fault);
}

}  // namespace
}  // namespace graft

// What -dll_append calls. A program that has not called Graft itself can do without it.
PETSC_EXTERN PetscErrorCode PetscDLLibraryRegister_graft() {
  const graft::RunningPetsc petsc(__builtin_return_address(0));
  const std::string fault = graft::plugin != nullptr ? "" : graft::try_plugin(petsc);
  if (fault.empty()) return GraftRegister();
  if (petsc.has_option("-graft_require_device")) return petsc.raise(fault);
  petsc.tell_once(fault + ". The program runs on the host, without Graft.");
  return PETSC_SUCCESS;
}

// For the Python module, whose calls come from no library that links PETSc. It names a function of its PETSc instead.
PETSC_EXTERN PetscErrorCode GraftLoadBeside_Private(const void* function) { return graft::load_plugin(function); }

// The deleter of the Python module's DLPack tensors, which sets the flag that lies before one. A consumer may call it
// in any thread, while an exception is in flight, or after the interpreter has ended, so it must run no Python.
PETSC_EXTERN void GraftReleaseTensor_Private(void* tensor) {
  __atomic_store_n(static_cast<std::int64_t*>(tensor) - 1, 1, __ATOMIC_RELEASE);
}

#define GRAFT_PASS_ON(function, parameters, arguments)                                              \
  PetscErrorCode function parameters {                                                              \
    if (const PetscErrorCode code = graft::load_plugin(__builtin_return_address(0))) return code;   \
    static const auto own = reinterpret_cast<decltype(&function)>(dlsym(graft::plugin, #function)); \
    return own arguments;                                                                           \
  }

GRAFT_PASS_ON(GraftRegister, (), ())
GRAFT_PASS_ON(GraftSynchronize, (), ())
GRAFT_PASS_ON(GraftSynchronizeAllStreams, (), ())
GRAFT_PASS_ON(GraftGetDevice, (int* number), (number))
GRAFT_PASS_ON(GraftGetReport, (const char** json), (json))
GRAFT_PASS_ON(GraftGetBackend, (const char** name), (name))
GRAFT_PASS_ON(GraftGetCounters, (GraftCounters * counters), (counters))
GRAFT_PASS_ON(GraftGetStream, (void** stream), (stream))
GRAFT_PASS_ON(GraftMatGetFormat, (Mat A, const char** name, PetscReal* bytes_per_nonzero), (A, name, bytes_per_nonzero))
GRAFT_PASS_ON(GraftMatGather, (Mat A, PetscMPIInt root, Mat* whole), (A, root, whole))
GRAFT_PASS_ON(GraftVecGather, (Vec v, PetscMPIInt root, Vec* whole), (v, root, whole))
GRAFT_PASS_ON(GraftVecGetDeviceArray, (Vec v, PetscScalar** array), (v, array))
GRAFT_PASS_ON(GraftVecGetDeviceArrayWrite, (Vec v, PetscScalar** array), (v, array))
GRAFT_PASS_ON(GraftVecRestoreDeviceArray, (Vec v, PetscScalar** array), (v, array))
GRAFT_PASS_ON(GraftVecGetDeviceArrayRead, (Vec v, const PetscScalar** array), (v, array))
GRAFT_PASS_ON(GraftVecRestoreDeviceArrayRead, (Vec v, const PetscScalar** array), (v, array))
GRAFT_PASS_ON(GraftVecPlaceDeviceArray, (Vec v, PetscScalar* array), (v, array))
GRAFT_PASS_ON(GraftVecResetDeviceArray, (Vec v), (v))
