#include "comm/coo_plan.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <numeric>

#include "comm/mpi_ranks.hpp"
#include "device/host_threads.hpp"
#include "petsc/driver.hpp"

namespace graft {

bool is_on_device(const void* array) {
  if (array == nullptr || (running_device() == nullptr && !may_be_on_gpu(array))) return false;
  if (start_device().info().shares_host_memory) return false;
  if (!device().pool().holds(array) && !device().backend().is_device_memory(array)) return false;
  device().queue().flush();
  device().backend().finish_foreign_work();
  return true;
}

std::vector<PetscInt> fetch_indices(MPI_Comm comm, const PetscInt* array, PetscCount count, PetscInt end,
                                    bool negatives_allowed, const char* what) {
  std::vector<PetscInt> host;
  std::string fault;
  if (count < 0 || count >= kMaxIndex) {
    fault = "a rank can give from 0 to 2^31 - 2 COO contributions, and this one gives " + std::to_string(count);
  } else if (count > 0 && is_on_device(array)) {
    host.resize(static_cast<std::size_t>(count));
    device().download(host.data(), array, host.size() * sizeof(PetscInt));
  } else {
    host.assign(array, array + count);
  }
  const auto bad =
      std::find_if(host.begin(), host.end(), [&](PetscInt i) { return i >= end || (i < 0 && !negatives_allowed); });
  if (bad != host.end()) {
    fault = std::string("COO ") + what + " " + std::to_string(*bad) + ", of contribution " +
            std::to_string(bad - host.begin()) + ", is out of range for the size " + std::to_string(end);
  }
  MpiRanks(comm).together([&] {
    if (!fault.empty()) throw Error(Cause::bad_size, fault);
  });
  return host;
}

namespace {

using Forest = Handle<PetscSF, PetscSFDestroy>;

Forest make_sf(MPI_Comm comm, PetscInt roots, std::vector<PetscSFNode> leaves) {
  Forest sf;
  check(PetscSFCreate(comm, sf.out()));
  check(PetscSFSetType(sf, PETSCSFBASIC));
  check(PetscSFSetGraph(sf, roots, static_cast<PetscInt>(leaves.size()), nullptr, PETSC_COPY_VALUES, leaves.data(),
                        PETSC_COPY_VALUES));
  check(PetscSFSetUp(sf));
  return sf;
}

// Each rank has one counter, from which its senders draw their places, in the order of their ranks.
struct Reservation {
  Reservation(MPI_Comm comm, const std::map<int, PetscInt>& counts) : first(counts.size()) {
    std::vector<PetscSFNode> counters;
    std::vector<PetscInt> wanted;
    for (const auto& [rank, count] : counts) {
      counters.push_back({rank, 0});
      wanted.push_back(count);
    }
    const Forest sf = make_sf(comm, 1, counters);
    check(PetscSFFetchAndOpBegin(sf, MPIU_INT, &received, wanted.data(), first.data(), MPI_SUM));
    check(PetscSFFetchAndOpEnd(sf, MPIU_INT, &received, wanted.data(), first.data(), MPI_SUM));
  }

  // A PetscSF may add no wider numbers than these. A counter that overflows passes below zero.
  bool fits(Index own_count) const {
    return received >= 0 && received < kMaxIndex - own_count &&
           std::none_of(first.begin(), first.end(), [](PetscInt place) { return place < 0; });
  }

