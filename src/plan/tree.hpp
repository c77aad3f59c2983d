// A solver as the planner sees it: plain values that one rank has read from PETSc's objects.
#pragma once

#include <vector>

#include "plan/blocker.hpp"
#include "plan/cost.hpp"

namespace graft {

// What a solver is to the one around it.
// A `whole` one has all of the outer one's matrix, on fewer ranks.
enum class Role { none, block, whole, smoother, coarse, field, part, estimator, spectral };

// The work of an iteration with one kind of preconditioner.
struct PcWork {
  double matrix_passes = 2.2;  // The operator's own product counts as one.
  bool sweeps = true;
  bool follows_smoother = false;  // The two above are then made from those of the finest smoother, if there is one.
  DirectSavings direct{};
};

// A preconditioner, with the method that applies it if it is an inner one.
struct SolverNode {
  Role role = Role::none;
  std::string prefix{};
  Blocker blocker{};  // The inner nodes have their own.
  double rows = 1;    // over all ranks
  PcWork work{};
  std::vector<SolverNode> inner{};
};

// The facts that all ranks have alike, and that take no walk over the solver.
struct Outline {
  std::int64_t rows_a_rank = 0;
  bool has_named_operator = false;  // It multiplies on the device in any case.
  bool has_named_object = false;
  bool has_stand_in = false;  // Its vectors would cross in each application of a solve on the host.
  bool takes_turns = false;   // It is on a few of the ranks that share a GPU.
  Blocker obstacle{};         // The solve cannot move with this.
  Blocker drawback{};         // It could move with this, but would not gain.
};

struct SolverTree {
  Outline outline{};
  Blocker operands{};      // This is about the rank's own vectors and matrices.
  Blocker host_product{};  // With this, the method stays on the host and only the preconditioner may move.
  SolverNode preconditioner{};
  double host_residuals = 0;  // So many products in an application of the preconditioner are the operator's.
  double block_types = 0;     // This number differs between ranks whose blocks' solvers do.
  Workload work{};            // The preconditioner's share is still to be added.
};

}  // namespace graft
