// Tells the vectors that the program has given to a multigrid, by PCMGSetR and its like, from those that PETSc has made.
// Nothing here is collective.
#pragma once

#include <petscpc.h>

#include <vector>

namespace graft {

// All that its levels keep; none unless it is a PCMG. GAMG makes its levels itself.
std::vector<Vec> level_vectors_of(PC pc);
// After a set-up, with those that it had before.
void note_own_level_vectors(PC pc, const std::vector<Vec>& before);
std::vector<Vec> supplied_level_vectors(PC pc);

}  // namespace graft
