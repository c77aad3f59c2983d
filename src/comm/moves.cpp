#include "comm/moves.hpp"

#include <algorithm>
#include <numeric>

#include "petsc/runtime.hpp"

namespace graft {
namespace {

Index count_distinct(Range range, std::initializer_list<const std::vector<Index>*> lists) {
  std::vector<bool> seen(static_cast<std::size_t>(range.size()));
  Index distinct = 0;
  for (const std::vector<Index>* list : lists) {
    for (const Index place : *list) {
      distinct += seen[place - range.begin] ? 0 : 1;
      seen[place - range.begin] = true;
    }
  }
  return distinct;
}

void combine(Memory memory, Index count, const MoveEntries& body) {
  if (memory == Memory::device) return device().for_each(count, body);
  for (Index i = 0; i < count; ++i) body(i);
}

// Room for some entries, for the length of a call.
class Scratch {
 public:
  Scratch(Memory memory, Index size)
      : host_(memory == Memory::host ? size : 0),
        device_(device(), memory == Memory::device ? size : 0, Reuse::likely) {}

  Scalar* data() { return host_.empty() ? device_.data() : host_.data(); }

 private:
  std::vector<Scalar> host_;
  Buffer<Scalar> device_;
};

}  // namespace

Reach reach_of(std::initializer_list<const std::vector<Index>*> lists) {
  Range range{kMaxIndex, 0};
  for (const std::vector<Index>* list : lists) {
    for (const Index place : *list) range = {least(range.begin, place), greatest(range.end, place + 1)};
  }
  if (range.size() <= 0) return {};
  return {range, count_distinct(range, lists) == range.size()};
}

PlaceList::PlaceList(std::vector<Index> places) : size_(static_cast<Index>(places.size())) {
  const Index step = size_ > 1 ? places[1] - places[0] : 1;
  if (std::adjacent_find(places.begin(), places.end(), [&](Index a, Index b) { return b - a != step; }) !=
      places.end()) {
    list_ = std::move(places);
  } else if (size_ > 0) {
    spacing_ = {places[0], step};
  }
}

Places PlaceList::in(Memory memory) {
  if (list_.empty()) return spacing_;
  if (memory == Memory::host || device().info().shares_host_memory) return Places::listed(list_.data());
  if (on_device_.size() == 0) on_device_ = Buffer<Index>(device(), list_);
  return Places::listed(on_device_.data());
}

Moves::Moves(std::vector<Index> sources, std::vector<Index> targets)
    : reads_(reach_of({&sources})), writes_(reach_of({&targets})) {
  const auto count = static_cast<Index>(targets.size());
  if (count_distinct(writes_.range, {&targets}) < count) {
    std::vector<Index> order(targets.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return targets[a] < targets[b]; });
    std::vector<Index> distinct;
    std::vector<Index> start;
    for (Index k = 0; k < count; ++k) {
      if (distinct.empty() || distinct.back() != targets[order[k]]) {
        distinct.push_back(targets[order[k]]);
        start.push_back(k);
      }
      order[k] = sources[order[k]];
    }
    start.push_back(count);
    sources = std::move(order);
    targets = std::move(distinct);
    group_start_ = PlaceList(std::move(start));
  }
  sources_ = PlaceList(std::move(sources));
  targets_ = PlaceList(std::move(targets));
}

void Moves::run(Source from, Target to, Combine how) {
  // A ghost update within one local vector would otherwise copy the whole interior onto itself, twice.
  Moves& moves = from.data == to.data && how == Combine::insert && size() > 0 ? changes_in_place() : *this;
  if (moves.size() == 0) return;
  const Range read = moves.reads_.range;
  const Range written = moves.writes_.range;
  const bool overlap =
      Region(from.data + read.begin, read.bytes()).overlaps({to.data + written.begin, written.bytes()});
  if (overlap || from.memory != to.memory) return moves.run_through_buffer(from, to, how);
  moves.run_apart(to.memory, from.data, to.data, how);
}

void Moves::run_apart(Memory memory, const Scalar* from, Scalar* to, Combine how) {
  if (memory == Memory::device && how == Combine::insert && !repeats_targets() && sources_.consecutive() &&
      targets_.consecutive()) {
    return device().copy(to + writes_.range.begin, from + reads_.range.begin, reads_.range.bytes(),
                         Direction::within_device);
  }
  spread(from, sources_.in(memory), {to, memory}, how);
}

void Moves::run_through_buffer(Source from, Target to, Combine how) {
  const bool crosses = from.memory != to.memory;
  const bool gathers = !crosses || !sources_.consecutive();
  Scratch gathered(from.memory, gathers ? size() : 0);
  if (gathers) combine(from.memory, size(), {from.data, sources_.in(from.memory), gathered.data(), {}});
  if (!crosses) return spread(gathered.data(), {}, to, how);

  const bool spreads = how != Combine::insert || repeats_targets() || !targets_.consecutive();
  Scratch crossed(to.memory, spreads ? size() : 0);
  const Scalar* departure = gathers ? gathered.data() : from.data + reads_.range.begin;
  Scalar* arrival = spreads ? crossed.data() : to.data + writes_.range.begin;
  if (to.memory == Memory::device) {
    device().upload(arrival, departure, Range{0, size()}.bytes());
  } else {
    device().download(arrival, departure, Range{0, size()}.bytes());
  }
  if (spreads) spread(arrival, {}, to, how);
}

void Moves::spread(const Scalar* from, Places sources, Target to, Combine how) {
  combine(to.memory, targets_.size(),
          {from, sources, to.data, targets_.in(to.memory), how, group_start_.in(to.memory)});
}

Moves& Moves::changes_in_place() {
  if (changes_in_place_) return *changes_in_place_;
  std::vector<Index> sources;
  std::vector<Index> targets;
  const Places from = sources_.in(Memory::host);
  const Places to = targets_.in(Memory::host);
  const Places start = group_start_.in(Memory::host);
  for (Index group = 0; group < targets_.size(); ++group) {
    const Index last = from[start[group + 1] - 1];
    if (last == to[group]) continue;
    sources.push_back(last);
    targets.push_back(to[group]);
  }
  changes_in_place_ = std::make_unique<Moves>(std::move(sources), std::move(targets));
  return *changes_in_place_;
}

}  // namespace graft
