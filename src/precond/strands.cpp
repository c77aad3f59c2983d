#include "precond/strands.hpp"

#include <queue>

#include "precond/levels.hpp"

namespace graft {

namespace {

constexpr std::size_t kResident = 256;  // about as many as a large GPU runs at once
constexpr Index kStartUp = 8;           // of one, in levels

}  // namespace

// On the whole a level takes less than half as long in strands. But a strand must wait for a free block, and so hold up
// all later ones.
bool strands_pay(const std::vector<Range>& spans) {
  constexpr Index kFewestMeanLevels = 16;
  std::priority_queue<std::int64_t, std::vector<std::int64_t>, std::greater<>> ends;
  std::int64_t delay = 0;
  std::int64_t levels = 0;
  std::int64_t total = 0;
  for (const Range& span : spans) {
    if (ends.size() == kResident) {
      delay = greatest(delay, ends.top() + kStartUp - span.begin);
      ends.pop();
    }
    ends.push(span.end + delay);
    levels = greatest<std::int64_t>(levels, span.end);
    total += span.size();
  }
  return !spans.empty() && total >= kFewestMeanLevels * static_cast<std::int64_t>(spans.size()) && delay <= levels;
}

Strands cut_strands(const Levels& levels, const std::vector<Index>& level_of_node) {
  const std::size_t most_strands = 2 * kResident + levels.count();
  const auto nodes = static_cast<Index>(level_of_node.size());
  Index longest = 0;
  for (Index slot = 0; slot < nodes; ++slot) longest = greatest(longest, levels.entries(slot));
  const Index shift = lane_shift(longest);
  const Index capacity = (Bundle::kLanes >> shift) / levels.size * levels.size;
  const std::int64_t most_rows = std::int64_t{capacity} * levels.count() * static_cast<std::int64_t>(most_strands);
  if (longest > kSweepBatch << shift || most_rows <= std::int64_t{nodes} * levels.size) return {};

  // Each strand takes nodes in the sweep's order until one of its bundles is full.
  const bool ascends = levels.side == Side::lower;
  std::vector<Index> next_slot(levels.level_start.begin() + (ascends ? 0 : 1), levels.level_start.end());
  std::vector<Index> bundle_in(next_slot.size(), -1);
  Strands strands{{}, {0}, {{kMaxIndex, 0}}};
  std::vector<Bundle>& bundles = strands.bundles;
  const auto end_strand = [&] {
    std::sort(bundles.begin() + strands.start.back(), bundles.end(),
              [](auto& a, auto& b) { return a.first < b.first; });
  };
  for (Index k = 0; k < nodes; ++k) {
    const Index level = level_of_node[ascends ? k : nodes - 1 - k];
    const Index slot = (ascends ? next_slot[level]++ : --next_slot[level]) * levels.size;
    if (bundle_in[level] >= strands.start.back() && bundles[bundle_in[level]].rows == capacity) {
      if (strands.start.size() == most_strands) return {};
      end_strand();
      strands.start.push_back(static_cast<Index>(bundles.size()));
      strands.levels.push_back({kMaxIndex, 0});
    }
    if (bundle_in[level] < strands.start.back()) {
      bundle_in[level] = static_cast<Index>(bundles.size());
      bundles.push_back({slot, 0, shift, -1});
      Range& span = strands.levels.back();
      span = {least(span.begin, level), greatest(span.end, level + 1)};
    }
    Bundle& bundle = bundles[bundle_in[level]];
    bundle.first = least(bundle.first, slot);
    bundle.rows += levels.size;
  }
  end_strand();
  return strands_pay(strands.levels) ? std::move(strands) : Strands();
}

}  // namespace graft
