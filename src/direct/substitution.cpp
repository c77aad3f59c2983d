#include "direct/substitution.hpp"

#include "device/teams.hpp"

namespace graft::direct {
namespace {

int block_lanes_for(double items) {
  int lanes = kMostLanes;
  while (lanes < kMostBlockLanes && lanes < items) lanes *= 2;
  return lanes;
}

template <class T>
struct Substitution {
  template <bool Up>
  void solve_one(const SolveLevel& level) const {
    const FrontSums<T, Up> sums{factors, given.vectors, row_side};
    const FrontRange fronts = level.fronts;
    if (level.front_entries > 0) {
      constexpr double kEntriesOfLane = 16;
      return for_teams(device, fronts.end - fronts.begin, block_lanes_for(level.front_entries / kEntriesOfLane),
                       SolveFronts<T, Up>{sums, given, fronts.begin});
    }
    if (Up) for_slots(level, given);
    const Index first = structure.front[fronts.begin].first_pivot;
    for_teams(device, structure.front[fronts.end].first_pivot - first,
              lanes_for((Up ? level.mean_pivots : level.mean_updates) / 4), SumColumns<T, Up>{sums, first});
    const TileRange tiles = Up ? level.updates : level.pivots;
    const int lanes = block_lanes_for(level.mean_pivots);
    for_teams(device, tiles.count, lanes, SumRows<T, Up>{sums, structure.tiles(tiles)},
              SumRows<T, Up>::scratch_bytes(lanes));
  }

  template <bool Up>
  void solve_many(const SolveLevel& level) const {
    Up ? for_slots(level, given) : for_slots(level, SpreadSolution{factors.fronts, given.vectors, 0});
    for (const bool sums_columns : {true, false}) {
      const TileRange tiles = Up && !sums_columns ? level.updates : level.pivots;
      for_teams(device, tiles.count, kMostLanes,
                SolveTiles<T>{factors, given.vectors, row_side, structure.tiles(tiles), Up, sums_columns});
    }
  }

  template <class Body>
  void for_slots(const SolveLevel& level, Body body) const {
    body.first_slot = structure.front[level.fronts.begin].first_slot;
    for_items(device, (structure.front[level.fronts.end].first_slot - body.first_slot) * given.vectors.width, body);
  }

  Device& device;
  const Structure& structure;
  const FactorsView<T>& factors;
  int row_side;
  const GatherFronts& given;
};

}  // namespace

template <class T>
void substitute(Device& device, const Structure& structure, const FactorsView<T>& factors, int row_side,
                const GatherFronts& given) {
  const Substitution<T> steps{device, structure, factors, row_side, given};
  const bool is_one = given.vectors.width == 1;
  const std::vector<SolveLevel>& levels = structure.schedule.levels;
  for (const SolveLevel& level : levels)
    is_one ? steps.template solve_one<true>(level) : steps.template solve_many<true>(level);
  for (auto level = levels.rbegin(); level != levels.rend(); ++level)
    is_one ? steps.template solve_one<false>(*level) : steps.template solve_many<false>(*level);
}

template void substitute(Device&, const Structure&, const FactorsView<Scalar>&, int, const GatherFronts&);
#if !GRAFT_SINGLE
template void substitute(Device&, const Structure&, const FactorsView<Single>&, int, const GatherFronts&);
#endif

}  // namespace graft::direct
