#include "plugin/front/build_check.hpp"

#include <dlfcn.h>

#include <cstdint>
#include <utility>

#define GRAFT_FUNCTION(name) reinterpret_cast<decltype(&(name))>(symbol(#name))

namespace graft {
namespace {

constexpr const char* kAnyFunction = "PetscGetVersionNumber";

// All that moves a field or an entry of the tables that Graft shares with PETSc.
struct Configuration {
  PetscInt64 major, minor;
  bool complex;
  std::size_t real_bytes, index_bytes;
  bool debugging, device_support;

  std::string describe() const {
    return "PETSc " + std::to_string(major) + "." + std::to_string(minor) + " (" + (complex ? "complex " : "real ") +
           std::to_string(8 * real_bytes) + "-bit scalars, " + std::to_string(8 * index_bytes) + "-bit indices" +
           (debugging ? ", debugging" : "") + (device_support ? ", GPU support" : "") + ")";
  }
};

constexpr Configuration kBuilt{PETSC_VERSION_MAJOR,
                               PETSC_VERSION_MINOR,
                               PetscDefined(USE_COMPLEX) != 0,
                               sizeof(PetscReal),
                               sizeof(PetscInt),
                               compat::kHasCallStack,
                               PetscDefined(HAVE_DEVICE) != 0 && PetscDefined(USE_LOG) != 0};

std::string mismatch(const std::string& running) {
  return "this library was built for " + kBuilt.describe() + ", but the program runs " + running +
         "; rebuild Graft with PETSC_DIR naming that one";
}

}  // namespace

std::string petsc_of_build() { return kBuilt.describe(); }

RunningPetsc::RunningPetsc(const void* caller) {
  const void* global = dlsym(RTLD_DEFAULT, kAnyFunction);
  is_private_ = global == nullptr;
  Dl_info found{};
  if (dladdr(is_private_ ? caller : global, &found) == 0) return;
  path_ = found.dli_fname;
  library_ = dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (library_ != nullptr && symbol(kAnyFunction) == nullptr) dlclose(std::exchange(library_, nullptr));
}

RunningPetsc::~RunningPetsc() {
  if (library_ != nullptr) dlclose(library_);
}

// A program may hold its own copy of a shared PETSc's variable.
void* RunningPetsc::symbol(const char* name) const { return dlsym(is_private_ ? library_ : RTLD_DEFAULT, name); }

std::string RunningPetsc::against_build() const {
  if (library_ == nullptr) return {};
  // A failure of one of these leaves a value that fits no build.
  const auto type_named = [&](const char* name) {
    PetscDataType type = PETSC_DATATYPE_UNKNOWN;
    PetscBool found = PETSC_FALSE;
    (void)GRAFT_FUNCTION(PetscDataTypeFromString)(name, &type, &found);
    return type;
  };
  const auto size_of = [&](PetscDataType type) {
    std::size_t bytes = 0;
    (void)GRAFT_FUNCTION(PetscDataTypeGetSize)(type, &bytes);
    return bytes;
  };
  // The library's own PetscInt may be wider than this build's.
  PetscInt64 major = 0;
  PetscInt64 minor = 0;
  (void)GRAFT_FUNCTION(PetscGetVersionNumber)(reinterpret_cast<PetscInt*>(&major), reinterpret_cast<PetscInt*>(&minor),
                                              nullptr, nullptr);
  const Configuration running{major,
                              minor,
                              type_named("scalar") == PETSC_COMPLEX,
                              size_of(type_named("real")),
                              size_of(PETSC_INT),
                              dlsym(library_, "petscstack") != nullptr,
                              dlsym(library_, "PetscLogGpuTime") != nullptr};
  return running.describe() == kBuilt.describe() ? "" : mismatch(running.describe() + " from " + path_);
}

// Beside a private PETSc that is another file, the plugin has brought its own.
std::string RunningPetsc::against_binding(void* plugin) const {
  const bool apart = is_private_ && library_ != nullptr && dlsym(plugin, kAnyFunction) != symbol(kAnyFunction);
  return apart ? mismatch("another copy, " + path_) : "";
}

bool RunningPetsc::has_option(const char* name) const {
  // The library's own PetscBool may be wider than this build's.
  std::int64_t is_set = 0;
  if (library_ != nullptr)
    (void)GRAFT_FUNCTION(PetscOptionsGetBool)(nullptr, nullptr, name, reinterpret_cast<PetscBool*>(&is_set), nullptr);
  return is_set != 0;
}

void RunningPetsc::tell_once(const std::string& message) const {
  const auto* rank = static_cast<const int*>(library_ != nullptr ? symbol("PetscGlobalRank") : nullptr);
  if (rank == nullptr || *rank <= 0) (void)std::fprintf(stderr, "Graft: %s\n", message.c_str());
}

PetscErrorCode RunningPetsc::raise(const std::string& message) const {
  if (library_ == nullptr) {
    (void)std::fprintf(stderr, "Graft: %s\n", message.c_str());
    return PETSC_ERR_SUP;
  }
  return GRAFT_FUNCTION(PetscError)(*static_cast<MPI_Comm*>(symbol("PETSC_COMM_WORLD")), __LINE__, "GraftRegister",
                                    __FILE__, PETSC_ERR_SUP, PETSC_ERROR_INITIAL, "Graft: %s", message.c_str());
}

}  // namespace graft
