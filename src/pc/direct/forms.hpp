// The ways in which a solve on the device applies graftlu. A solution that fails its check is a failure of the leader,
// and so the host repeats that solve.
#pragma once

#include "mat/direct/gathered_solver.hpp"
#include "pc/blocks.hpp"
#include "pc/detour.hpp"

namespace graft {

// Factors and solves all of a group's LU or Cholesky blocks as one forest.
std::unique_ptr<BlockSolver> make_forest();

// Solves with the factors of a whole matrix. With several groups, the vectors travel to the root's device and back.
// Its calls are collective.
class WholeSolve {
 public:
  void update(Group& group, PetscLayout rows);
  void apply(Group& group, GatheredSolver& solver, const Span* b, const Span* x, bool transposed);

 private:
  Watch watch_;
  std::optional<Detour> to_root_;
};

}  // namespace graft
