#include "precond/levels.hpp"

#include <future>
#include <numeric>

#include "device/mirror.hpp"

namespace graft {
namespace {

Range entries_of(const HostCsr& pattern, Index size, const std::vector<Index>& diagonal, Side side, Index node) {
  const HostIndex* start = pattern.row_start + std::int64_t{node} * size;
  if (side == Side::lower) return {static_cast<Index>(start[0]), diagonal[node]};
  return {diagonal[node] + size, static_cast<Index>(start[1])};
}

void bundle_level(Levels& levels, Index level) {
  const std::size_t before = levels.bundles.size();
  Index node = levels.level_start[level];
  Index slot = node * levels.size;
  for (const Index end = levels.level_start[level + 1] * levels.size; slot < end;) {
    Bundle bundle{slot, 0, 0, gate_of(levels.level_start, levels.size, level, slot)};
    for (; slot < end; ++slot, ++bundle.rows) {
      if (slot == (node + 1) * levels.size) ++node;
      const Index shift = greatest(bundle.shift, lane_shift(levels.entries(node)));
      if ((bundle.rows + 1) << shift > Bundle::kLanes) break;
      bundle.shift = shift;
    }
    levels.bundles.push_back(bundle);
  }
  levels.widest = greatest(levels.widest, static_cast<Index>(levels.bundles.size() - before));
}

// This is most of a first solve's set-up, and the two are independent.
std::pair<Levels, Levels> both_sides(const HostCsr& pattern, Index size, const std::vector<Index>& diagonal) {
  constexpr Index kWorthAThread = 20000;
  const auto when = pattern.rows < kWorthAThread ? std::launch::deferred : std::launch::async | std::launch::deferred;
  std::future<Levels> upper = std::async(when, [&] { return Levels(pattern, size, diagonal, Side::upper); });
  Levels lower(pattern, size, diagonal, Side::lower);
  return {std::move(lower), upper.get()};
}

}  // namespace

Index lane_shift(Index entries) {
  Index shift = 0;
  while (kSweepBatch << shift < entries && 1 << shift < Bundle::kLanes) ++shift;
  return shift;
}

// The slot a few levels back that stands as far into its level. Few warps are at work on narrow levels, and need none.
Index gate_of(const std::vector<Index>& start, Index size, Index level, Index slot) {
  constexpr Index kLevelsBack = 3;
  constexpr Index kWide = 256;
  const Index width = start[level + 1] - start[level];
  if (level < kLevelsBack || width * size < kWide) return -1;
  const Index* earlier = &start[level - kLevelsBack];
  const std::int64_t into = slot - start[level] * size;
  return earlier[0] * size + static_cast<Index>(into * (earlier[1] - earlier[0]) / width);
}

Levels::Levels(const HostCsr& pattern, Index size, const std::vector<Index>& diagonal, Side side)
    : side(side), size(size), node(diagonal.size()), block_start(diagonal.size() + 1), level_start(1) {
  const auto nodes = static_cast<Index>(diagonal.size());
  // Division is slow, and the nodes' first rows have room.
  std::vector<Index> level_of(static_cast<std::size_t>(pattern.rows));
  for (Index k = 0; k < nodes; ++k) {
    const Index i = side == Side::lower ? k : nodes - 1 - k;
    const Range entries = entries_of(pattern, size, diagonal, side, i);
    Index level = 0;
    for (Index e = entries.begin; e < entries.end; e += size) level = greatest(level, level_of[pattern.column[e]] + 1);
    level_of[std::int64_t{i} * size] = level;
    if (level == count()) level_start.push_back(0);
    ++level_start[level + 1];
  }
  std::partial_sum(level_start.begin(), level_start.end(), level_start.begin());

  std::vector<Index> next = level_start;
  for (Index i = 0; i < nodes; ++i) {
    const Index slot = next[level_of[i] = level_of[std::int64_t{i} * size]]++;
    node[slot] = i;
    const Index entries = entries_of(pattern, size, diagonal, side, i).size();
    block_start[slot + 1] = size == 1 ? entries : entries / size;
  }
  level_of.resize(diagonal.size());
  std::partial_sum(block_start.begin(), block_start.end(), block_start.begin());
  for (Index level = 0; level < count(); ++level) bundle_level(*this, level);
  strands = cut_strands(*this, level_of);
}

std::optional<std::vector<Index>> find_diagonal(const HostCsr& pattern, Index size) {
  if (pattern.rows != pattern.columns) return std::nullopt;
  std::vector<Index> diagonal(static_cast<std::size_t>(pattern.rows / size));
  for (Index row = 0, node = 0; row < pattern.rows; row += size, ++node) {
    HostIndex e = pattern.row_start[row];
    const HostIndex end = pattern.row_start[row + 1];
    while (e < end && pattern.column[e] < row) e += size;
    if (e == end || pattern.column[e] != row) return std::nullopt;
    diagonal[node] = static_cast<Index>(e);
  }
  return diagonal;
}

Analysis::Analysis(const HostCsr& pattern, Index size, std::vector<Index> diagonal)
    : Analysis(both_sides(pattern, size, diagonal), diagonal) {}

Analysis::Analysis(std::pair<Levels, Levels> both, std::vector<Index>& diagonal)
    : diagonal(std::move(diagonal)), lower(std::move(both.first)), upper(std::move(both.second)) {}

bool forms_chain(std::int64_t levels, std::int64_t blocks, Index size) {
  constexpr std::int64_t kManyLevels = 8192;
  constexpr std::int64_t kFewEntriesALevel = 128;
  return levels > kManyLevels && blocks * size * size < kFewEntriesALevel * levels;
}

DeviceAnalysis upload(Device& device, const Analysis& analysis) {
  const auto side = [&](const Levels& levels) {
    DeviceLevels copy{levels.side, levels.size, levels.level_start, levels.block_start.back(), levels.widest};
    copy.node = Buffer<Index>(device, levels.node);
    copy.block_start = Buffer<Index>(device, levels.block_start);
    copy.bundles = Buffer<Bundle>(device, levels.strands.empty() ? levels.bundles : levels.strands.bundles);
    std::vector<Index> strand_start = levels.strands.start;
    if (!strand_start.empty()) strand_start.push_back(static_cast<Index>(copy.bundles.size()));
    copy.strand_start = Buffer<Index>(device, strand_start);
    return copy;
  };
  DeviceAnalysis copy;
  copy.diagonal = Buffer<Index>(device, analysis.diagonal);
  copy.lower = side(analysis.lower);
  copy.upper = side(analysis.upper);
  return copy;
}

// The chain from the last node by way of each one's nearest earlier neighbour. On a grid it is a longest one.
Index least_levels(const HostCsr& pattern, Index size) {
  Index levels = 0;
  for (Index row = pattern.rows - 1; row >= 0; ++levels) {
    const HostIndex* first = pattern.column + pattern.row_start[row];
    const HostIndex* diagonal = std::lower_bound(first, first + pattern.length(row), row / size * size);
    row = diagonal > first ? static_cast<Index>(diagonal[-1]) : -1;
  }
  return levels;
}

}  // namespace graft
