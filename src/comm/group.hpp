// The ranks of a communicator that have one GPU between them. The first of them, their *leader*, is the only one to
// start it, and works for all. A rank with a GPU of its own is a group of one.
//
// A leader that fails goes on taking part in what is collective, and does no more work, until raise_failure().
#pragma once

#include <climits>
#include <numeric>
#include <optional>

#include "comm/mpi_ranks.hpp"
#include "comm/ring.hpp"
#include "device/buffer.hpp"
#include "petsc/runtime.hpp"
#include "plan/blocker.hpp"
#include "plan/cost.hpp"

namespace graft {

// Whether any ranks may have to share; and how many do so for certain. The same on all ranks.
bool may_share();
int ranks_a_device();
// False for a rank that is known to leave its GPU to another.
bool may_lead();

// Ranks that have a GPU would wait for those that have none.
inline Blocker lack_of_gpus() { return {Reason::host_back_end, "on the ranks that have no GPU that works"}; }

// A barrier at which ranks that wait long leave their cores to others.
void wait_asleep(MPI_Comm comm);

// Where each member's part of an array begins, and the total.
using Displacements = std::vector<std::int64_t>;

// Those as MPI's calls with a count for each rank take them. It throws if they do not fit.
struct MpiCounts {
  explicit MpiCounts(const Displacements& displs) : first(displs.begin(), displs.end()), count(first.size()) {
    if (displs.back() > INT_MAX)
      throw Error(Cause::too_large, "one of MPI's calls would have " + std::to_string(displs.back()) + " items");
    std::transform(first.begin() + 1, first.end(), first.begin(), count.begin(), std::minus<>());
  }

  std::vector<int> first, count;
};

// All its calls are collective over the communicator, unless they say otherwise.
class Group : Immovable {
 public:
  class Trial;

  // Communicators with the same ranks have the same groups, which last until the end of PETSc. The first function
  // groups the ranks by their GPUs, and the second puts each by itself. Neither starts a device.
  static Group& of(MPI_Comm comm);
  static Group& alone(MPI_Comm comm);
  // Not collective. Gives null unless alone() has been called for these ranks.
  static const Group* known_alone(MPI_Comm comm);
  static void close_all();

  Group(MPI_Comm comm, int key);

  // Starts the leaders' devices the first time, which the calls below need. It returns why they cannot be used.
  Blocker start();

  // These are not collective.
  MPI_Comm comm() const { return comm_; }
  // Where ranks should have a GPU each, start() may find that they must share one after all.
  bool is_shared() const { return is_shared_; }
  // Says so if start() has found that a leader works on the CPU, and solves are to move only where they gain.
  Blocker known_lack() const { return lacks_gpu_ && adopts_only_if_faster() ? lack_of_gpus() : Blocker(); }
  MPI_Comm members() const { return members_; }
  int member() const { return member_; }
  bool leads() const { return member_ == 0; }
  bool is_only_one() const { return count_ == 1; }
  Ranks& leaders() const { return *leader_ranks_; }
  // Differs between groups, and changes with each failure, after which nothing that a leader has made can be trusted.
  int generation() const { return generation_; }

  // Not collective. For an array that is spread over all ranks as `ranges` says, these give the parts of this group's
  // members, and the index in the whole array of a place in those.
  Displacements displacements_in(const PetscInt* ranges) const;
  PetscInt index_at(const PetscInt* ranges, const Displacements& displs, std::int64_t place) const;
  // Gives the place of each of these indices among its group's, as Nodes::name() does for that group's leader.
  std::vector<std::int64_t> names_of(const PetscInt* ranges, const PetscInt* indices, Index count) const;
  // This group's leader has this rank among the leaders.
  int number() const { return number_; }
  // From each member's own count.
  Displacements displacements_of(std::int64_t count) const;
  // The members' lists one after another, on each of them.
  template <class T>
  std::vector<T> allgatherv(const std::vector<T>& own) const {
    const Displacements displs = displacements_of(static_cast<std::int64_t>(own.size()));
    std::vector<T> all(displs.back());
    share_items(displs, sizeof(T), own.data(), all.data());
    return all;
  }
  // The greatest that divides the members' numbers, or 1 if all are zeros.
  Index common_divisor(Index own) const;