  PetscInt received = 0;
  std::vector<PetscInt> first;  // for each receiver
};

}  // namespace

CooRoutes::CooRoutes(PetscLayout layout, const std::vector<PetscInt>& rows)
    : own_count_(static_cast<Index>(rows.size())) {
  const int ranks = size_of(layout->comm);
  if (ranks == 1) return;
  const auto owner = [&](Index k) {
    return static_cast<int>(std::upper_bound(layout->range, layout->range + ranks + 1, rows[k]) - layout->range - 1);
  };
  std::map<int, PetscInt> counts;
  for (Index k = 0; k < own_count_; ++k) {
    if (rows[k] < 0 || (layout->rstart <= rows[k] && rows[k] < layout->rend)) continue;
    outgoing_.push_back(k);
    ++counts[owner(k)];
  }
  std::stable_sort(outgoing_.begin(), outgoing_.end(), [&](Index a, Index b) { return owner(a) < owner(b); });
  const Reservation reservation(layout->comm, counts);
  if (!all_ranks(layout->comm, reservation.fits(own_count_))) {
    throw Error(Cause::unsupported, "one rank gets 2^31 COO contributions or more; use more ranks");
  }
  received_count_ = static_cast<Index>(reservation.received);
  std::vector<PetscSFNode> places;
  auto first = reservation.first.begin();
  for (const auto& [rank, count] : counts) {
    for (PetscInt k = 0; k < count; ++k) places.push_back({rank, *first + k});
    ++first;
  }
  sf_ = make_sf(layout->comm, received_count_, std::move(places));
}

template <class T>
std::vector<T> CooRoutes::trade(const std::vector<T>& sent, MPI_Datatype type) const {
  std::vector<T> received(static_cast<std::size_t>(received_count_));
  if (sf_ == nullptr) return received;
  check(PetscSFReduceBegin(sf_, type, sent.data(), received.data(), MPI_REPLACE));
  check(PetscSFReduceEnd(sf_, type, sent.data(), received.data(), MPI_REPLACE));
  return received;
}

void CooRoutes::append_received(std::vector<PetscInt>& indices) const {
  std::vector<PetscInt> sent(outgoing_.size());
  std::transform(outgoing_.begin(), outgoing_.end(), sent.begin(), [&](Index k) { return indices[k]; });
  const std::vector<PetscInt> received = trade(sent, MPIU_INT);
  indices.insert(indices.end(), received.begin(), received.end());
}

Contributions CooRoutes::gather(const PetscScalar* values) const {
  if (values == nullptr && own_count_ > 0) {
    throw Error(Cause::wrong_state, "the array of " + std::to_string(own_count_) + " COO values is null");
  }
  Contributions all;
  all.own = scalars(values);
  all.own_count = own_count_;
  all.on_device = own_count_ > 0 && is_on_device(values);
  std::vector<Scalar> sent(outgoing_.size());
  if (all.on_device) {
    if (outgoing_on_device_.size() == 0) outgoing_on_device_ = Buffer<Index>(device(), outgoing_);
    const Buffer<Scalar> packed(device(), sent.size(), Reuse::likely);
    device().for_each(static_cast<Index>(sent.size()),
                      MoveEntries{all.own, Places::listed(outgoing_on_device_.data()), packed.data(), {}});
    device().download(sent.data(), packed.data(), packed.bytes());
  } else {
    std::transform(outgoing_.begin(), outgoing_.end(), sent.begin(), [&](Index k) { return all.own[k]; });
  }
  all.received = trade(sent, MPIU_SCALAR);
  if (all.on_device) all.received_on_device = Buffer<Scalar>(device(), all.received);
  return all;
}

CooSums::CooSums(Index entries, Index own_count, std::size_t contributions,
                 const std::function<Index(std::size_t)>& entry_of)
    : entries_(entries) {
  std::vector<Index> entry(contributions);
  std::atomic<bool> in_order{entries == own_count && contributions == static_cast<std::size_t>(entries)};
  share_out(contributions * sizeof(Index), [&](std::size_t offset, std::size_t bytes) {
    bool same = true;
    for (std::size_t k = offset / sizeof(Index); k < (offset + bytes) / sizeof(Index); ++k) {
      entry[k] = entry_of(k);
      same = same && entry[k] == static_cast<Index>(k);
    }
    if (!same) in_order = false;
  });
  if (in_order) return;
  start_.resize(static_cast<std::size_t>(entries) + 1);
  for (const Index e : entry) {
    if (e >= 0) ++start_[e];
  }
  std::partial_sum(start_.begin(), start_.end(), start_.begin());
  source_.resize(static_cast<std::size_t>(start_.back()));
  for (std::size_t k = contributions; k-- > 0;) {
    if (entry[k] >= 0) source_[--start_[entry[k]]] = static_cast<Index>(k);
  }
}

SumContributions CooSums::body(const Contributions& values, const Scalar* before, Scalar* after) const {
  SumContributions sum{nullptr, source_.data(), values.own_count, values.own, values.received.data(), before, after};
  if (start_.empty()) return sum;
  sum.start = start_.data();
  if (!values.on_device) return sum;
  if (start_on_device_.size() == 0) {
    source_on_device_ = Buffer<Index>(device(), source_);
    start_on_device_ = Buffer<Index>(device(), start_);
  }
  sum.start = start_on_device_.data();
  sum.source = source_on_device_.data();
  sum.received = values.received_on_device.data();
  return sum;
}

}  // namespace graft
