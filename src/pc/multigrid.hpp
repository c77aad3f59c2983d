// The levels of PETSc's own multigrids, PCMG, PCGAMG and PCML. Nothing here is collective.
#pragma once

#include <petsc/private/pcmgimpl.h>

#include "pc/kinds.hpp"

namespace graft {

// Lists them from the coarsest up. There are none for any other type.
std::vector<PC_MG_Levels*> levels_of(PC pc);
// Lists the vectors that the program has given to the levels, by PCMGSetR and its like.
std::vector<Vec> supplied_level_vectors(PC pc);

}  // namespace graft
