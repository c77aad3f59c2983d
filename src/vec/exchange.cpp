#include "vec/exchange.hpp"

#include <algorithm>
#include <numeric>

namespace graft {

Exchange::Exchange(PetscSF forest) : comm_(comm_of(forest)) {
  check(PetscSFSetUp(forest));
  check(PetscObjectGetNewTag(header(forest), &tag_));
  const auto describe = [](Side& side, PetscInt count, const PetscMPIInt* ranks, const PetscInt* offsets) {
    side.ranks.assign(ranks, ranks + count);
    side.offsets.assign(offsets, offsets + count + 1);
    side.pinned = allocate_pinned<Scalar>(static_cast<std::size_t>(side.size()));
  };
  compat::RankCount count = 0;
  const PetscMPIInt* ranks = nullptr;
  const PetscInt* offsets = nullptr;
  const PetscInt* entries = nullptr;
  check(PetscSFGetRootRanks(forest, &count, &ranks, &offsets, nullptr, nullptr));
  describe(leaves_, count, ranks, offsets);
  check(PetscSFGetLeafRanks(forest, &count, &ranks, &offsets, &entries));
  describe(roots_, count, ranks, offsets);
  root_of_.assign(entries, entries + roots_.size());
  root_on_device_ = Buffer<Index>(root_of_);
  packed_ = Buffer<Scalar>(root_of_.size());
}

void Exchange::group_roots() {
  std::vector<Index> source(root_of_.size());
  std::iota(source.begin(), source.end(), 0);
  std::stable_sort(source.begin(), source.end(), [&](Index a, Index b) { return root_of_[a] < root_of_[b]; });
  std::vector<Index> target;
  std::vector<Index> start;
  for (Index k = 0; k < roots_.size(); ++k) {
    if (!target.empty() && target.back() == root_of_[source[k]]) continue;
    target.push_back(root_of_[source[k]]);
    start.push_back(k);
  }
  start.push_back(roots_.size());
  group_target_ = Buffer<Index>(target);
  group_source_ = Buffer<Index>(source);
  group_start_ = Buffer<Index>(start);
}

void Exchange::begin(Flow flow, const Scalar* source) {
  if (flow == Flow::roots_to_leaves) {
    device().for_each(roots_.size(), Pack{root_on_device_.data(), source, packed_.data()});
    device().copy(roots_.pinned.get(), packed_.data(), roots_.bytes(), Direction::to_host);
  } else {
    if (group_start_.size() == 0) group_roots();
    device().copy(leaves_.pinned.get(), source, leaves_.bytes(), Direction::to_host);
  }
  staged_ = device().record();
}

void Exchange::trade(const Side& sender, const Side& receiver) {
  // Also the last upload from the receiving buffer lies before this.
  if (sender.size() + receiver.size() > 0) device().wait(staged_);
  std::vector<MPI_Request> requests(receiver.ranks.size() + sender.ranks.size());
  MPI_Request* request = requests.data();
  for (std::size_t r = 0; r < receiver.ranks.size(); ++r) {
    check_mpi(MPI_Irecv(receiver.pinned.get() + receiver.offsets[r], receiver.offsets[r + 1] - receiver.offsets[r],
                        MPIU_SCALAR, receiver.ranks[r], tag_, comm_, request++),
              "receive a halo");
  }
  for (std::size_t r = 0; r < sender.ranks.size(); ++r) {
    check_mpi(MPI_Isend(sender.pinned.get() + sender.offsets[r], sender.offsets[r + 1] - sender.offsets[r], MPIU_SCALAR,
                        sender.ranks[r], tag_, comm_, request++),
              "send a halo");
  }
  std::vector<MPI_Status> statuses(requests.size());
  check_mpi(MPI_Waitall(static_cast<int>(requests.size()), requests.data(), statuses.data()), "exchange a halo");
  for (std::size_t r = 0; r < receiver.ranks.size(); ++r) {
    int received = 0;
    check_mpi(MPI_Get_count(&statuses[r], MPIU_SCALAR, &received), "measure a message");
    const Index expected = receiver.offsets[r + 1] - receiver.offsets[r];
    if (received == expected && statuses[r].MPI_SOURCE == receiver.ranks[r]) continue;
    throw Error(Cause::communication, "rank " + std::to_string(rank_in(comm_)) + " expected " +
                                          std::to_string(expected) + " entries from rank " +
                                          std::to_string(receiver.ranks[r]) + ", but got " + std::to_string(received) +
                                          " from rank " + std::to_string(statuses[r].MPI_SOURCE));
  }
}

void Exchange::finish(Flow flow, Scalar* target) {
  if (flow == Flow::roots_to_leaves) {
    trade(roots_, leaves_);
    device().copy(target, leaves_.pinned.get(), leaves_.bytes(), Direction::to_device);
    return;
  }
  trade(leaves_, roots_);
  device().copy(packed_.data(), roots_.pinned.get(), roots_.bytes(), Direction::to_device);
  device().for_each(static_cast<Index>(group_target_.size()),
                    AddGroups{group_target_.data(), group_start_.data(), group_source_.data(), packed_.data(), target});
}

}  // namespace graft
