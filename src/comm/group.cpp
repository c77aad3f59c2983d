#include "comm/group.hpp"

#include <chrono>
#include <list>
#include <thread>

#include "petsc/frames.hpp"

namespace graft {
namespace {

constexpr int kAlone = -1;

std::list<Group>& groups() { return lasting<std::list<Group>>(); }

// The rank in PETSC_COMM_WORLD of the first that may have the same device.
int first_alike() {
  const int size = options().ranks_per_device;
  return size > 0 ? neighbours().rank / size * size : neighbours().first_alike;
}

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

bool may_lead() { return ranks_a_device() == 1 || first_alike() == neighbours().rank; }

Group& Group::find(MPI_Comm comm, int key) {
  for (Group& group : groups()) {
    if (group.key_ == key && have_same_ranks(group.comm_, comm)) return group;
  }
  return groups().emplace_back(comm, key);
}

Group& Group::of(MPI_Comm comm) {
  return find(comm, may_share() && size_of(comm) > 1 ? options().ranks_per_device : kAlone);
}
Group& Group::alone(MPI_Comm comm) { return find(comm, kAlone); }
void Group::close_all() { groups().clear(); }

Group::Group(MPI_Comm comm, int key)
    : key_(key),
      comm_(split(comm, 0)),
      alike_(key == kAlone ? split(MPI_COMM_SELF, 0) : split(comm, first_alike())),
      may_be_shared_(key != kAlone && any_rank(comm, size_of(alike_) > 1)),
      is_shared_(may_be_shared_ && ranks_a_device() > 1) {}

// Consecutive ranks go together, since they mostly have neighbouring rows.
void Group::form() {
  std::array<int, 2> gpus{1, 0};  // how many, and the first rank's
  if (!may_be_shared_) start_devices(comm_);
  const Trial trial(*this);
  member_ = rank_in(alike_);
  lead([&] {
    const BackendInfo& info = start_device().info();
    if (options().ranks_per_device == 0 && options().device < 0) gpus = {visible_gpus(), info.device_index};
  });
  raise_failure();
  check_mpi((MPI_Bcast)(gpus.data(), 2, MPI_INT, 0, alike_), "count the GPUs");
  const int turn = rank_in(alike_) * least(gpus[0], size_of(alike_)) / size_of(alike_);
  members_ = split(alike_, turn);
  member_ = rank_in(members_);
  lead([&] { start_device(gpus[1] + turn); });
  raise_failure();

  int leader = rank_in(comm_);
  check_mpi((MPI_Bcast)(&leader, 1, MPI_INT, 0, members_), "name the leader");
  leader_of_.resize(static_cast<std::size_t>(size_of(comm_)));
  check_mpi((MPI_Allgather)(&leader, 1, MPI_INT, leader_of_.data(), 1, MPI_INT, comm_), "list the leaders");
  for (int rank = 0; rank < size_of(comm_); ++rank) {
    if (leader_of_[rank] == leader) ranks_.push_back(rank);
    if (leader_of_[rank] == rank) ++count_;
  }
  leaders_ = split(comm_, leads() ? 0 : MPI_UNDEFINED);
  if (leads()) leader_ranks_ = std::make_unique<MpiRanks>(leaders_);
  is_shared_ = is_shared_ || count_ < size_of(comm_);
}

Blocker Group::connect() {
  if (!is_shared_) {
    start_devices(comm_);
    return {};
  }
  if (any_rank(comm_, leads() && device().info().shares_host_memory))
    return {Reason::host_back_end, "on ranks that use the cores already"};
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
  return *blocker_;
}

Displacements Group::displacements_in(const PetscInt* ranges) const {
  Displacements displs{0};
  for (const int rank : ranks_) displs.push_back(displs.back() + ranges[rank + 1] - ranges[rank]);
  return displs;
}

std::vector<std::int64_t> Group::starts_by_groups(const PetscInt* ranges) const {
  std::vector<int> order(leader_of_.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return leader_of_[a] < leader_of_[b]; });
  std::vector<std::int64_t> starts(order.size() + 1);
  for (const int rank : order)
    starts[rank] = std::exchange(starts.back(), starts.back() + ranges[rank + 1] - ranges[rank]);
  return starts;
}

Displacements Group::displacements_of(std::int64_t count) const {
  Displacements displs(ranks_.size() + 1);
  check_mpi((MPI_Allgather)(&count, 1, MPI_INT64_T, displs.data() + 1, 1, MPI_INT64_T, members_), "gather sizes");
  std::partial_sum(displs.begin(), displs.end(), displs.begin());
  return displs;
}

void Group::share_bytes(const Displacements& displs, const void* own, void* all) const {
  const std::vector<int> places(displs.begin(), displs.end());
  std::vector<int> counts(places.size());
  std::adjacent_difference(places.begin(), places.end(), counts.begin());
  check_mpi(
      (MPI_Allgatherv)(own, counts[member_ + 1], MPI_BYTE, all, counts.data() + 1, places.data(), MPI_BYTE, members_),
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
  if (guarding_ != nullptr && guarding_->has_stopped()) throw guarding_->state_.failure.value();
}

Real Group::failed_sum() {
  const Phase phase = Frame::current_phase();
  return phase == Phase::iterating || phase == Phase::host_part ? std::numeric_limits<Real>::quiet_NaN() : 1;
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
