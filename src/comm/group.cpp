#include "comm/group.hpp"

#include <chrono>
#include <list>
#include <thread>

#include "petsc/frames.hpp"
#include "sparse/nodes.hpp"

namespace graft {
namespace {

constexpr int kAlone = -1;

std::list<Group>& groups() { return lasting<std::list<Group>>(); }

OwnedComm split(MPI_Comm comm, int colour) {
  OwnedComm part;
  check_mpi(MPI_Comm_split(comm, colour, 0, part.out()), "form groups of ranks");
  return part;
}

}  // namespace

bool may_share() {
  return options().share && (options().ranks_per_device > 0 ? ranks_a_device() > 1 : neighbours().may_share);
}

int ranks_a_device() {
  if (!options().share) return 1;
  return options().ranks_per_device > 0 ? least(options().ranks_per_device, neighbours().ranks)
                                        : neighbours().ranks_a_gpu;
}

bool may_lead() { return ranks_a_device() == 1 || seat().leader == neighbours().rank; }

Group* Group::known(MPI_Comm comm, int key) {
  for (Group& group : groups()) {
    if (group.key_ == key && have_same_ranks(group.comm_, comm)) return &group;
  }
  return nullptr;
}

Group& Group::find(MPI_Comm comm, int key) {
  Group* found = known(comm, key);
  return found != nullptr ? *found : groups().emplace_back(comm, key);
}

const Group* Group::known_alone(MPI_Comm comm) { return known(comm, kAlone); }
Group& Group::of(MPI_Comm comm) {
  return find(comm, may_share() && size_of(comm) > 1 ? options().ranks_per_device : kAlone);
}
Group& Group::alone(MPI_Comm comm) { return find(comm, kAlone); }
void Group::close_all() { groups().clear(); }

Group::Group(MPI_Comm comm, int key)
    : key_(key),
      comm_(split(comm, 0)),
      members_(key == kAlone ? split(MPI_COMM_SELF, 0) : split(comm, seat().leader)),
      is_shared_(key != kAlone && any_rank(comm, size_of(members_) > 1)),
      member_(rank_in(members_)) {}

// Leaders whose GPUs do not work join others of their node, with their members.
void Group::join_working_leaders() {
  const OwnedComm node = split(comm_, neighbours().on_node[0]);
  const OwnedComm node_leaders = split(node, leads() ? 0 : MPI_UNDEFINED);
  int leader = 0;
  if (leads()) {
    std::vector<int> started(size_of(node_leaders));
    const auto compare = [&] {
      const int own = own_gpu();
      check_mpi((MPI_Allgather)(&own, 1, MPI_INT, started.data(), 1, MPI_INT, node_leaders), "compare GPUs");
      return regroup(started, key_ == 0)[rank_in(node_leaders)];
    };
    if (compare() == rank_in(node_leaders)) lead([] { start_device(); });
    leader = compare();
  }
  raise_failure();
  check_mpi((MPI_Bcast)(&leader, 1, MPI_INT, 0, members_), "name the leader");
  members_ = split(node, leader);
  member_ = rank_in(members_);
  is_shared_ = any_rank(comm_, size_of(members_) > 1);
}

void Group::form() {
  const Trial trial(*this);
  if (key_ != kAlone) lead(try_own_gpu);
  raise_failure();
  const bool has_moved = leads() && (running_device() == nullptr || (seat().gpu >= 0 && own_gpu() != seat().gpu));
  if (key_ != kAlone && any_rank(comm_, has_moved)) join_working_leaders();
  if (!is_shared_) start_devices(comm_);

  leaders_ = split(comm_, leads() ? 0 : MPI_UNDEFINED);
  if (leads()) leader_ranks_ = std::make_unique<MpiRanks>(leaders_);
  std::array<int, 3> told{own_gpu(), leads() ? rank_in(leaders_) : 0, leads() ? size_of(leaders_) : 0};
  check_mpi((MPI_Bcast)(told.data(), static_cast<int>(told.size()), MPI_INT, 0, members_), "tell of the leader");
  note_serving_gpu(told[0]);
  ranks_.resize(size_of(members_));
  const int rank = rank_in(comm_);
  check_mpi((MPI_Allgather)(&rank, 1, MPI_INT, ranks_.data(), 1, MPI_INT, members_), "list the members");
  number_ = told[1];
  count_ = told[2];
}

Blocker Group::connect() {
  const bool is_on_cpu = leads() && own_gpu() < 0;
  lacks_gpu_ = any_rank(comm_, is_on_cpu && !device().info().shares_host_memory);
  if (!is_shared_) return {};
  if (any_rank(comm_, leads() && device().info().shares_host_memory))
    return {Reason::host_back_end, "on ranks that use the cores already"};
  if (leads() && count_ > 1) try_gpu_aware_mpi(leaders_);
  ring_ = std::make_unique<Ring>(members_);
  if (all_ranks(comm_, ring_->is_shared())) return {};
  return {Reason::not_shareable, "the system gives the ranks of a GPU no shared memory"};
}

Blocker Group::start() {
  if (count_ == 0) form();
  if (!blocker_) blocker_ = connect();
  // A rank with its own device finds this at its first operation, and then leaves that device in the usual way.
  if (is_shared_ && !*blocker_ && any_rank(comm_, leads() && device().backend().why_lost() != nullptr))
    blocker_ = {Reason::device_failed, "the program has reset it, or is ending"};
  return first_of({*blocker_, known_lack()});
}

Displacements Group::displacements_in(const PetscInt* ranges) const {
  Displacements displs{0};
  for (const int rank : ranks_) displs.push_back(displs.back() + ranges[rank + 1] - ranges[rank]);
  return displs;
}

PetscInt Group::index_at(const PetscInt* ranges, const Displacements& displs, std::int64_t place) const {
  const auto member = std::upper_bound(displs.begin(), displs.end(), place) - displs.begin() - 1;
  return static_cast<PetscInt>(ranges[ranks_[member]] + place - displs[member]);
}

// The owners in other groups are asked where their parts begin.
std::vector<std::int64_t> Group::names_of(const PetscInt* ranges, const PetscInt* indices, Index count) const {
  const Displacements displs = displacements_in(ranges);
  std::map<int, std::vector<std::int64_t>> starts;
  for (std::size_t m = 0; m < ranks_.size(); ++m) starts[ranks_[m]] = {Nodes::name(number_, displs[m])};
  std::vector<int> owners(count);
  std::map<int, std::vector<std::int64_t>> messages;
  const PetscInt* end = ranges + size_of(comm_) + 1;
  for (Index k = 0; k < count; ++k) {
    owners[k] = static_cast<int>(std::upper_bound(ranges, end, indices[k]) - ranges - 1);
    if (starts.count(owners[k]) == 0) messages.try_emplace(owners[k], 1);
  }
  if (!is_only_one()) {
    MpiRanks ranks(comm_);
    messages = ranks.deliver(messages);
    for (auto& [asker, answer] : messages) answer = {Nodes::name(number_, displs[member_])};
    starts.merge(ranks.deliver(messages));
  }
  std::vector<std::int64_t> names(count);
  for (Index k = 0; k < count; ++k) names[k] = starts[owners[k]][0] + indices[k] - ranges[owners[k]];
  return names;
}

Displacements Group::displacements_of(std::int64_t count) const {
  Displacements displs(ranks_.size() + 1);
  check_mpi((MPI_Allgather)(&count, 1, MPI_INT64_T, displs.data() + 1, 1, MPI_INT64_T, members_), "gather sizes");
  std::partial_sum(displs.begin(), displs.end(), displs.begin());
  return displs;
}

void Group::share_items(const Displacements& displs, std::size_t item_bytes, const void* own, void* all) const {
  const MpiCounts counts(displs);
  MPI_Datatype item = MPI_DATATYPE_NULL;
  check_mpi(MPI_Type_contiguous(static_cast<int>(item_bytes), MPI_BYTE, &item), "describe an item");
  const ScopeExit release([&] { MPI_Type_free(&item); });
  check_mpi(MPI_Type_commit(&item), "describe an item");
  check_mpi(
      (MPI_Allgatherv)(own, counts.count[member_], item, all, counts.count.data(), counts.first.data(), item, members_),
      "join lists");
}

Index Group::common_divisor(Index own) const {
  const Displacements displs = displacements_of(own);
  return static_cast<Index>(greatest<std::int64_t>(
      1, std::accumulate(displs.begin(), displs.end(), std::int64_t{0}, std::gcd<std::int64_t, std::int64_t>)));
}

Index Group::size_for_device(std::int64_t count) {
  if (count <= kMostEntries) return static_cast<Index>(count);
  throw Error(Cause::too_large, "the ranks of one GPU have " + std::to_string(count) + " entries, and the limit is " +
                                    std::to_string(kMostEntries));
}

bool Group::require(bool condition, const char* otherwise) {
  if (all_ranks(comm_, condition)) return true;
  lead([&] { throw Error(Cause::unsupported, otherwise); });
  return false;
}

void Group::note_failure() {
  try {
    throw;
  } catch (const Error& error) {
    stop(error);
  } catch (const PetscFailure& raised) {
    stop(raised.code == PETSC_ERR_MEM ? Error(Cause::out_of_memory, "out of memory")
                                      : Error(Cause::wrong_state, "a call of PETSc's has failed"));
  } catch (const std::bad_alloc&) {
    stop({Cause::out_of_memory, "out of host memory"});
  } catch (const std::exception& other) {
    stop({Cause::device, other.what()});
  }
}

bool Group::take_failure(const Error& failure, bool touches_named_object) {
  Group* group = leading_ != nullptr || touches_named_object ? leading_ : guarding_;
  if (group == nullptr || !failure.has_remedy_on_host()) return false;
  group->stop(failure);
  return true;
}

void Group::require_working() {
  if (guarding_ != nullptr) guarding_->raise_own_failure();
}

Real Group::failed_sum() {
  const Phase phase = Frame::current_phase();
  return phase == Phase::iterating || phase == Phase::host_part ? std::numeric_limits<Real>::quiet_NaN() : 1;
}

void Group::sum_products(MPI_Comm comm, PetscScalar* values, PetscInt count, bool has_failed) {
  if (has_failed) std::fill_n(values, count, std::numeric_limits<Real>::quiet_NaN());
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, values, static_cast<int>(count), MPIU_SCALAR, MPIU_SUM, comm), "reduce");
  if (count > 0 && is_nan(PetscRealPart(values[0])) && !is_nan(failed_sum()) && any_rank(comm, has_failed))
    std::fill_n(values, count, failed_sum());
}

