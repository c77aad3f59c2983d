// For -graft_estimate: whether Graft would have chosen to move a solve that has just run on the host. A real run
// chooses by the cost model and not by the clock, so this puts the same questions to that model.
#pragma once

#include "ksp/decision.hpp"
#include "plan/direct_cost.hpp"

namespace graft {

// The solve moves if any of its parts would.
class Rehearsal {
 public:
  // Counts the solves that would have moved so far.
  static std::int64_t moves();

  explicit Rehearsal(const Machine& machine) : machine_(machine) {}

  // These are collective on the preconditioner. It `is_new` if its matrix has another pattern than in its last solve.
  void weigh_multigrid(PC pc, bool was_set_up);
  void weigh_factor(PC pc, const DirectWork& work, bool is_new, bool was_set_up, double solves);
  // The factors of blocks move only with the outermost method.
  void add_blocks(const DirectWork& work, bool was_set_up);
  void add_outermost(PC pc, const Method& method, const Workload& work, double iterations, bool is_new);

  // Collective. Gives any rank's obstacle, or else the lack of gain if the solve would stay.
  Blocker end(MPI_Comm comm, const Blocker& obstacle);

 private:
  void note(bool pays, double gain);

  Machine machine_;
  Plan wish_;
  DirectSavings blocks_;
  double iterations_ = 0;
  bool is_new_ = false;
  bool pays_ = false;
  double missed_gain_ = 0;
};

}  // namespace graft