  // Not collective. Only a leader does the work.
  template <class Work>
  void lead(Work work) {
    if (!leads() || has_stopped()) return;
    const ScopedValue leading(leading_, this);
    try {
      work();
    } catch (...) {
      note_failure();
    }
  }
  // The same for work that is collective over leaders().
  template <class Work>
  void lead_together(Work work) {
    if (is_only_one()) return lead(work);
    if (!leads() || state_.all_know) return;
    try {
      leaders().together([&] {
        raise_own_failure();
        work();
      });
    } catch (const Ranks::Elsewhere& failure) {
      state_ = {Error(Cause::other_rank, failure.what()), true};
    } catch (...) {
      note_failure();
      state_.all_know = true;
    }
  }
  // The same for work that passes halos between the leaders, and nothing else. A leader that has stopped does it too,
  // and calls raise_own_failure() where a halo tells its neighbours.
  template <class Work>
  void lead_with_neighbours(Work work) {
    if (is_only_one()) return lead(work);
    try {
      if (leads() && !state_.all_know) work();
    } catch (...) {
      note_failure();
    }
  }
  void raise_own_failure() const {
    if (has_stopped()) throw state_.failure.value();
  }
  // Unless the condition holds on all ranks, the leaders fail for that reason, as unsupported.
  bool require(bool condition, const char* otherwise);

  // The next five are not collective. The first says whether this rank is a leader that does no more work.
  bool has_stopped() const { return state_.failure.has_value(); }
  void stop(const Error& failure) {
    if (leads() && !has_stopped()) state_.failure = failure;
  }
  // An operation that PETSc has called must not fail on one rank alone, if the host can make up for it. So it offers
  // its failure to the group that is leading or guarding, and returns as if it had worked if that takes it. A guard
  // takes no failure that touches a named object, since nothing would do that operation again.
  static bool take_failure(const Error& failure, bool touches_named_object = false);
  static ScopedValue<Group*> guard(Group& group) { return {guarding_, &group}; }
  // Throws the failure that the guarding group has taken, so that no more work is begun.
  static void require_working();
  // A leader that has failed adds this to a reduction. NaN ends a Krylov solve on all ranks at once. Set-ups and
  // eigensolvers would raise an error at that, so they get a number and run on until the ranks next agree.
  static Real failed_sum();
  // Collective. Sums inner products, or gives all ranks failed_sum() if one `has_failed`. SLEPc would raise an error at
  // the others' parts alone, which need not add up to a positive number.
  static void sum_products(MPI_Comm comm, PetscScalar* values, PetscInt count, bool has_failed);

  // Ranks that wait long in these three leave their cores to the leader's threads.
  void wait_for_leaders() const {
    if (is_shared_) wait_asleep(comm_);
  }
  bool has_failed() const;
  // Throws a leader's failure on all ranks, and makes the leaders work again.
  void raise_failure();

  // Between the members' own memory and an array on the device. That is null except on a leader that still works.
  // fill(to, first, count) writes a part of this rank's items; it is given them in order.
  template <class T, class Fill>
  void upload(const Displacements& displs, T* array, Fill fill) {
    if (!ring_) return lead([&] { upload_own(displs.back(), array, fill); });
    ring_->upload(displs, sizeof(T), array, attempt(), [&](void* room, std::int64_t first, std::int64_t count) {
      fill(static_cast<T*>(room), first, count);
    });
  }
  template <class T>
  void upload(const Displacements& displs, T* array, const T* own) {
    upload(displs, array, [&](T* to, std::int64_t first, std::int64_t count) { std::copy_n(own + first, count, to); });
  }
  template <class T>
  void download(const Displacements& displs, const T* array, T* own) {
    if (!ring_) return lead([&] { device().download(own, array, sizeof(T) * displs.back()); });
    ring_->download(displs, sizeof(T), array, attempt(), own);
  }