// MPI's own waits spin. A long wait wakes less often, at the cost of a hundredth of its time.
void wait_asleep(MPI_Comm comm) {
  using namespace std::chrono_literals;
  if (size_of(comm) == 1) return;
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Ibarrier(comm, &request), "wait for the leaders");
  const auto start = std::chrono::steady_clock::now();
  for (int done = 0; done == 0;) {
    const std::chrono::nanoseconds waited = std::chrono::steady_clock::now() - start;
    if (waited > 2ms) std::this_thread::sleep_for(std::clamp<std::chrono::nanoseconds>(waited / 100, 100us, 2ms));
    check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "wait for the leaders");
  }
}

bool Group::has_failed() const {
  wait_for_leaders();
  return any_rank(comm_, has_stopped());
}

// The failure that began it all is told in preference to those that other ranks have only heard of.
void Group::raise_failure() {
  if (!has_failed()) return;
  const std::optional<Error> own = std::exchange(state_, {}).failure;
  generation_ = ++generations_;
  const bool is_cause = own && own->cause() != Cause::other_rank;
  const bool tells = any_rank(comm_, is_cause) ? is_cause : own.has_value();
  const std::unique_ptr<Error> first = MpiRanks(comm_).first_failure(tells ? &*own : nullptr);
  throw first ? Error(*first) : own.value();
}

}  // namespace graft
