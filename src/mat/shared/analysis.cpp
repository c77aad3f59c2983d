#include "mat/shared/analysis.hpp"

#include "mat/shared/gathering.hpp"

namespace graft {
namespace {

// For something that each member has in the order of its levels: the places when the members take turns in each level.
struct Interleaving {
  // `own` has where each of the rank's levels starts, and the total.
  Interleaving(const Group& group, std::vector<Index> own, Index levels)
      : start(static_cast<std::size_t>(levels) + 1), shift(start.size()) {
    own.resize(start.size(), own.back());
    std::vector<std::int64_t> counts(start.size());
    std::adjacent_difference(own.begin(), own.end(), counts.begin());
    check_mpi((MPI_Allreduce)(counts.data(), start.data(), levels + 1, MPI_INT64_T, MPI_SUM, group.members()),
              "join levels");
    check_mpi(MPI_Scan(MPI_IN_PLACE, counts.data(), levels + 1, MPI_INT64_T, MPI_SUM, group.members()), "join levels");
    std::partial_sum(start.begin(), start.end(), start.begin());
    for (Index l = 0; l < levels; ++l) shift[l] = start[l] + counts[l + 1] - own[l + 1];
  }

  std::vector<std::int64_t> start;  // of each joined level, and the total
  std::vector<std::int64_t> shift;  // from the rank's own places in it
};

// For each of the rank's slots: value(slot, its level).
template <class Value>
Buffer<Index> gather_by_slots(Group& group, const Displacements& rows, const Levels& own, Value value) {
  Index level = 0;
  return group.gather<Index>(rows, [&](Index* to, std::int64_t first, std::int64_t count) {
    for (auto slot = static_cast<Index>(first); slot < first + count; ++slot) {
      while (own.level_start[level + 1] <= slot) ++level;
      *to++ = static_cast<Index>(value(slot, level));
    }
  });
}

// Level by level, with the members taking turns.
void join_bundles(Group& group, const Levels& own, const Interleaving& slots, DeviceLevels& whole) {
  const auto levels = static_cast<Index>(whole.level_start.size()) - 1;
  std::vector<Index> starts;
  for (const Index slot : own.level_start) {
    const auto after = std::partition_point(own.bundles.begin(), own.bundles.end(),
                                            [&](auto& one) { return one.first < slot * own.size; });
    starts.push_back(static_cast<Index>(after - own.bundles.begin()));
  }
  const Interleaving bundles(group, starts, levels);
  std::vector<std::pair<Index, Bundle>> placed;
  for (Index l = 0; l < own.count(); ++l) {
    for (Index b = starts[l]; b < starts[l + 1]; ++b) {
      Bundle& bundle = placed.emplace_back(static_cast<Index>(b + bundles.shift[l]), own.bundles[b]).second;
      bundle.first = static_cast<Index>(bundle.first + slots.shift[l] * own.size);
      bundle.gate = gate_of(whole.level_start, own.size, l, bundle.first);
    }
  }
  const auto all = group.gather<std::pair<Index, Bundle>>(
      group.displacements_of(static_cast<std::int64_t>(placed.size())), std::as_const(placed).data());
  group.lead([&] {
    std::vector<Bundle> ordered(all.size());
    for (const auto& [at, bundle] : all.fetch()) ordered[at] = bundle;
    whole.bundles = Buffer<Bundle>(device(), ordered);
    for (Index l = 0; l < levels; ++l)
      whole.widest = greatest(whole.widest, static_cast<Index>(bundles.start[l + 1] - bundles.start[l]));
  });
}

// Member after member.
void join_strands(Group& group, const Levels& own, const Interleaving& slots, DeviceLevels& whole) {
  std::vector<Bundle> bundles = own.strands.bundles;
  for (Bundle& bundle : bundles) {
    const auto after = std::upper_bound(own.level_start.begin(), own.level_start.end(), bundle.first / own.size);
    bundle.first = static_cast<Index>(bundle.first + slots.shift[after - own.level_start.begin() - 1] * own.size);
  }
  const Displacements displs = group.displacements_of(static_cast<std::int64_t>(bundles.size()));
  std::vector<Index> starts = own.strands.start;
  if (static_cast<std::size_t>(group.member()) + 2 == displs.size())
    starts.push_back(static_cast<Index>(bundles.size()));
  whole.bundles = group.gather<Bundle>(displs, std::as_const(bundles).data());
  whole.strand_start = group.gather_places(starts, displs);
}

DeviceLevels joined(Group& group, const Displacements& nodes, const Levels& own) {
  std::array<Index, 2> most{own.count(), own.strands.empty() && own.count() > 0 ? 1 : 0};
  check_mpi((MPI_Allreduce)(MPI_IN_PLACE, most.data(), 2, MPI_INT, MPI_MAX, group.members()), "count levels");
  const Index levels = most[0];
  const bool by_strands = most[1] == 0 && strands_pay(group.allgatherv(own.strands.levels));
  std::vector<Index> block_starts;
  for (const Index slot : own.level_start) block_starts.push_back(own.block_start[slot]);
  const Interleaving slots(group, own.level_start, levels);
  const Interleaving blocks(group, block_starts, levels);
  DeviceLevels whole{own.side, own.size, {slots.start.begin(), slots.start.end()}};
  (by_strands ? join_strands : join_bundles)(group, own, slots, whole);

  const std::int64_t first = nodes[group.member()];
  const Buffer<Index> place = gather_by_slots(group, nodes, own, [&](Index s, Index l) { return s + slots.shift[l]; });
  const Buffer<Index> node =
      gather_by_slots(group, nodes, own, [&](Index s, Index /*l*/) { return first + own.node[s]; });
  const Buffer<Index> start =
      gather_by_slots(group, nodes, own, [&](Index s, Index l) { return own.block_start[s] + blocks.shift[l]; });
  group.lead([&] {
    const auto count = static_cast<Index>(place.size());
    const Buffer<Index> origin(device(), place.size());
    whole.blocks = Group::size_for_device(blocks.start.back());
    whole.node = Buffer<Index>(device(), place.size());
    whole.block_start = Buffer<Index>::filled(device(), count + 1, whole.blocks);
    device().for_each(count, InvertOrder{place.data(), origin.data()});
    device().for_each(count, ComposeOrders{node.data(), origin.data(), whole.node.data()});
    device().for_each(count, ComposeOrders{start.data(), origin.data(), whole.block_start.data()});
  });
  return whole;
}

// Gives the order of all blocks, in the group's numbering.
std::vector<Index> order_of(Group& group, const std::vector<HostCsr>& matrices, const std::vector<FactorPlan>& plans,
                            std::vector<Index> FactorPlan::*which) {
  std::vector<Index> own;
  for (std::size_t b = 0; b < plans.size(); ++b) {
    const std::vector<Index>& order = plans[b].*which;
    const auto first = static_cast<Index>(own.size());
    for (Index i = 0; i < matrices[b].rows; ++i) own.push_back(first + (order.empty() ? i : order[i]));
  }
  if (!group.is_shared()) return own;
  const Buffer<Index> all = group.gather_places(own, group.displacements_of(static_cast<std::int64_t>(own.size())));
  group.lead([&] { own = all.fetch(); });
  return own;
}

}  // namespace

std::optional<DeviceAnalysis> analyse_together(Group& group, const HostCsr& own, Index size) {
  std::optional<std::vector<Index>> diagonal = find_diagonal(own, size);
  if (!group.require(diagonal.has_value(), "a block lacks a diagonal entry") || !diagonal) return std::nullopt;
  const Analysis analysis(own, size, std::move(*diagonal));
  std::array<std::int64_t, 2> sizes{analysis.lower.count() + analysis.upper.count(), own.nonzeros() / size / size};
  check_mpi((MPI_Allreduce)(MPI_IN_PLACE, &sizes[0], 1, MPI_INT64_T, MPI_MAX, group.members()), "count levels");
  group.lead([&, blocks = group.displacements_of(sizes[1]).back()] {
    if (forms_chain(sizes[0], blocks, size)) throw Error(Cause::chain, "the blocks' rows form a long chain");
  });
  DeviceAnalysis whole;
  if (group.is_shared()) {
    const Displacements nodes = group.displacements_of(own.rows / size);
    whole.diagonal = group.gather_places(analysis.diagonal, group.displacements_of(own.nonzeros()));
    whole.lower = joined(group, nodes, analysis.lower);
    whole.upper = joined(group, nodes, analysis.upper);
  } else {
    group.lead([&] { whole = upload(device(), analysis); });
  }
  return group.leads() && !group.has_stopped() ? std::optional(std::move(whole)) : std::nullopt;
}

std::unique_ptr<IncompleteFactor> analyse_factors(Group& group, const std::vector<HostCsr>& matrices,
                                                  const std::vector<FactorPlan>& plans,
                                                  const std::function<CsrPattern()>& pattern) {
  const auto all = [&](auto test) { return all_ranks(group.comm(), std::all_of(plans.begin(), plans.end(), test)); };
  std::vector<HostPattern> filled(plans.size());
  std::vector<HostCsr> views = matrices;
  for (std::size_t b = 0; b < plans.size(); ++b) {
    if (!plans[b].is_plain() && find_diagonal(matrices[b]))
      views[b] = (filled[b] = factor_pattern(matrices[b], plans[b])).view();
  }
  FactorPlan whole{{}, {}, 0, plans[0].symmetric, plans[0].pivot_block};
  if (!all([](const FactorPlan& plan) { return plan.rows.empty(); })) {
    whole.rows = order_of(group, matrices, plans, &FactorPlan::rows);
    whole.columns = order_of(group, matrices, plans, &FactorPlan::columns);
  }
  const StackedBlocks stack(views);
  const HostCsr own = stack.rows().inner;
  const Index size = greatest(whole.pivot_block, group.common_divisor(own.rows > 0 ? sweep_block_size(own, whole) : 0));
  std::optional<DeviceAnalysis> analysis = analyse_together(group, own, size);
  const bool is_plain = all([](const FactorPlan& plan) { return plan.is_plain(); });
  const CsrPattern factors = is_plain ? pattern() : Gathering(group, stack.rows()).pattern();
  std::unique_ptr<IncompleteFactor> factor;
  group.lead(
      [&] { factor = std::make_unique<IncompleteFactor>(device(), whole, factors, std::move(analysis.value())); });
  return factor;
}

bool can_sweep_alone(const std::function<void(Group&)>& analyse) {
  Group& alone = Group::alone(PETSC_COMM_SELF);
  alone.start();
  const Group::Trial trial(alone);
  analyse(alone);
  try {
    alone.raise_own_failure();
    return true;
  } catch (const Error& failure) {
    if (failure.cause() != Cause::chain && failure.cause() != Cause::unsupported) throw;
    return false;
  }
}

}  // namespace graft