  // Not collective, for a group that is shared.
  Loans& loans() { return ring_->loans(); }

  // Into a new buffer, which is empty except on a leader.
  template <class T, class Fill>
  Buffer<T> gather(const Displacements& displs, Fill fill) {
    Buffer<T> all;
    lead([&] { all = Buffer<T>(device(), static_cast<std::size_t>(size_for_device(displs.back()))); });
    upload(displs, all.data(), fill);
    return all;
  }

  // Places in this rank's part of an array that is spread `within` the group, as places in the whole.
  template <class Place>
  Buffer<Index> gather_places(const std::vector<Place>& places, const Displacements& within) {
    return gather<Index>(displacements_of(static_cast<std::int64_t>(places.size())),
                         [&](Index* to, std::int64_t first, std::int64_t count) {
                           for (std::int64_t k = 0; k < count; ++k)
                             to[k] = static_cast<Index>(within[member_] + places[first + k]);
                         });
  }

  // Kernels step a little past an array's end.
  static constexpr Index kMostEntries = kMaxIndex - 4096;
  // Refuses more than a device's indices can count.
  static Index size_for_device(std::int64_t count);

  std::optional<bool> have_gpus;  // start_devices() keeps its answer here,
  std::optional<Machine> rates;   // and learn_rates() its own.

 private:
  struct State {
    std::optional<Error> failure;
    bool all_know = false;  // of the leaders
  };

  static Group* known(MPI_Comm comm, int key);
  static Group& find(MPI_Comm comm, int key);
  void join_working_leaders();
  void form();
  Blocker connect();
  void share_items(const Displacements& displs, std::size_t item_bytes, const void* own, void* all) const;
  void note_failure();
  Ring::Attempt attempt() {
    return [this](const std::function<void()>& work) { lead(work); };
  }
  template <class T, class Fill>
  static void upload_own(std::int64_t count, T* array, Fill fill) {
    std::vector<T> part(static_cast<std::size_t>(least<std::int64_t>(count, 1 << 18)));
    for (std::int64_t first = 0; first < count; first += static_cast<std::int64_t>(part.size())) {
      const std::int64_t items = least(count - first, static_cast<std::int64_t>(part.size()));
      fill(part.data(), first, items);
      device().upload(array + first, part.data(), sizeof(T) * items);
    }
  }

  static inline int generations_ = 0;
  static inline Group* leading_ = nullptr;
  static inline Group* guarding_ = nullptr;
  int key_;  // the options that it was formed by
  OwnedComm comm_, members_, leaders_;
  bool is_shared_;
  bool lacks_gpu_ = false;
  int member_;
  int number_ = 0, count_ = 0;  // of the groups
  std::vector<int> ranks_;      // of the members
  std::unique_ptr<MpiRanks> leader_ranks_;
  std::unique_ptr<Ring> ring_;  // if it is shared
  std::optional<Blocker> blocker_;
  State state_;
  int generation_ = ++generations_;
};

// A piece of work whose failure is its own. A failure from before it is put aside until its end, where the work around
// it will find that again.
class Group::Trial : graft::Immovable {
 public:
  explicit Trial(Group& group) : group_(group), before_(group.state_, {}) {}
  ~Trial() {
    if (group_.has_stopped() && !group_.is_shared()) group_.generation_ = ++generations_;
  }

 private:
  Group& group_;
  ScopedValue<State> before_;
};

// Does the work, and returns false if it has failed and a group has taken the failure.
template <class Work>
bool unless_failed(Work work, const bool& touches_named_object = false) {
  try {
    work();
    return true;
  } catch (const Error& failure) {
    if (!Group::take_failure(failure, touches_named_object)) throw;
    return false;
  }
}

// Starts the back end, and is collective the first time for these ranks. It throws on every rank if the back end fails
// on one, or if they differ in a way that would leave one waiting for ever. Returns whether they all have GPUs.
bool start_devices(MPI_Comm comm);

}  // namespace graft
