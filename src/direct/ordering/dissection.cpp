#include "direct/ordering/dissection.hpp"

#include <array>

#include "direct/ordering/separator.hpp"

namespace graft::direct {
namespace {

// A connected part of the graph. It owns a range of the places in the final order, and ranges as long as its vertices
// and edges in two copies of the graph. It lies in one copy, and writes its own parts to the other.
struct Part {
  Index first, size, weight;
  int copy;
  Index parent;
};

// Until the end, a node is known by the place of its last vertex in the final order.
class Dissector {
 public:
  Dissector(Quotient& whole, Index leaf_size)
      : leaf_size_(leaf_size),
        weight_(whole.weight),
        vertex_{std::move(whole.vertex)},
        neighbour_{std::move(whole.neighbour)},
        node_of_(vertex_[0].size()),
        parent_(vertex_[0].size(), kNoNode) {
    vertex_[1].resize(vertex_[0].size());
    neighbour_[1].resize(neighbour_[0].size());
  }

  void start(HostTasks& tasks) {
    const Part whole{0, static_cast<Index>(vertex_[0].size()), weight_, 0, Dissection::kNoParent};
    if (whole.size > 0) go_on(split(whole, Sides(whole.size, 0), 0, {0, 0}, whole.parent), tasks);
  }

  Dissection result(const Uncleared<Index>& vertex_of) const {
    std::vector<Index> number(parent_.size());
    Dissection dissection;
    for (std::size_t place = 0; place < parent_.size(); ++place) {
      number[place] = static_cast<Index>(dissection.parent.size());
      if (parent_[place] != kNoNode) dissection.parent.push_back(parent_[place]);
    }
    for (Index& parent : dissection.parent) parent = parent == Dissection::kNoParent ? parent : number[parent];
    dissection.node_of.reserve(vertex_of.size());
    for (const Index v : vertex_of) dissection.node_of.push_back(number[node_of_[v]]);
    return dissection;
  }

 private:
  static constexpr Index kNoNode = -2;
  static constexpr Index kSmallestTask = 1000;

  // It is where one side of a part begins, in the part's ranges.
  struct Offset {
    Index vertex, edge;
  };

  Graph graph_of(const Part& part) const {
    return {part.size, part.weight, vertex_[part.copy].data() + part.first, neighbour_[part.copy].data()};
  }

  // Most of the arithmetic of a factorisation is in the few largest separators.
  Effort effort_for(const Part& part) const {
    if (part.size < 150 || part.weight < weight_ / 512) return Effort::low;
    return part.weight < weight_ / 12 ? Effort::medium : Effort::high;
  }

  void go_on(const std::vector<Part>& parts, HostTasks& tasks) {
    for (const Part& part : parts) {
      if (part.size >= kSmallestTask) tasks.start([this, part, &tasks] { dissect(part, tasks); });
    }
    for (const Part& part : parts) {
      if (part.size < kSmallestTask) dissect(part, tasks);
    }
  }

  void dissect(const Part& part, HostTasks& tasks) {
    const Graph graph = graph_of(part);
    const Index node = part.first + part.size - 1;
    parent_[node] = part.parent;
    const Sides side =
        part.weight <= leaf_size_ ? Sides(part.size, kInSeparator) : find_separator(graph, effort_for(part), tasks);
    const bool is_leaf = std::find(side.begin(), side.end(), kInSeparator) == side.end();
    std::array<Offset, 2> offset{};
    Index remaining = 0;
    for (Index v = 0; v < graph.size; ++v) {
      const Vertex& own = graph.vertex[v];
      if (side[v] == kInSeparator || is_leaf) {
        node_of_[own.name] = node;
        continue;
      }
      ++remaining;
      if (side[v] == 0) offset[1] = {offset[1].vertex + 1, offset[1].edge + own.end - own.begin};
    }
    if (remaining == 0) return;
    // The parts' own parts will overwrite this one, so both sides must have been read before those begin.
    std::array<std::vector<Part>, 2> parts;
    tasks.for_ranges(2, part.size < 20 * kSmallestTask ? 2 : 1, [&](Index first, Index end) {
      for (Index s = first; s < end; ++s) parts[s] = split(part, side, static_cast<Side>(s), offset[s], node);
    });
    parts[0].insert(parts[0].end(), parts[1].begin(), parts[1].end());
    go_on(parts[0], tasks);
  }

  // Finds the connected parts of one side, and numbers each breadth first. Small ones share a leaf.
  std::vector<Part> split(const Part& part, const Sides& side, Side wanted, Offset offset, Index node) {
    constexpr Index kUnseen = -1;
    constexpr Index kRemoved = -2;
    const Graph graph = graph_of(part);
    Vertex* vertex = vertex_[1 - part.copy].data() + part.first;
    Index* neighbour = neighbour_[1 - part.copy].data();
    Uncleared<Index> number(graph.size);  // within its new part
    std::transform(side.begin(), side.end(), number.begin(), [=](Side s) { return s == wanted ? kUnseen : kRemoved; });
    std::vector<Part> parts;
    Index edge = graph.vertex[0].begin + offset.edge;
    Index end = offset.vertex;
    for (Index root = graph.size - 1; root >= 0; --root) {
      if (number[root] != kUnseen) continue;
      const Index first = end;
      Index weight = 0;
      const auto reach = [&](Index v) {
        number[v] = end - first;
        vertex[end++] = graph.vertex[v];
      };
      reach(root);
      for (Index next = first; next < end; ++next) {
        constexpr Index kAhead = 6;
        if (next + kAhead < end) __builtin_prefetch(graph.neighbour + vertex[next + kAhead].begin);
        const Vertex old = vertex[next];
        const Index begin = edge;
        for (Index e = old.begin; e < old.end; ++e) {
          const Index u = graph.neighbour[e];
          if (number[u] == kUnseen) reach(u);
          if (number[u] != kRemoved) neighbour[edge++] = number[u];
        }
        vertex[next] = {begin, edge, old.weight, old.name};
        weight += old.weight;
      }
      if (!parts.empty() && parts.back().weight + weight <= leaf_size_) {
        parts.back().size += end - first;
        parts.back().weight += weight;
      } else {
        parts.push_back({part.first + first, end - first, weight, 1 - part.copy, node});
      }
    }
    return parts;
  }

  Index leaf_size_, weight_;
  std::array<Uncleared<Vertex>, 2> vertex_;
  std::array<Uncleared<Index>, 2> neighbour_;
  Uncleared<Index> node_of_;   // each vertex, by its name
  std::vector<Index> parent_;  // of the node at each place
};

}  // namespace

Dissection dissect(const SymmetricPattern& pattern, Index leaf_size, int threads) {
  Quotient merged;
  HostTasks::run(threads, [&](HostTasks& tasks) { merged = merge_twins(pattern, tasks); });
  Dissector dissector(merged, leaf_size);
  HostTasks::run(threads, [&](HostTasks& tasks) { dissector.start(tasks); });
  return dissector.result(merged.vertex_of);
}

}  // namespace graft::direct
