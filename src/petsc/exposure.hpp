// Which objects' arrays the application has seen or supplied. It may keep their addresses, and read or write there
// without telling PETSc. Where its calls cannot be watched, all objects count.
#pragma once

#include "petsc/boundary.hpp"

namespace graft {

// This comes before the redirects that note exposures.
void watch_exposures();

// Whether it was made before Graft was registered.
bool is_older_than_graft(PetscObject object);

// Threads may call the first at once.
void note_exposure(PetscObject object);
bool may_be_exposed(PetscObject object);

}  // namespace graft
