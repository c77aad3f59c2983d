#include "plan/placement.hpp"

#include <algorithm>
#include <set>

#include "backend/backend.hpp"

namespace graft {
namespace {

// Those that see the same GPUs divide them in runs, since neighbouring ranks mostly have neighbouring rows. A launcher
// that has put another GPU first for each has made the choice.
int choose_gpu(const std::vector<GpuView>& ranks, int own, int ranks_on_node, int step) {
  const std::vector<int>& gpus = ranks[own].gpus;
  if (gpus.empty()) return -1;
  const auto count = static_cast<int>(ranks.size());
  Turn turn{0, 0};
  for (int other = 0; other < count; other += step) {
    const std::vector<int>& its = ranks[other].gpus;
    if (!std::is_permutation(gpus.begin(), gpus.end(), its.begin(), its.end())) continue;
    if (its[0] != gpus[0]) return gpus[0];
    turn.place += other < own ? 1 : 0;
    ++turn.places;
  }
  // The other parts of a split world cannot be asked, and are taken to see what this one does.
  if (ranks_on_node > count && turn.places == ceil_div(count, step))
    turn = {ranks[own].place / step, ceil_div(ranks_on_node, step)};
  return gpus[turn.among(static_cast<int>(gpus.size()))];
}

void list_choices(const std::vector<int>& gpus, const std::set<int>& taken, Seat& seat) {
  const auto count = static_cast<int>(gpus.size());
  const auto own = static_cast<int>(std::find(gpus.begin(), gpus.end(), seat.gpu) - gpus.begin());
  for (int k = 0; k < count; ++k) {
    const int index = (own + k) % count;
    (index == own || taken.count(gpus[index]) == 0 ? seat.own_choices : seat.last_choices).push_back(index);
  }
}

}  // namespace

std::vector<Seat> place_ranks(const std::vector<GpuView>& ranks, int ranks_on_node, int ranks_a_group) {
  const int step = greatest(1, ranks_a_group);
  std::vector<Seat> seats(ranks.size());
  std::set<int> taken;
  for (int r = 0; r < static_cast<int>(ranks.size()); ++r) {
    Seat& seat = seats[r];
    seat.gpu = r % step == 0 ? choose_gpu(ranks, r, ranks_on_node, step) : seats[r - 1].gpu;
    // A leader can serve a rank that does not see its GPU.
    if (seat.gpu < 0 && r > 0 && ranks_a_group == 0) seat.gpu = seats[r - 1].gpu;
    seat.is_first_on_gpu = seat.gpu >= 0 && taken.insert(seat.gpu).second;
    const auto has_same = [&](const Seat& other) { return other.gpu == seat.gpu; };
    seat.leader = ranks_a_group > 0 || seat.gpu < 0
                      ? r / step * step
                      : static_cast<int>(std::find_if(seats.begin(), seats.end(), has_same) - seats.begin());
  }
  for (std::size_t r = 0; r < ranks.size(); ++r) list_choices(ranks[r].gpus, taken, seats[r]);
  return seats;
}

std::vector<int> regroup(const std::vector<int>& started, bool merge) {
  std::vector<int> leader(started.size());
  for (int g = 0; g < static_cast<int>(started.size()); ++g) {
    const auto first = static_cast<int>(std::find(started.begin(), started.end(), started[g]) - started.begin());
    leader[g] = started[g] >= 0 ? (merge ? first : g) : g > 0 && started[leader[g - 1]] >= 0 ? leader[g - 1] : g;
  }
  return leader;
}

}  // namespace graft
