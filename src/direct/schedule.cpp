#include "direct/schedule.hpp"

#include <array>

#include "backend/kernels/front_solves.hpp"

namespace graft::direct {
namespace {

// Chooses the batches. Whole levels need the fewest launches, but two levels' contributions can outweigh the factors.
// So subtrees go one after another until theirs fit.
//
// The contributions lie on two stacks that grow towards each other, one for each parity of the depth. A batch then
// finds its children on the top of one, and puts its own on the other.
class Batching {
 public:
  Batching(Fronts& fronts, std::int64_t free_entries) : fronts_(fronts), before_(fronts.front.size()) {
    for (std::size_t f = 1; f < before_.size(); ++f) {
      const std::int64_t updates = fronts.front[f - 1].updates();
      before_[f] = before_[f - 1] + updates * updates;
    }
    budget_ = std::max({free_entries, fronts.entries() / 3, least_room() / 10 * 11});
    if (!fronts.levels.empty()) add_subtrees(fronts.levels.back(), 0);
    for (Front& front : fronts.front) front.contribution += front.contribution < 0 ? peak : 0;
  }

  std::vector<FrontRange> batches;
  std::int64_t peak = 0;

 private:
  std::int64_t entries_of(FrontRange range) const { return before_[range.end] - before_[range.begin]; }

  // What all fronts need if they go one at a time.
  std::int64_t least_room() const {
    std::vector<std::int64_t> room(before_.size());
    for (Index f = 0; f + 1 < static_cast<Index>(room.size()); ++f) {
      const FrontRange children = fronts_.children_of({f, f + 1});
      room[f] = entries_of({f, f + 1}) + entries_of(children);
      for (Index c = children.begin; c < children.end; ++c)
        room[f] = greatest(room[f], entries_of({children.begin, c}) + room[c]);
    }
    return *std::max_element(room.begin(), room.end());
  }

  std::int64_t room_by_levels(FrontRange range) const {
    std::int64_t room = 0;
    for (; range.begin < range.end; range = fronts_.children_of(range))
      room = greatest(room, entries_of(range) + entries_of(fronts_.children_of(range)));
    return room;
  }

  void add_subtrees(FrontRange roots, int stack) {
    if (roots.begin == roots.end) return;
    const std::int64_t room = room_by_levels(roots);
    if (roots.end - roots.begin > 1 && height_[0] + height_[1] + room > budget_ && room > budget_ / 10) {
      const Index middle = roots.begin + (roots.end - roots.begin) / 2;
      add_subtrees({roots.begin, middle}, stack);
      return add_subtrees({middle, roots.end}, stack);
    }
    const FrontRange children = fronts_.children_of(roots);
    add_subtrees(children, 1 - stack);
    for (Index f = roots.begin; f < roots.end; ++f) {
      const std::int64_t below = height_[stack];
      height_[stack] += entries_of({f, f + 1});
      fronts_.front[f].contribution = stack == 0 ? below : -height_[stack];
    }
    peak = greatest(peak, height_[0] + height_[1]);
    height_[1 - stack] -= entries_of(children);
    batches.push_back(roots);
  }

  Fronts& fronts_;
  std::vector<std::int64_t> before_;  // the entries of the contributions before each front's
  std::int64_t budget_ = 0;
  std::array<std::int64_t, 2> height_{};
};

class Tiling {
 public:
  Tiling(const Fronts& fronts, double library_work, Schedule& schedule)
      : front_(fronts.front), library_work_(library_work), schedule_(schedule) {}

  Batch batch(FrontRange range) {
    Batch batch{range, {}, {}};
    std::vector<Index> all;
    for (Index f = range.begin; f < range.end; ++f) {
      if (front_[f].pivots > 0) all.push_back(f);
    }
    std::vector<Index> active = all;
    for (Index first = 0; !active.empty(); first += kTile) batch.steps.push_back(step(active, first));
    batch.contributed.tiles = list(all, [&](Index f, const Front& front) {
      add_update({f, 0, 0, front.pivots, front.updates(), 0, front.pivots}, batch.contributed);
    });
    return batch;
  }

