// Multigrid as a solver of its own, as PETSc's PCApplyRichardson is for GAMG and hypre.
#pragma once

#include <petscpc.h>

#include <functional>

#include "vec/scopes.hpp"

namespace graft {

// Tells when a solve has stalled: a hundred iterations have not gained a digit.
class Patience {
 public:
  bool runs_out(PetscInt iteration, PetscReal norm);

 private:
  static constexpr PetscInt kIterations = 100;

  PetscReal mark_ = -1;
  PetscInt marked_at_ = 0;
};

// The arguments of PCApplyRichardson that say when to stop. The norm is that of the true residual.
struct CycleLimits {
  PetscReal relative, absolute, divergence;
  PetscInt cycles;
  bool guess_is_zero;
  bool is_hypre = false;  // whose tolerance is relative to the load, and not to the first residual
  bool gives_up = false;  // when it stalls
};

struct CycleOutcome {
  PetscInt cycles;
  PCRichardsonConvergedReason reason;
};

class RichardsonCycles {
 public:
  // Collective. cycle(r, z) gives a correction. To finish the cycles is no failure.
  CycleOutcome run(Mat A, Vec b, Vec x, Vec residual, const CycleLimits& limits,
                   const std::function<void(Vec, Vec)>& cycle);

 private:
  OwnedVec correction_;
};

}  // namespace graft
