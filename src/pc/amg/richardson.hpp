// Multigrid as a solver of its own, as PETSc's PCApplyRichardson is for GAMG and hypre.
#pragma once

#include "pc/stand_in.hpp"

namespace graft {

// Says how the cycles differ for the method that was asked for.
struct CycleManner {
  bool is_hypre = false;  // Its tolerance is relative to the load, and not to the first residual.
  bool gives_up = false;  // when it stalls
};

class RichardsonCycles {
 public:
  // Collective. cycle(r, z) gives a correction. To finish the cycles is no failure.
  CycleOutcome run(Mat A, Vec b, Vec x, Vec residual, const CycleLimits& limits, CycleManner manner,
                   const std::function<void(Vec, Vec)>& cycle);

 private:
  OwnedVec correction_;
};

}  // namespace graft
