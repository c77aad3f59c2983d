#include "backend/checked/checked_sweep.hpp"

#include <algorithm>
#include <vector>

#include "backend/kernels/list.hpp"

namespace graft {
namespace {

bool bundles_tile_levels(const Schedule& schedule, const std::vector<Index>& level_start) {
  Index slot = 0;
  auto level = level_start.begin();
  for (Index b = 0; b < schedule.bundles; ++b) {
    const Bundle& bundle = schedule.bundle[b];
    if (bundle.first != slot || slot >= schedule.rows) return false;
    if (slot == level[1]) ++level;
    slot += bundle.rows;
    const bool fits = bundle.rows > 0 && bundle.rows << bundle.shift <= Bundle::kLanes;
    if (!fits || slot > level[1] || bundle.gate >= level[0]) return false;
  }
  return slot == schedule.rows;
}

template <class Body>
void run_levels(const Body& body, const Schedule& schedule, const std::vector<Index>& level_start) {
  const Scalar absent = static_cast<Real>(NAN);
  const bool sound = bundles_tile_levels(schedule, level_start);
  std::fill_n(schedule.result, schedule.rows, absent);
  std::vector<Scalar> fresh(static_cast<std::size_t>(schedule.rows), absent);
  Alone team{schedule.result, fresh.data()};
  for (Index level = 0; level < schedule.levels; ++level) {
    const Index first = level_start[level];
    const Index end = level_start[level + 1];
    for (Index slot = end - 1; slot >= first; --slot) body(slot, team);
    if (sound) std::copy(fresh.begin() + first, fresh.begin() + end, schedule.result + first);
  }
}

}  // namespace

std::function<void()> checked_sweep(const Sweep& sweep) {
  const Schedule schedule = sweep.schedule;
  const std::vector<Index> level_start(schedule.level_start, schedule.level_start + schedule.levels + 1);
  std::function<void()> work;
  Sweeps::dispatch(sweep.kind, sweep.level, [&](const auto& level) {
    work = [=, body = level.body] { run_levels(body, schedule, level_start); };
  });
  return work;
}

}  // namespace graft
