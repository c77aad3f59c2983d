// PETSc's private structures differ between versions and configurations, so one build of Graft serves one PETSc.
#pragma once

namespace graft {

// Throws unless the running PETSc is like the one that Graft was compiled with.
void require_matching_petsc();

}  // namespace graft
