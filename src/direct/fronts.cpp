#include "direct/fronts.hpp"

#include <numeric>

#include "backend/error.hpp"

namespace graft::direct {
namespace {

// Numbers the fronts, and gives each its parent and its range of pivots. Returns each node's front.
std::vector<Index> number_fronts(const Dissection& dissection, Fronts& fronts) {
  const auto nodes = static_cast<Index>(dissection.parent.size());
  std::vector<Index> depth(nodes);
  for (Index node = nodes - 1; node >= 0; --node)
    depth[node] = dissection.parent[node] < 0 ? 0 : depth[dissection.parent[node]] + 1;
  const Index levels = nodes == 0 ? 0 : *std::max_element(depth.begin(), depth.end()) + 1;
  std::vector<Index> next(levels + 1);
  for (const Index its_depth : depth) ++next[levels - its_depth];
  std::partial_sum(next.begin(), next.end(), next.begin());
  for (Index level = 0; level < levels; ++level) fronts.levels.push_back({next[level], next[level + 1]});
  std::vector<Index> front_of(nodes);
  for (Index node = 0; node < nodes; ++node) front_of[node] = next[levels - 1 - depth[node]]++;

  fronts.front.resize(nodes + 1);
  fronts.first_child.resize(nodes + 1);
  for (Index node = 0; node < nodes; ++node) {
    const Index parent = dissection.parent[node] < 0 ? -1 : front_of[dissection.parent[node]];
    fronts.front[front_of[node]].parent = parent;
    if (parent >= 0) ++fronts.first_child[parent + 1];
  }
  std::partial_sum(fronts.first_child.begin(), fronts.first_child.end(), fronts.first_child.begin());
  for (const Index node : dissection.node_of) ++fronts.front[front_of[node]].pivots;
  for (Index f = 0; f < nodes; ++f)
    fronts.front[f + 1].first_pivot = fronts.front[f].first_pivot + fronts.front[f].pivots;
  return front_of;
}

// A front updates the later positions that its pivots' rows or its children's updates have.
std::vector<std::vector<Index>> find_updates(const SymmetricPattern& pattern, const Fronts& fronts, HostTasks& tasks) {
  std::vector<std::vector<Index>> updates(fronts.front.size());
  std::vector<std::vector<bool>> seen_by(tasks.threads());
  const auto find = [&](Index f, std::vector<bool>& seen, std::vector<Index>& found) {
    const Index later = fronts.front[f + 1].first_pivot;
    const auto note = [&](Index position) {
      if (position < later || seen[position]) return;
      seen[position] = true;
      found.push_back(position);
    };
    found.clear();
    for (Index child = fronts.first_child[f]; child < fronts.first_child[f + 1]; ++child)
      std::for_each(updates[child].begin(), updates[child].end(), note);
    for (Index position = fronts.front[f].first_pivot; position < later; ++position) {
      const Index row = fronts.unknown_at[position];
      for (Index e = pattern.row_start[row]; e < pattern.row_start[row + 1]; ++e)
        note(fronts.position_of[pattern.column[e]]);
    }
    for (const Index position : found) seen[position] = false;
    std::sort(found.begin(), found.end());
    updates[f] = found;
  };
  for (const FrontRange level : fronts.levels) {
    const Index count = level.end - level.begin;
    tasks.for_ranges(count, ceil_div(count, 4 * tasks.threads()), [&](Index first, Index end) {
      std::vector<bool>& seen = seen_by[HostTasks::thread()];
      seen.resize(pattern.rows());
      std::vector<Index> found;
      for (Index f = level.begin + first; f < level.begin + end; ++f) find(f, seen, found);
    });
  }
  return updates;
}

}  // namespace

Fronts::Fronts(const SymmetricPattern& pattern, const Placement& placement, int threads)
    : unknown_at(pattern.rows()), position_of(pattern.rows()) {
  const auto& [dissection, precedence] = placement;
  std::vector<Index> next = number_fronts(dissection, *this);
  for (Index& entry : next) entry = front[entry].first_pivot;
  for (Index i = 0; i < pattern.rows(); ++i) {
    const Index unknown = precedence.empty() ? i : precedence[i];
    position_of[unknown] = next[dissection.node_of[unknown]]++;
    unknown_at[position_of[unknown]] = unknown;
  }
  HostTasks::run(threads, [&](HostTasks& tasks) {
    std::vector<std::vector<Index>> updates = find_updates(pattern, *this, tasks);
    const auto count = static_cast<Index>(next.size());
    for (Index f = 0; f < count; ++f) {
      front[f].size = front[f].pivots + static_cast<Index>(updates[f].size());
      if (front[f].first_slot > kMaxIndex / 2 - front[f].size)
        throw Error(Cause::too_large, "the fronts of the factorization have more than 2^30 rows in all");
      front[f + 1].first_slot = front[f].first_slot + front[f].size;
      front[f + 1].panel = front[f].panel + std::int64_t{front[f].size} * front[f].pivots;
    }
    position.resize(front.back().first_slot);
    tasks.for_ranges(count, kRowsOfTask / 8, [&](Index first, Index end) {
      for (Index f = first; f < end; ++f) {
        Index* own = position.data() + front[f].first_slot;
        std::iota(own, own + front[f].pivots, front[f].first_pivot);
        const std::vector<Index> its_updates = std::move(updates[f]);
        std::copy(its_updates.begin(), its_updates.end(), own + front[f].pivots);
      }
    });
  });
}

double Fronts::flops() const {
  const auto squares_up_to = [](double n) { return n * (n + 1) * (2 * n + 1) / 6; };
  double sum = 0;
  for (const Front& one : front) sum += squares_up_to(one.size) - squares_up_to(one.updates());
  return sum;
}

}  // namespace graft::direct
