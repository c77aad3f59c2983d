// The preconditioners that PETSc applies to each rank's own rows, done for a whole group at once. PETSc sets them up as
// ever, on all cores, so that the program finds them as it would without Graft.
#pragma once

#include <petsc/private/pcimpl.h>

#include "vec/shared/scope.hpp"

namespace graft {

// Its calls are collective.
class BlockSolver {
 public:
  // For preconditioners of that one's type; null if there is none.
  static std::unique_ptr<BlockSolver> for_type_of(PC pc);

  virtual ~BlockSolver() = default;

  // The blocks follow each other, and are set up.
  virtual void update(SharedScope& scope, const std::vector<PC>& blocks) = 0;
  // The spans are a working leader's, and else null.
  virtual void solve(Group& group, const Span* b, const Span* x, bool transposed) = 0;
};

// What keeps a block's preconditioner from that, or nothing. Not collective.
std::string against_block(PC pc);

// To be told of each set-up of any preconditioner.
void note_set_up(PC pc);

}  // namespace graft
