#include "plan/plan.hpp"

#include <algorithm>

namespace graft {
namespace {

Blocker find_blocker(const SolverNode& node, bool spares_fields) {
  if (node.blocker) return node.blocker;
  Blocker first;
  for (const SolverNode& inner : node.inner) {
    Blocker found = find_blocker(inner, spares_fields);
    if (!found && spares_fields && inner.role == Role::field) return {};
    if (found && found.prefix.empty()) found.prefix = inner.prefix;
    if (!first) first = found;
  }
  return first;
}

// Gives the share of a split's rows that are in fields with a host solver.
double share_on_host(const SolverNode& node) {
  double rows = 0;
  for (const SolverNode& inner : node.inner) {
    if (inner.role == Role::field) rows += inner.rows * (blocker_of_most(inner) ? 1 : share_on_host(inner));
  }
  return std::min(1.0, rows / std::max(1.0, node.rows));
}

// Each inner solver is applied at least once in an iteration.
void add_savings(const SolverNode& node, Workload& work) {
  for (const auto part : {&DirectSavings::host_set_up, &DirectSavings::device_set_up, &DirectSavings::each})
    work.direct.*part += node.work.direct.*part;
  for (const SolverNode& inner : node.inner) add_savings(inner, work);
}

Workload workload_of(const SolverTree& tree) {
  Workload work = tree.work;
  add_savings(tree.preconditioner, work);
  const double on_host = share_on_host(tree.preconditioner);
  const double passes = work_of(tree.preconditioner).matrix_passes;
  work.matrix_passes = std::max(1.0, passes * (1 - on_host));
  work.transfers += 2 * on_host;
  if (!tree.host_product) return work;
  work.matrix_passes = std::max(1.0, (passes - 1) * (1 - on_host) - tree.host_residuals / 2);
  work.vector_passes = 0;
  work.transfers += 2 * (1 + tree.host_residuals);
  return work;
}

// Calls visit(number, sign). The ranks agree on the greatest of a number with a positive sign, and else on the least.
template <class Visit>
void for_each_number(Plan& plan, Visit visit) {
  Workload& w = plan.work;
  for (double* most : {&w.rows, &w.nonzeros, &w.levels, &w.node_size, &w.transfers, &w.vectors, &w.direct.host_set_up,
                       &w.direct.device_set_up, &w.direct.each, &plan.outlook.solves_ahead, &plan.outlook.missed_gain,
                       &plan.block_types}) {
    visit(*most, 1);
  }
  for (double* least :
       {&w.matrix_passes, &w.vector_passes, &w.saved_passes, &w.iterations, &plan.outlook.start_seconds})
    visit(*least, -1);
}

constexpr double kNoRank = -1e18;

}  // namespace

Blocker blocker_of_any(const SolverNode& node) { return find_blocker(node, false); }
Blocker blocker_of_most(const SolverNode& node) { return find_blocker(node, true); }

PcWork work_of(const SolverNode& node) {
  if (!node.work.follows_smoother) return node.work;
  const bool sweeps = node.inner.empty() || node.inner.back().work.sweeps;
  // A cycle has four steps of the smoother, a residual and the transfers. The coarser grids add a third.
  return {1 + (4 * (sweeps ? PcWork().matrix_passes : 1) + 1.5) * 4 / 3, sweeps};
}

Blocker screen(const Outline& outline, const Machine& machine, const History& history) {
  if (!machine.adopts) return {Reason::adopt_off};
  if (outline.obstacle) return outline.obstacle;
  if (history.was_adopted) return {};
  if (outline.drawback) return outline.drawback;
  if (!outline.has_named_operator && !outline.has_stand_in && outline.rows_a_rank < machine.fewest_rows)
    return Blocker::too_few_rows(machine.fewest_rows);
  return outline.takes_turns && !outline.has_named_object ? Blocker{Reason::few_ranks} : history.refusal;
}

Plan plan(const SolverTree& tree, const Machine& machine, const History& history) {
  Plan result{tree.operands, first_of({tree.outline.drawback, blocker_of_most(tree.preconditioner)})};
  result.host_product = tree.host_product;
  result.host_part = blocker_of_any(tree.preconditioner);
  result.has_device_factors = history.has_device_factors;
  result.block_types = tree.block_types;
  result.work = workload_of(tree);
  result.outlook = history.outlook;
  // A preconditioner as light as Jacobi is less work than the transfers of its two vectors.
  if (tree.host_product && (work_of(tree.preconditioner).matrix_passes <= 1 || tree.outline.has_named_object))
    result.obstacle = tree.host_product;
  if (!result.obstacle && !history.was_adopted && !tree.outline.has_named_object && !machine.holds(result.work.solve()))
    result.obstacle = {Reason::out_of_memory, "it would run out of device memory"};
  return result;
}

Ballot::Ballot(Plan own, int rank) {
  auto* next = numbers.data();
  for (const auto blocker : kBlockers) {
    *next++ = own.*blocker ? -rank : kNoRank;
    *next++ = own.*blocker ? 0 : 1;
  }
  *next++ = own.has_device_factors ? 1 : 0;
  *next++ = -own.block_types;
  for_each_number(own, [&](double number, double sign) { *next++ = sign * number; });
}

int Ballot::teller_of(std::size_t blocker) const {
  const double first = numbers[2 * blocker];
  return first != kNoRank && numbers[2 * blocker + 1] > 0 ? static_cast<int>(-first) : -1;
}

void Ballot::apply_to(Plan& plan) const {
  const auto* next = numbers.data() + 2 * kBlockers.size();
  plan.has_device_factors = *next++ > 0;
  const double least_types = -*next++;
  for_each_number(plan, [&](double& number, double sign) { number = sign * *next++; });
  // Each type of block has collective steps of its own.
  if (!plan.obstacle && plan.block_types != least_types)
    plan.obstacle = {Reason::unsupported_blocks, "their solvers are of several types"};
}

}  // namespace graft
