#include "ksp/rehearsal.hpp"

#include "pc/amg/request.hpp"
#include "pc/describe.hpp"
#include "pc/weighing.hpp"

namespace graft {
namespace {

std::int64_t moves_so_far = 0;

// What a real run would remember of a preconditioner.
struct Fate {
  static constexpr const char* kName = "GraftFate";

  double last_iterations = 0;
  bool is_served = false;  // A stand-in does its work.
  std::optional<MissedDirectGain> missed;
};

}  // namespace

std::int64_t Rehearsal::moves() { return moves_so_far; }

void Rehearsal::note(bool pays, double gain) {
  pays_ = pays_ || pays;
  missed_gain_ += greatest(gain, 0.0);
}

void Rehearsal::weigh_multigrid(PC pc, bool was_set_up) {
  Fate& fate = attached<Fate>(pc);
  if (fate.is_served) return note(true, 0);
  const std::optional<CostEstimate> estimate = estimate_service(pc, machine_);
  fate.is_served = !estimate || (was_set_up && estimate->pays(1));
  note(fate.is_served, estimate && was_set_up ? estimate->gain(1) : 0);
}

void Rehearsal::weigh_factor(PC pc, const DirectWork& work, bool is_new, bool was_set_up, double solves) {
  Fate& fate = attached<Fate>(pc);
  Machine whole = machine_;
  whole.sharers = 1;
  const DirectGain gain(work, whole);
  if (is_new) {
    Outlook ahead = outlook();
    ahead.uses = expected_uses(header(pc));
    fate.is_served = !machine().weighs || gain.pays(ahead);
    fate.missed.emplace(work, whole, ahead);
  }
  fate.is_served = fate.is_served || fate.missed.value().note(was_set_up && !is_new ? 1 : 0, solves);
  note(fate.is_served, is_new ? gain.first() : 0);
}

void Rehearsal::add_blocks(const DirectWork& work, bool was_set_up) {
  const DirectGain gain(work, machine_);
  blocks_.each += gain.solve;
  if (!was_set_up) return;
  blocks_.host_set_up += gain.host_set_up;
  blocks_.device_set_up += gain.device_set_up();
}

void Rehearsal::add_outermost(PC pc, const Method& method, const Workload& work, double iterations, bool is_new) {
  SolverTree tree;
  tree.preconditioner = describe(pc, false);
  // The direct solvers of blocks have told their own savings.
  const bool has_direct_blocks = blocks_.each != 0;
  if (has_direct_blocks) {
    tree.preconditioner = {};
    tree.preconditioner.work = {1, false, false, blocks_};
  }
  tree.work = work;
  // A solve that cannot move once it has begun is weighed by the iterations that were expected of it.
  const double last = std::exchange(attached<Fate>(pc).last_iterations, iterations);
  const double expected = last > 0 ? last : method.guess_iterations(pc->pmat, tree.preconditioner, has_direct_blocks);
  tree.work.iterations = machine_.sharers > 1 && method.may_move_late ? iterations : expected;
  wish_.work = plan(tree, machine_, {}).work;
  wish_.outlook = outlook();
  // The first set-up of one of PETSc's multigrids hides half of the start.
  if (is_new && kind_of(pc).work.follows_smoother)
    wish_.outlook.start_seconds = greatest(wish_.outlook.start_seconds - machine_.context_seconds / 2, 0.0);
  iterations_ = iterations;
  is_new_ = is_new;
}

Blocker Rehearsal::end(MPI_Comm comm, const Blocker& obstacle) {
  wish_.obstacle = obstacle;
  const Plan agreed = agree(comm, wish_);
  if (agreed.obstacle) return agreed.obstacle;
  const CostEstimate estimate(agreed.work, agreed.outlook, machine_, !is_new_);
  note(estimate.pays(agreed.work.iterations), estimate.gain(iterations_));
  if (!any_rank(comm, pays_ || !machine().weighs)) {
    record_missed_gain(missed_gain_);
    return {Reason::no_gain};
  }
  pretend_start();
  ++moves_so_far;
  return {};
}

}  // namespace graft
