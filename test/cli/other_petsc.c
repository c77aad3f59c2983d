/* Preloaded, this passes for a PETSc that differs from the build's in the one way that its definitions ask for. Graft
   judges the library that answers PetscGetVersionNumber, by its answer and by the symbols it has. */
#include <petscconf.h>
#include <petscversion.h>
#include <stdint.h>

#ifdef PETSC_USE_64BIT_INDICES
typedef int64_t Int;
#else
typedef int32_t Int;
#endif

int PetscGetVersionNumber(Int* major, Int* minor, Int* subminor, Int* release) {
  if (major) *major = PETSC_VERSION_MAJOR;
  if (minor) *minor = PETSC_VERSION_MINOR;
#ifdef OTHER_version
  if (minor) ++*minor;
#endif
  if (subminor) *subminor = PETSC_VERSION_SUBMINOR;
  if (release) *release = 1;
  return 0;
}

#if defined(PETSC_USE_DEBUG) != defined(OTHER_debugging)
char petscstack[1 << 16];
#endif

#if defined(PETSC_HAVE_DEVICE) != defined(OTHER_device)
int PetscLogGpuTime(void) { return 0; }
#endif
