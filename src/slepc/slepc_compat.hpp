// SLEPc's headers, and every difference between its versions.
#pragma once

#include <slepc/private/bvimpl.h>
#include <slepc/private/epsimpl.h>
#include <slepc/private/pepimpl.h>
#include <slepc/private/stimpl.h>
#include <slepc/private/svdimpl.h>

#include "petsc/petsc_compat.hpp"

namespace graft::compat {

inline PetscLayout layout_of(BV bv) {
#if SLEPC_VERSION_GE(3, 21, 0)
  return bv->map;
#else
  return bv->t->map;
#endif
}

// From one column to the next.
inline PetscInt stride_of(BV bv) {
#if SLEPC_VERSION_GE(3, 20, 0)
  return bv->ld;
#else
  return bv->n;
#endif
}

}  // namespace graft::compat
