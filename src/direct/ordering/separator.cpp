#include "direct/ordering/separator.hpp"

#include <array>
#include <optional>
#include <utility>

#include "direct/ordering/metis.hpp"

namespace graft::direct {
namespace {

using Weights = std::array<Index, 3>;  // of each side, and of the separator

// Improves a separator by Fiduccia and Mattheyses's method, in the form for vertices of Ashcraft and Liu, "A partition
// improvement algorithm for generalized nested dissection" (1994). A pass moves vertices of the separator to one side,
// which pulls their neighbours on the other side into it. It goes on through losses, and then returns to its best
// state.
class Refinement {
 public:
  // The weights of the sides are those of a coarser graph's, if that is given.
  Refinement(const Graph& graph, Sides& side, const Weights* known = nullptr)
      : graph_(graph), side_(side), gain_(graph.size), found_(graph.size + 1) {
    for (Index v = 0; v < graph.size && known == nullptr; ++v) weight_[side[v]] += graph.vertex[v].weight;
    if (known != nullptr) weight_ = *known;
    for (auto at = side.begin(); (at = std::find(at, side.end(), kInSeparator)) != side.end(); ++at)
      separator_.push_back(static_cast<Index>(at - side.begin()));
  }

  const Weights& weights() const { return weight_; }

  // A pass ends after `patience` moves in vain for each vertex of the separator. Returns the cost of the result.
  double run(int most_passes, double patience) {
    Side to = weight_[0] < weight_[1] ? 0 : 1;
    for (int pass = 0, in_vain = 0; pass < most_passes && in_vain < 2; ++pass, to = 1 - to) {
      const double before = cost();
      improve(to, 4 + static_cast<Index>(patience * static_cast<double>(separator_.size())));
      in_vain = cost() < kWorthwhile * before ? 0 : in_vain + 1;
    }
    return cost();
  }

 private:
  static constexpr double kWorthwhile = 0.998;
  static constexpr double kGreatestShare = 0.7;  // of one side

  struct Candidate {
    std::int64_t priority;
    Index vertex;

    bool operator<(const Candidate& other) const { return priority < other.priority; }
  };

  // A separator may leave unequal parts if it is the smaller for that.
  double cost() const {
    const double imbalance = static_cast<double>(weight_[0] - weight_[1]) / graph_.weight;
    return weight_[kInSeparator] * (1 + imbalance * imbalance);
  }

  void move(Index v, Side to) {
    weight_[side_[v]] -= graph_.vertex[v].weight;
    weight_[to] += graph_.vertex[v].weight;
    side_[v] = to;
  }

  // Of equal gains the latest comes first, so that moves stay together.
  void offer(Index v) {
    candidates_.push_back({std::int64_t{gain_[v]} * kMaxIndex + ++clock_, v});
    std::push_heap(candidates_.begin(), candidates_.end());
  }

  // Sets a vertex's gain, and lists its neighbours in the separator. A processor could not predict a branch here.
  Index survey(Index v, Side from) {
    const Side* side = side_.data();
    const Vertex* vertex = graph_.vertex;
    Index* found = found_.data();
    Index gain = vertex[v].weight;
    Index count = 0;
    graph_.for_neighbours(v, [&](Index u) {
      gain -= vertex[u].weight * static_cast<Index>(side[u] == from);
      found[count] = u;
      count += static_cast<Index>(side[u] == kInSeparator);
    });
    gain_[v] = gain;
    return count;
  }

  void pull(Index v, Side from) {
    move(v, kInSeparator);
    moved_.push_back(v);
    separator_.push_back(v);
    const Index count = survey(v, from);
    found_[count] = v;
    for (Index k = 0; k < count; ++k) gain_[found_[k]] += graph_.vertex[v].weight;
    changed_.insert(changed_.end(), found_.begin(), found_.begin() + count + 1);
  }

  // A move may change a gain many times. A mark in the side keeps it to one offer.
  void offer_changed() {
    constexpr Side kOffered = 3;
    Index count = 0;
    for (const Index v : changed_) {
      found_[count] = v;
      count += static_cast<Index>(std::exchange(side_[v], kOffered) != kOffered);
    }
    changed_.clear();
    for (Index k = 0; k < count; ++k) {
      side_[found_[k]] = kInSeparator;
      offer(found_[k]);
    }
  }

