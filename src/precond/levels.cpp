#include "precond/levels.hpp"

#include <future>
#include <numeric>

#include "device/mirror.hpp"

namespace graft {
namespace {

Range entries_of(const HostCsr& pattern, const std::vector<Index>& diagonal, Side side, Index row) {
  if (side == Side::lower) return {static_cast<Index>(pattern.row_start[row]), diagonal[row]};
  return {diagonal[row] + 1, static_cast<Index>(pattern.row_start[row + 1])};
}

// Enough lanes that each has one batch, up to a whole warp.
Index shift_for(Index entries) {
  Index shift = 0;
  while (kSweepBatch << shift < entries && 1 << shift < Bundle::kLanes) ++shift;
  return shift;
}

void bundle_level(Levels& levels, Index level) {
  const std::size_t before = levels.bundles.size();
  const Index end = levels.level_start[level + 1];
  for (Index slot = levels.level_start[level]; slot < end;) {
    Bundle bundle{slot, 0, 0, gate_of(levels.level_start, level, slot)};
    for (; slot < end; ++slot, ++bundle.rows) {
      const Index shift = greatest(bundle.shift, shift_for(levels.entry_start[slot + 1] - levels.entry_start[slot]));
      if ((bundle.rows + 1) << shift > Bundle::kLanes) break;
      bundle.shift = shift;
    }
    levels.bundles.push_back(bundle);
  }
  levels.widest = greatest(levels.widest, static_cast<Index>(levels.bundles.size() - before));
}

// This is most of a first solve's set-up, and the two are independent.
std::pair<Levels, Levels> both_sides(const HostCsr& pattern, const std::vector<Index>& diagonal) {
  constexpr Index kWorthAThread = 20000;
  const auto when = pattern.rows < kWorthAThread ? std::launch::deferred : std::launch::async | std::launch::deferred;
  std::future<Levels> upper = std::async(when, [&] { return Levels(pattern, diagonal, Side::upper); });
  Levels lower(pattern, diagonal, Side::lower);
  return {std::move(lower), upper.get()};
}

}  // namespace

// The slot a few levels back that stands as far into its level. Few warps are at work on narrow levels, and need none.
Index gate_of(const std::vector<Index>& start, Index level, Index slot) {
  constexpr Index kLevelsBack = 3;
  constexpr Index kWide = 256;
  const Index width = start[level + 1] - start[level];
  if (level < kLevelsBack || width < kWide) return -1;
  const Index* earlier = &start[level - kLevelsBack];
  return earlier[0] + static_cast<Index>(std::int64_t{slot - start[level]} * (earlier[1] - earlier[0]) / width);
}

Levels::Levels(const HostCsr& pattern, const std::vector<Index>& diagonal, Side side)
    : side(side), row(diagonal.size()), entry_start(diagonal.size() + 1), level_start(1) {
  std::vector<Index> level_of(diagonal.size());
  for (Index k = 0; k < pattern.rows; ++k) {
    const Index i = side == Side::lower ? k : pattern.rows - 1 - k;
    const Range entries = entries_of(pattern, diagonal, side, i);
    Index level = 0;
    for (Index e = entries.begin; e < entries.end; ++e) level = greatest(level, level_of[pattern.column[e]] + 1);
    level_of[i] = level;
    if (level == count()) level_start.push_back(0);
    ++level_start[level + 1];
  }
  std::partial_sum(level_start.begin(), level_start.end(), level_start.begin());

  std::vector<Index> next = level_start;
  for (Index i = 0; i < pattern.rows; ++i) {
    const Index slot = next[level_of[i]]++;
    row[slot] = i;
    entry_start[slot + 1] = entries_of(pattern, diagonal, side, i).size();
  }
  std::partial_sum(entry_start.begin(), entry_start.end(), entry_start.begin());
  for (Index level = 0; level < count(); ++level) bundle_level(*this, level);
}

std::optional<std::vector<Index>> find_diagonal(const HostCsr& pattern) {
  if (pattern.rows != pattern.columns) return std::nullopt;
  std::vector<Index> diagonal(static_cast<std::size_t>(pattern.rows));
  for (Index row = 0; row < pattern.rows; ++row) {
    HostIndex e = pattern.row_start[row];
    const HostIndex end = pattern.row_start[row + 1];
    while (e < end && pattern.column[e] < row) ++e;
    if (e == end || pattern.column[e] != row) return std::nullopt;
    diagonal[row] = static_cast<Index>(e);
  }
  return diagonal;
}

Analysis::Analysis(const HostCsr& pattern, std::vector<Index> diagonal)
    : Analysis(both_sides(pattern, diagonal), diagonal) {}

Analysis::Analysis(std::pair<Levels, Levels> both, std::vector<Index>& diagonal)
    : diagonal(std::move(diagonal)), lower(std::move(both.first)), upper(std::move(both.second)) {}

bool Analysis::is_chain() const {
  return forms_chain(
      std::int64_t{lower.count()} + upper.count(),
      std::int64_t{lower.entry_start.back()} + upper.entry_start.back() + static_cast<std::int64_t>(diagonal.size()));
}

bool forms_chain(std::int64_t levels, std::int64_t entries) {
  constexpr std::int64_t kManyLevels = 8192;
  constexpr std::int64_t kFewEntriesALevel = 128;
  return levels > kManyLevels && entries < kFewEntriesALevel * levels;
}

DeviceAnalysis upload(Device& device, const Analysis& analysis) {
  const auto side = [&](const Levels& levels) {
    DeviceLevels copy{levels.side, levels.level_start, levels.entry_start.back(), levels.widest};
    copy.row = Buffer<Index>(device, levels.row);
    copy.entry_start = Buffer<Index>(device, levels.entry_start);
    copy.bundles = Buffer<Bundle>(device, levels.bundles);
    return copy;
  };
  DeviceAnalysis copy;
  copy.diagonal = Buffer<Index>(device, analysis.diagonal);
  copy.lower = side(analysis.lower);
  copy.upper = side(analysis.upper);
  return copy;
}

// The chain from the last row by way of each one's nearest earlier neighbour. On a grid it is a longest one.
Index least_levels(const HostCsr& pattern) {
  Index levels = 0;
  for (Index row = pattern.rows - 1; row >= 0; ++levels) {
    const HostIndex* first = pattern.column + pattern.row_start[row];
    const HostIndex* diagonal = std::lower_bound(first, first + pattern.length(row), row);
    row = diagonal > first ? static_cast<Index>(diagonal[-1]) : -1;
  }
  return levels;
}

}  // namespace graft
