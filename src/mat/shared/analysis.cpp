#include "mat/shared/analysis.hpp"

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
Buffer<Index> gather_by_slots(Group& group, const Spread& rows, const Levels& own, Value value) {
  Index level = 0;
  return group.gather<Index>(rows, [&](Index* to, std::int64_t first, std::int64_t count) {
    for (auto slot = static_cast<Index>(first); slot < first + count; ++slot) {
      while (own.level_start[level + 1] <= slot) ++level;
      *to++ = static_cast<Index>(value(slot, level));
    }
  });
}

DeviceLevels joined(Group& group, const Spread& rows, const Levels& own) {
  Index levels = own.count();
  check_mpi((MPI_Allreduce)(MPI_IN_PLACE, &levels, 1, MPI_INT, MPI_MAX, group.members()), "count levels");
  std::vector<Index> entry_starts;
  std::vector<Index> bundle_starts;
  for (const Index slot : own.level_start) {
    entry_starts.push_back(own.entry_start[slot]);
    const auto after =
        std::partition_point(own.bundles.begin(), own.bundles.end(), [&](auto& one) { return one.first < slot; });
    bundle_starts.push_back(static_cast<Index>(after - own.bundles.begin()));
  }
  const Interleaving slots(group, own.level_start, levels);
  const Interleaving entries(group, entry_starts, levels);
  const Interleaving bundles(group, bundle_starts, levels);
  DeviceLevels whole{own.side, {slots.start.begin(), slots.start.end()}};

  std::vector<std::pair<Index, Bundle>> placed;
  for (Index l = 0; l < own.count(); ++l) {
    for (Index b = bundle_starts[l]; b < bundle_starts[l + 1]; ++b) {
      Bundle& bundle = placed.emplace_back(static_cast<Index>(b + bundles.shift[l]), own.bundles[b]).second;
      bundle.first = static_cast<Index>(bundle.first + slots.shift[l]);
      bundle.gate = gate_of(whole.level_start, l, bundle.first);
    }
  }
  const auto all_bundles = group.gather<std::pair<Index, Bundle>>(
      group.spread_of(static_cast<std::int64_t>(placed.size())), std::as_const(placed).data());
  const std::int64_t first_row = rows[group.member()];
  const Buffer<Index> place = gather_by_slots(group, rows, own, [&](Index s, Index l) { return s + slots.shift[l]; });
  const Buffer<Index> row =
      gather_by_slots(group, rows, own, [&](Index s, Index /*l*/) { return first_row + own.row[s]; });
  const Buffer<Index> start =
      gather_by_slots(group, rows, own, [&](Index s, Index l) { return own.entry_start[s] + entries.shift[l]; });

  group.lead([&] {
    const auto count = static_cast<Index>(place.size());
    const Buffer<Index> origin(device(), place.size());
    whole.entries = Group::size_for_device(entries.start.back());
    whole.row = Buffer<Index>(device(), place.size());
    whole.entry_start = Buffer<Index>::filled(device(), count + 1, whole.entries);
    device().for_each(count, InvertOrder{place.data(), origin.data()});
    device().for_each(count, ComposeOrders{row.data(), origin.data(), whole.row.data()});
    device().for_each(count, ComposeOrders{start.data(), origin.data(), whole.entry_start.data()});
    std::vector<Bundle> ordered(all_bundles.size());
    for (const auto& [at, bundle] : all_bundles.fetch()) ordered[at] = bundle;
    whole.bundles = Buffer<Bundle>(device(), ordered);
    for (Index l = 0; l < levels; ++l)
      whole.widest = greatest(whole.widest, static_cast<Index>(bundles.start[l + 1] - bundles.start[l]));
  });
  return whole;
}

}  // namespace

std::optional<DeviceAnalysis> analyse_together(Group& group, const HostCsr& own) {
  const std::optional<std::vector<Index>> diagonal = find_diagonal(own);
  if (!group.require(diagonal.has_value(), "a block lacks a diagonal entry") || !diagonal) return std::nullopt;
  const Spread rows = group.spread_of(own.rows);
  DeviceAnalysis whole;
  whole.diagonal = group.gather_places(*diagonal, group.spread_of(own.nonzeros()));
  whole.lower = joined(group, rows, Levels(own, *diagonal, Side::lower));
  whole.upper = joined(group, rows, Levels(own, *diagonal, Side::upper));
  group.lead([&] {
    const std::size_t levels = whole.lower.level_start.size() + whole.upper.level_start.size() - 2;
    if (forms_chain(static_cast<std::int64_t>(levels),
                    std::int64_t{whole.lower.entries} + whole.upper.entries + rows.back())) {
      throw Error(Cause::unsupported, "the blocks' rows form a long chain");
    }
  });
  return group.leads() && !group.has_stopped() ? std::optional(std::move(whole)) : std::nullopt;
}

}  // namespace graft
