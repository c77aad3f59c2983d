#include "direct/ordering/graph.hpp"

#include <array>
#include <numeric>
#include <utility>

namespace graft::direct {
namespace {

// A cluster is a chain of vertices from its head, which has chosen the others.
struct Link {
  Index head, next;
};
constexpr Index kNone = -1;
// Pairs would take twice as many levels. Larger clusters lose the thin separators between elements of a high order.
constexpr int kMembers = 4;

// Forms clusters within the range.
void cluster(const Graph& graph, Index first, Index end, Index heaviest, Link* link) {
  std::fill(link + first, link + end, Link{kNone, kNone});
  std::vector<std::pair<float, Index>> free;
  // The vertices choose in a scattered order, which avoids regular shapes on a grid. It stays in a window for the
  // cache.
  constexpr Index kWindow = 256;
  for (Index window = first; window < end; window += kWindow) {
    const std::uint64_t seed = scrambled(static_cast<std::uint64_t>(window) + graph.size);
    const auto stride = static_cast<Index>(seed % 64 * 2 + 65);
    for (Index step = 0; step < kWindow; ++step) {
      const Index v = window + step * stride % kWindow;
      if (v >= end || link[v].head != kNone) continue;
      const Vertex own = graph.vertex[v];
      free.resize(greatest<std::size_t>(free.size(), own.end - own.begin));
      auto last = free.begin();
      for (Index e = own.begin; e < own.end; ++e) {
        const Index u = graph.neighbour[e];
        const Index inside = u >= first && u < end ? u : v;
        const auto strength = static_cast<float>(graph.weight_of_edge(e));
        *last = {strength * strength / static_cast<float>(graph.vertex[inside].weight), u};
        last += static_cast<int>(inside != v) & static_cast<int>(link[inside].head == kNone);
      }
      link[v].head = v;
      Index weight = own.weight;
      for (int member = 1; member < kMembers && last != free.begin(); ++member) {
        const auto best = std::max_element(free.begin(), last, [](auto& a, auto& b) { return a.first < b.first; });
        const Index u = best->second;
        weight += graph.vertex[u].weight;
        if (weight > heaviest) break;
        link[u] = {v, std::exchange(link[v].next, u)};
        *best = *--last;
      }
    }
  }
}

// Writes the coarse vertices of the clusters in a range, with their edges from `edge` on.
void contract(const Graph& fine, const Link* link, Index first, Index end, Index edge, Quotient& coarse) {
  // The weight of the present vertex's edge to each other one. This loop too is written without branches.
  std::vector<Index> strength(coarse.vertex.size());
  Index* neighbour = coarse.neighbour.data();
  const Index* vertex_of = coarse.vertex_of.data();
  for (Index head = first; head < end; ++head) {
    if (link[head].head != head) continue;
    const Index joined = vertex_of[head];
    const Index begin = edge;
    Index weight = 0;
    strength[joined] = 1;
    for (Index v = head; v != kNone; v = link[v].next) {
      const Vertex member = fine.vertex[v];
      weight += member.weight;
      for (Index e = member.begin; e < member.end; ++e) {
        const Index other = vertex_of[fine.neighbour[e]];
        neighbour[edge] = other;
        edge += static_cast<Index>(strength[other] == 0);
        strength[other] += fine.weight_of_edge(e);
      }
    }
    strength[joined] = 0;
    for (Index e = begin; e < edge; ++e) coarse.edge_weight[e] = std::exchange(strength[neighbour[e]], 0);
    coarse.vertex[joined] = {begin, edge, weight, joined};
  }
}

}  // namespace

Quotient merge_twins(const SymmetricPattern& pattern, HostTasks& tasks) {
  const Index rows = pattern.rows();
  const Index* start = pattern.row_start.data();
  const Index* column = pattern.column.data();
  Uncleared<std::uint64_t> hash(rows);
  for_rows(tasks, rows, [&](Index row) {
    std::uint64_t sum = scrambled(row);
    for (Index e = start[row]; e < start[row + 1]; ++e) sum += column[e] == row ? 0 : scrambled(column[e]);
    hash[row] = sum;
  });
  // Twins are neighbours of each other. The first of them speaks for all.
  Uncleared<Index> first_twin(rows);
  for_rows(tasks, rows, [&](Index row) {
    Index e = start[row];
    while (e < start[row + 1] && column[e] < row && hash[column[e]] != hash[row]) ++e;
    first_twin[row] = e < start[row + 1] ? least(column[e], row) : row;
  });

  Quotient merged;
  merged.weight = rows;
  merged.vertex_of.resize(rows);
  merged.vertex.reserve(rows);
  Index edges = 0;
  for (Index row = 0; row < rows; ++row) {
    if (first_twin[row] == row) {
      merged.vertex_of[row] = static_cast<Index>(merged.vertex.size());
      merged.vertex.push_back({edges, edges, 0, merged.vertex_of[row]});
      edges += start[row + 1] - start[row];
    }
    merged.vertex_of[row] = merged.vertex_of[first_twin[row]];
    ++merged.vertex[merged.vertex_of[row]].weight;
  }
  merged.neighbour.resize(edges);
  for_rows(tasks, rows, [&](Index row) {
    if (first_twin[row] != row) return;
    Index& end = merged.vertex[merged.vertex_of[row]].end;
    for (Index e = start[row]; e < start[row + 1]; ++e) {
      if (column[e] != row && first_twin[column[e]] == column[e]) merged.neighbour[end++] = merged.vertex_of[column[e]];
    }
  });
  return merged;
}

// Threads match and contract parts of the graph. The parts depend on its size alone.
Quotient coarsen(const Graph& fine, Index heaviest, HostTasks& tasks) {
  constexpr Index kMostParts = 16;
  constexpr Index kSmallestPart = 16384;
  const Index length = greatest(kSmallestPart, ceil_div(fine.size, kMostParts));
  std::array<Index, kMostParts + 1> first_vertex{};
  std::array<Index, kMostParts + 1> first_edge{};
  Uncleared<Link> link(fine.size);
  tasks.for_ranges(fine.size, length, [&](Index first, Index end) {
    cluster(fine, first, end, heaviest, link.data());
    Index clusters = 0;
    Index edges = 0;
    for (Index v = first; v < end; ++v) {
      clusters += link[v].head == v ? 1 : 0;
      edges += fine.vertex[v].end - fine.vertex[v].begin;
    }
    first_vertex[first / length + 1] = clusters;
    first_edge[first / length + 1] = edges;
  });
  for (auto* counts : {&first_vertex, &first_edge}) std::partial_sum(counts->begin(), counts->end(), counts->begin());

  Quotient coarse;
  coarse.weight = fine.weight;
  coarse.vertex.resize(first_vertex.back());
  coarse.neighbour.resize(first_edge.back());
  coarse.edge_weight.resize(first_edge.back());
  coarse.vertex_of.resize(fine.size);
  tasks.for_ranges(fine.size, length, [&](Index first, Index end) {
    Index next = first_vertex[first / length];
    for (Index v = first; v < end; ++v) {
      coarse.vertex_of[v] = next;
      next += link[v].head == v ? 1 : 0;
    }
    for (Index v = first; v < end; ++v) coarse.vertex_of[v] = coarse.vertex_of[link[v].head];
  });
  tasks.for_ranges(fine.size, length, [&](Index first, Index end) {
    contract(fine, link.data(), first, end, first_edge[first / length], coarse);
  });
  return coarse;
}

}  // namespace graft::direct
