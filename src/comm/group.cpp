#include "comm/group.hpp"

#include <chrono>
#include <map>
#include <thread>

namespace graft {
namespace {

// What is known of a communicator, for one value of -graft_ranks_per_device.
struct Known {
  int group_size;
  std::shared_ptr<Group> group;
};

std::map<MPI_Comm, Known>& known() { return lasting<std::map<MPI_Comm, Known>>(); }

// Of the attribute that tells of a communicator's end.
int end_key = MPI_KEYVAL_INVALID;

void forget_at_its_end(MPI_Comm comm) {
  const auto forget = [](MPI_Comm ending, int /*key*/, void* /*value*/, void* /*state*/) {
    known().erase(ending);
    return MPI_SUCCESS;
  };
  if (end_key == MPI_KEYVAL_INVALID) {
    check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &end_key, nullptr), "make a key");
  }
  check_mpi(MPI_Comm_set_attr(comm, end_key, nullptr), "set an attribute");
}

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

std::shared_ptr<Group> Group::of(MPI_Comm comm) {
  if (!may_share() || size_of(comm) == 1) return nullptr;
  const auto found = known().find(comm);
  if (found != known().end() && found->second.group_size == options().ranks_per_device) return found->second.group;
  forget_at_its_end(comm);
  auto group = std::make_shared<Group>(comm, split(comm, first_alike()));
  if (all_ranks(comm, size_of(group->alike_) == 1)) group.reset();
  // Only the driver can tell whether they have a GPU each.
  if (group && ranks_a_device() == 1 && (!group->start().empty() || group->count_ == size_of(comm))) group.reset();
  known()[comm] = {options().ranks_per_device, group};
  return group;
}

void Group::close_all() {
  known().clear();
  if (end_key != MPI_KEYVAL_INVALID) MPI_Comm_free_keyval(&end_key);
}

Group::Group(MPI_Comm comm, OwnedComm alike) : comm_(comm), alike_(std::move(alike)) {}

// Consecutive ranks go together, since they mostly have neighbouring rows.
void Group::form() {
  std::array<int, 2> gpus{1, 0};  // how many, and the first rank's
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
  if (leads()) leader_ranks_ = std::make_unique<MpiRanks>(leaders_, 0);
}

const std::string& Group::start() {
  if (count_ == 0) form();
  if (!obstacle_) {
    if (!all_ranks(comm_, !leads() || !device().info().shares_host_memory)) {
      return obstacle_.emplace("the back end works on the host's cores, which the ranks use already");
    }
    ring_ = std::make_unique<Ring>(members_);
    obstacle_ = all_ranks(comm_, ring_->is_shared()) ? "" : "the system gives the ranks of a GPU no shared memory";
  }
  if (obstacle_->empty() && !all_ranks(comm_, !leads() || device().backend().why_lost() == nullptr)) {
    obstacle_ = "the program has reset the GPU, or is ending";
  }
  return *obstacle_;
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
  // Kernels step a little past an array's end.
  constexpr Index kLimit = kMaxIndex - 4096;
  if (count <= kLimit) return static_cast<Index>(count);
  throw Error(Cause::unsupported, "the ranks of one GPU have " + std::to_string(count) + " entries, and the limit is " +
                                      std::to_string(kLimit));
}

bool Group::require(bool condition, const char* otherwise) {
  if (all_ranks(comm_, condition)) return true;
  lead([&] { throw Error(Cause::unsupported, otherwise); });
  return false;
}

void Group::note_failure() {
  if (failure_) return;
  try {
    throw;
  } catch (const Error& error) {
    failure_.emplace(error);
  } catch (const PetscFailure& raised) {
    const bool memory = raised.code == PETSC_ERR_MEM;
    failure_.emplace(memory ? Cause::out_of_memory : Cause::device, memory ? "out of memory" : "the device failed");
  } catch (const std::bad_alloc&) {
    failure_.emplace(Cause::out_of_memory, "out of host memory");
  } catch (const std::exception& other) {
    failure_.emplace(Cause::device, other.what());
  }
}

// MPI's own waits spin.
void Group::wait_for_leaders() const {
  using namespace std::chrono_literals;
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Ibarrier(comm_, &request), "wait for the leaders");
  const auto start = std::chrono::steady_clock::now();
  for (int done = 0; done == 0;) {
    if (std::chrono::steady_clock::now() - start > 2ms) std::this_thread::sleep_for(100us);
    check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "wait for the leaders");
  }
}

bool Group::has_failed() const {
  wait_for_leaders();
  return !all_ranks(comm_, !failure_);
}

void Group::raise_failure() {
  wait_for_leaders();
  const std::unique_ptr<Error> first = MpiRanks(comm_, 0).first_failure(failure_ ? &*failure_ : nullptr);
  if (!first) return;
  failure_.reset();
  stopped_ = false;
  generation_ = ++generations_;
  throw Error(*first);
}

}  // namespace graft
