#include "comm/route.hpp"

#include <petsc/private/sfimpl.h>

#include <numeric>

namespace graft {
namespace {

// More copies than this take longer to start than a kernel and one copy.
constexpr std::size_t kMostCopies = 2;

// The places of a rank's roots or of its leaves, by the rank at the other end of their edges.
struct Ends {
  struct Link {
    int rank;
    std::vector<Index> places;
  };

  // point(k) is the root or leaf of edge k.
  template <class Point>
  void add(int rank, PetscInt count, Point point) {
    if (count == 0) return;
    std::vector<Index>& places = rank == own_rank ? own : links.emplace_back(Link{rank, {}}).places;
    places.reserve(static_cast<std::size_t>(to_index(count * block, "entries to scatter")));
    for (PetscInt k = 0; k < count; ++k) {
      if (point(k) < 0) throw Error(Cause::bad_size, "the scatter has the negative index " + std::to_string(point(k)));
      const Index end = to_index((point(k) + 1) * block, "vector entries");
      for (Index place = end - block; place < end; ++place) places.push_back(place);
    }
  }

  int own_rank;
  Index block;
  std::vector<Index> own{};
  std::vector<Link> links{};
};

bool is_gather(PetscSF sf) {
  return sf->map != nullptr && (sf->pattern == PETSCSF_PATTERN_ALLGATHER || sf->pattern == PETSCSF_PATTERN_GATHER);
}

// PETSc lists no edges for these.
void read_gather(PetscSF sf, Ends& roots, Ends& leaves) {
  const PetscInt* first = sf->map->range;
  const auto gathers = [&](int rank) { return rank == 0 || gathers_on_all(sf); };
  for (int rank = 0; rank < size_of(comm_of(sf)); ++rank) {
    if (gathers(rank)) roots.add(rank, sf->nroots, [](PetscInt k) { return k; });
    if (gathers(roots.own_rank)) {
      leaves.add(rank, first[rank + 1] - first[rank], [&](PetscInt k) { return first[rank] + k; });
    }
  }
}

// The roots come from the lists that VecScatterRemap keeps up to date.
void read_graph(PetscSF sf, Ends& roots, Ends& leaves) {
  compat::RankCount count = 0;
  const PetscMPIInt* ranks = nullptr;
  const PetscInt* start = nullptr;
  const PetscInt* points = nullptr;
  const auto add_all = [&](Ends& ends) {
    for (compat::RankCount r = 0; r < count; ++r) {
      ends.add(ranks[r], start[r + 1] - start[r], [&](PetscInt k) { return points[start[r] + k]; });
    }
  };
  check(PetscSFGetRootRanks(sf, &count, &ranks, &start, &points, nullptr));
  add_all(leaves);
  check(PetscSFGetLeafRanks(sf, &count, &ranks, &start, &points));
  add_all(roots);
}

std::vector<Stretch> few_copies(const Messages& messages) {
  std::vector<Stretch> copies;
  for (const Message& message : messages.list) {
    Stretch* last = copies.empty() ? nullptr : &copies.back();
    if (last != nullptr && message.offset < last->offset + last->size) continue;
    if (last != nullptr && message.place == last->place + last->size) {
      last->size += message.size;
    } else {
      copies.push_back(message);
    }
  }
  if (!messages.unbroken || copies.size() > kMostCopies) copies.clear();
  return copies;
}

// Also gives the reach of the messages and the rank's own edges together.
Messages plan_messages(const Ends& ends, bool outgoing, Reach& reach) {
  Messages messages;
  std::vector<Index> places;
  const std::vector<Index>* previous = nullptr;
  for (const auto& [rank, own] : ends.links) {
    // What goes to several ranks, as in a gather on all of them, leaves the device once.
    if (!outgoing || previous == nullptr || *previous != own) places.insert(places.end(), own.begin(), own.end());
    previous = &own;
    const auto size = static_cast<Index>(own.size());
    const bool unbroken =
        std::adjacent_find(own.begin(), own.end(), [](Index a, Index b) { return b != a + 1; }) == own.end();
    const Index end = to_index(static_cast<PetscInt>(least<std::size_t>(places.size(), kMaxIndex)), "entries to send");
    messages.list.push_back({{end - size, size, unbroken ? own[0] : -1}, rank});
    messages.unbroken = messages.unbroken && unbroken;
  }
  messages.copies = few_copies(messages);
  reach = reach_of({&places, &ends.own});
  std::vector<Index> in_buffer(places.size());
  std::iota(in_buffer.begin(), in_buffer.end(), 0);
  if (!outgoing) places.swap(in_buffer);
  messages.moves = Moves(std::move(places), std::move(in_buffer));
  return messages;
}

Route join(Ends from, Ends to) {
  Route route;
  route.out = plan_messages(from, true, route.reads);
  route.in = plan_messages(to, false, route.writes);
  route.local = Moves(std::move(from.own), std::move(to.own));
  return route;
}

Ends ends_of(const Ranks::Places& places) {
  Ends ends{MPI_PROC_NULL, 1};
  for (const auto& [rank, list] : places) ends.links.push_back({rank, list});
  return ends;
}

}  // namespace

bool gathers_on_all(PetscSF sf) { return is_gather(sf) && sf->pattern == PETSCSF_PATTERN_ALLGATHER; }

bool has_routes(PetscSF sf) {
  if (header(sf)->type_name == nullptr) return true;  // it becomes basic
  PetscBool listed = PETSC_FALSE;
  check(PetscObjectTypeCompareAny(header(sf), &listed, PETSCSFBASIC, PETSCSFNEIGHBOR, ""));
  return listed == PETSC_TRUE || is_gather(sf);
}

Route plan_route(PetscSF sf, Flow flow, Index block) {
  Ends from{rank_in(comm_of(sf)), block};
  Ends to = from;
  (is_gather(sf) ? read_gather : read_graph)(sf, from, to);
  if (flow == Flow::leaves_to_roots) std::swap(from, to);
  return join(std::move(from), std::move(to));
}

Route plan_route(const Ranks::Places& out, const Ranks::Places& in) { return join(ends_of(out), ends_of(in)); }

}  // namespace graft