  void improve(Side to, Index patience) {
    const Side from = 1 - to;
    candidates_.clear();
    moved_.clear();
    clock_ = 0;
    for (const Index v : separator_) {
      survey(v, from);
      offer(v);
    }
    const auto heaviest_side = static_cast<Index>(kGreatestShare * graph_.weight);
    double best = cost();
    std::size_t kept = 0;
    // Gains only rise during a pass, so a vertex's latest offer comes before its earlier ones.
    for (Index in_vain = 0; !candidates_.empty() && in_vain < patience;) {
      std::pop_heap(candidates_.begin(), candidates_.end());
      const Index v = candidates_.back().vertex;
      candidates_.pop_back();
      if (side_[v] != kInSeparator) continue;
      if (weight_[to] + graph_.vertex[v].weight > heaviest_side) break;
      move(v, to);
      moved_.push_back(v);
      if (gain_[v] < graph_.vertex[v].weight) {
        graph_.for_neighbours(v, [&](Index u) {
          if (side_[u] == from) pull(u, from);
        });
        offer_changed();
      }
      ++in_vain;
      if (cost() < best) std::tie(best, kept, in_vain) = std::tuple(cost(), moved_.size(), 0);
    }
    for (; moved_.size() > kept; moved_.pop_back())
      move(moved_.back(), side_[moved_.back()] == to ? kInSeparator : from);
    const auto has_left = [&](Index v) { return side_[v] != kInSeparator; };
    separator_.erase(std::remove_if(separator_.begin(), separator_.end(), has_left), separator_.end());
  }

  Graph graph_;
  Sides& side_;
  Uncleared<Index> gain_;  // what the separator would lose in weight if this vertex of it were moved
  Weights weight_{};
  Uncleared<Index> found_;
  std::vector<Index> separator_, moved_, changed_;
  std::vector<Candidate> candidates_;
  Index clock_ = 0;
};

// Side 0 grows from a vertex, breadth first, until it is as heavy as side 1. The separator is its frontier.
Sides grow_from(const Graph& graph, Index root) {
  Sides side(graph.size, 1);
  Uncleared<Index> queue(graph.size);
  Index end = 0;
  Index lead = graph.weight;  // of side 1 over side 0
  const auto reach = [&](Index v) {
    if (side[v] != 1) return;
    side[v] = kInSeparator;
    lead -= graph.vertex[v].weight;
    queue[end++] = v;
  };
  reach(root);
  for (Index next = 0; next < end && lead > 0; ++next) {
    side[queue[next]] = 0;
    lead -= graph.vertex[queue[next]].weight;
    graph.for_neighbours(queue[next], reach);
  }
  return side;
}

// The first and the last vertex lie far apart, and the others are spread between them.
Sides best_grown(const Graph& graph, int tries) {
  Sides best;
  double least_cost = 0;
  for (int t = 0; t < tries; ++t) {
    Sides side = grow_from(graph, static_cast<Index>(std::int64_t{graph.size - 1} * (tries - t) / tries));
    const double cost = Refinement(graph, side).run(2, 0.25);
    if (t == 0 || cost < least_cost) std::tie(best, least_cost) = std::pair(std::move(side), cost);
  }
  return best;
}

}  // namespace

Sides find_separator(const Graph& graph, Effort effort, HostTasks& tasks) {
  if (effort == Effort::low) return best_grown(graph, 1);
  constexpr int kPasses = 10;
  const bool is_high = effort == Effort::high;
  const double patience = is_high ? 1 : 0.5;
  const Index coarsest = is_high ? std::clamp(graph.size / 32, 200, 6000) : 100;
  const Index heaviest = greatest(2, graph.weight / coarsest * 2);
  std::vector<Quotient> levels;
  Graph coarse = graph;
  for (bool shrinks = true; shrinks && coarse.size > coarsest;) {
    const Index before = coarse.size;
    coarse = levels.emplace_back(coarsen(coarse, heaviest, tasks)).view();
    shrinks = coarse.size < 0.9 * before;
  }
  Sides side;
  if constexpr (kHasMetis) {
    if (is_high) side = metis_separator(coarse);
  }
  if (side.empty()) side = best_grown(coarse, is_high ? 20 : 5);
  for (std::optional<Weights> weights;; levels.pop_back()) {
    Refinement refinement(levels.empty() ? graph : levels.back().view(), side, weights ? &*weights : nullptr);
    refinement.run(kPasses, patience);
    weights = refinement.weights();
    if (levels.empty()) break;
    const Uncleared<Index>& vertex_of = levels.back().vertex_of;
    Sides finer(vertex_of.size());
    tasks.for_ranges(static_cast<Index>(finer.size()), 32 * kRowsOfTask, [&](Index first, Index end) {
      std::transform(vertex_of.begin() + first, vertex_of.begin() + end, finer.begin() + first,
                     [&](Index v) { return side[v]; });
    });
    side = std::move(finer);
  }
  return side;
}

}  // namespace graft::direct
