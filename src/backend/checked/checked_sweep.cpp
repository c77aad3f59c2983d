#include "backend/checked/checked_sweep.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "backend/kernels/list.hpp"

namespace graft {
namespace {

const Scalar kAbsent = static_cast<Real>(NAN);

bool fits_a_warp(const Bundle& bundle) { return bundle.rows > 0 && bundle.rows << bundle.shift <= Bundle::kLanes; }

bool bundles_tile_levels(const Schedule& schedule, const std::vector<Index>& level_start) {
  Index slot = 0;
  auto level = level_start.begin();
  for (Index b = 0; b < schedule.bundles; ++b) {
    const Bundle& bundle = schedule.bundle[b];
    if (bundle.first != slot || slot >= schedule.rows) return false;
    if (slot == level[1]) ++level;
    slot += bundle.rows;
    if (!fits_a_warp(bundle) || slot > level[1] || bundle.gate >= level[0]) return false;
  }
  return slot == schedule.rows;
}

template <class Body>
void run_levels(const Body& body, const Schedule& schedule, const std::vector<Index>& level_start) {
  const bool sound = bundles_tile_levels(schedule, level_start);
  std::vector<Scalar> fresh(static_cast<std::size_t>(schedule.rows), kAbsent);
  Alone team{schedule.result, fresh.data()};
  for (Index level = 0; level < schedule.levels; ++level) {
    const Index first = level_start[level];
    const Index end = level_start[level + 1];
    for (Index slot = end - 1; slot >= first; --slot) body(slot, team);
    if (sound) std::copy(fresh.begin() + first, fresh.begin() + end, schedule.result + first);
  }
}

// One lane that does the work of all of a row's, and so may wait once for each.
struct InStrand : Alone {
  const Scalar* ring;
  Index waits_left;

  template <int N>
  void await(const Index (&slot)[N], Scalar (&value)[N]) {
    Alone::await(slot, value);
    for (int k = 0; k < N; ++k) {
      if (slot[k] < -1) value[k] = ring[StrandRing::name(slot[k])];
    }
    if (--waits_left < 0) value[0] = kAbsent;
  }
};

template <class Body>
void run_strands(const Body& body, const Schedule& schedule) {
  std::vector<Scalar> fresh(static_cast<std::size_t>(schedule.rows), kAbsent);
  for (Index strand = 0; strand < schedule.strands; ++strand) {
    std::array<Scalar, StrandRing::kCells> ring{};
    ring.fill(kAbsent);
    const Index first = schedule.strand_start[strand];
    for (Index b = first; b < schedule.strand_start[strand + 1] && fits_a_warp(schedule.bundle[b]); ++b) {
      const Bundle& bundle = schedule.bundle[b];
      for (Index row = 0; row < bundle.rows; ++row) {
        InStrand team{{schedule.result, fresh.data()}, ring.data(), 1 << bundle.shift};
        body(bundle.first + row, team);
      }
      std::copy_n(fresh.begin() + bundle.first, bundle.rows, schedule.result + bundle.first);
      std::copy_n(fresh.begin() + bundle.first, bundle.rows, ring.begin() + StrandRing::cell(b - first, 0));
    }
  }
}

}  // namespace

std::function<void()> checked_sweep(const Sweep& sweep) {
  const Schedule schedule = sweep.schedule;
  const std::vector<Index> level_start(schedule.level_start, schedule.level_start + schedule.levels + 1);
  std::function<void()> work;
  Sweeps::dispatch(sweep.kind, sweep.level, [&](const auto& level) {
    work = [=, body = level.body] {
      std::fill_n(schedule.result, schedule.rows, kAbsent);
      schedule.strands > 0 ? run_strands(body, schedule) : run_levels(body, schedule, level_start);
    };
  });
  return work;
}

}  // namespace graft
