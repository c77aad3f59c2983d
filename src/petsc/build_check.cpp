#include "petsc/build_check.hpp"

#include "petsc/boundary.hpp"
#include "petsc/callers.hpp"

namespace graft {
namespace {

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
                               GRAFT_COMPLEX != 0,
                               sizeof(PetscReal),
                               sizeof(PetscInt),
                               compat::kHasCallStack,
                               PetscDefined(HAVE_DEVICE) != 0 && PetscDefined(USE_LOG) != 0};

PetscDataType running_type(const char* name) {
  PetscDataType type = PETSC_DATATYPE_UNKNOWN;
  PetscBool found = PETSC_FALSE;
  check(PetscDataTypeFromString(name, &type, &found));
  return type;
}

std::size_t running_size(PetscDataType type) {
  std::size_t bytes = 0;
  check(PetscDataTypeGetSize(type, &bytes));
  return bytes;
}

Configuration running_configuration() {
  // The library's own PetscInt may be wider than this build's.
  PetscInt64 major = 0;
  PetscInt64 minor = 0;
  check(PetscGetVersionNumber(reinterpret_cast<PetscInt*>(&major), reinterpret_cast<PetscInt*>(&minor), nullptr,
                              nullptr));
  return {major,
          minor,
          running_type("scalar") == PETSC_COMPLEX,
          running_size(running_type("real")),
          running_size(PETSC_INT),
          petsc_symbol("petscstack") != nullptr,
          petsc_symbol("PetscLogGpuTime") != nullptr};
}

}  // namespace

void require_matching_petsc() {
  const std::string built = kBuilt.describe();
  const std::string running = running_configuration().describe();
  if (built != running) {
    throw Error(Cause::unsupported, "this library was built for " + built + ", but the program runs " + running +
                                        "; rebuild Graft with PETSC_DIR naming that one");
  }
  // Also what is seen when the program has loaded another PETSc privately, as Python does.
  // PetscInitialized() would not do: it is still false while -dll_append loads.
  if (PETSC_COMM_WORLD == MPI_COMM_NULL) {
    throw Error(Cause::wrong_state, "this library was built for " + built +
                                        ", which has not been initialised: call PetscInitialize() first, or rebuild "
                                        "Graft for the PETSc that the program uses");
  }
}

}  // namespace graft