  SolveLevel level(FrontRange range, double team_entries) {
    SolveLevel level{range, {}, {}, 0, 0, entries_for_team(range, team_entries)};
    std::vector<Index> all;
    const double pivots = greatest(1, front_[range.end].first_pivot - front_[range.begin].first_pivot);
    for (Index f = range.begin; f < range.end; ++f) {
      all.push_back(f);
      level.mean_pivots += front_[f].pivots / pivots * front_[f].pivots;
      level.mean_updates += front_[f].pivots / pivots * front_[f].updates();
    }
    level.updates = list(all, [&](Index f, const Front& front) {
      for (Index row = front.pivots; row < front.size; row += kRowsOfSum) schedule_.tiles.push_back({f, row, 0});
    });
    level.pivots = list(all, [&](Index f, const Front& front) {
      for (Index row = 0; row < front.pivots; row += kRowsOfSum) schedule_.tiles.push_back({f, row, 0});
    });
    return level;
  }

 private:
  // The largest front holds up a level of few. A level of many keeps the device busy with teams for the usual one.
  double entries_for_team(FrontRange range, double most) const {
    constexpr double kTeamsAtOnce = 128;
    double largest = 1;
    for (Index f = range.begin; f < range.end; ++f)
      largest = greatest(largest, 1.0 * front_[f].pivots * front_[f].size);
    const auto all = static_cast<double>(front_[range.end].panel - front_[range.begin].panel);
    if (most == 0 || largest > greatest(most, all / kTeamsAtOnce)) return 0;
    return range.end - range.begin < 8 * kTeamsAtOnce ? largest : greatest(1.0, all / (range.end - range.begin));
  }

  template <class Add>
  TileRange list(const std::vector<Index>& fronts, Add add) {
    const auto first = static_cast<Index>(schedule_.tiles.size());
    for (const Index f : fronts) add(f, front_[f]);
    return {first, static_cast<Index>(schedule_.tiles.size()) - first};
  }

  void add_tiles(Index f, Index row, Index end, Index column) {
    for (; row < end; row += kTile) schedule_.tiles.push_back({f, row, column});
  }

  // Drops the fronts that have no further step.
  Step step(std::vector<Index>& active, Index first) {
    Step step;
    step.diagonal = list(active, [&](Index f, const Front& front) {
      schedule_.tiles.push_back({f, first, first});
      step.largest_tile = greatest(step.largest_tile, front.end_of_tile(first) - first);
    });
    step.transformed = list(active, [&](Index f, const Front& front) {
      add_tiles(f, 0, first, first);
      add_tiles(f, front.end_of_tile(first), front.size, first);
    });
    const Sources sources(first);
    const auto is_done = [&](Index f) { return front_[f].pivots <= sources.end; };
    active.erase(std::remove_if(active.begin(), active.end(), is_done), active.end());
    step.updated.tiles = list(active, [&](Index f, const Front& front) {
      const Index columns = least(sources.width, front.pivots - sources.end);
      for (Index j = 0; j < columns; j += kTile) add_tiles(f, sources.begin, sources.end, sources.end + j);
      add_update({f, 0, sources.begin, sources.end, columns, sources.begin, sources.width}, step.updated);
    });
    return step;
  }

  // Adds the rows that it is given, which are X's, and the rows from the diagonal down.
  void add_update(const LargeProduct& above, Products& products) {
    const Index size = front_[above.front].size;
    const Index end = above.column + above.columns;
    const double work = (above.rows + size - (above.column + end) / 2.0) * above.columns * above.sources;
    if (work < library_work_ || above.sources == 0) {
      for (Index j = above.column; j < end; j += kTile) {
        add_tiles(above.front, 0, above.rows, j);
        add_tiles(above.front, j, size, j);
      }
      return;
    }
    // The library works on rectangles, whose corners above the diagonal are wasted. Nothing is kept there yet.
    const Index width = 2 * kTile * std::clamp((size - above.column) / (12 * kTile), 1, 8);
    for (Index j = above.column; j < end; j += width) {
      const Index columns = least(width, end - j);
      products.large.push_back({above.front, j, size - j, j, columns, above.first_source, above.sources});
      if (above.rows > 0)
        products.large.push_back({above.front, 0, above.rows, j, columns, above.first_source, above.sources});
      schedule_.weighted_entries = greatest(schedule_.weighted_entries, std::int64_t{columns} * above.sources);
    }
  }

  const std::vector<Front>& front_;
  double library_work_;
  Schedule& schedule_;
};

}  // namespace

Schedule::Schedule(Fronts& fronts, const ScheduleRules& rules) {
  const Batching batching(fronts, rules.free_entries);
  contribution_entries = batching.peak;
  Tiling tiling(fronts, rules.library_work.value_or(HUGE_VAL), *this);
  for (const FrontRange range : batching.batches) batches.push_back(tiling.batch(range));
  for (const FrontRange range : fronts.levels) levels.push_back(tiling.level(range, rules.team_entries));
}

}  // namespace graft::direct
