// The ranks of a communicator that have one GPU between them. The first of them, their *leader*, is the only one to
// start it, and works for all.
//
// A leader that fails goes on taking part in what is collective, and does no more work, until raise_failure().
#pragma once

#include <optional>

#include "comm/mpi_ranks.hpp"
#include "comm/ring.hpp"
#include "device/buffer.hpp"
#include "petsc/runtime.hpp"

namespace graft {

// Whether any ranks may have to share; and how many do so for certain. The same on all ranks.
bool may_share();
int ranks_a_device();
// False for a rank that is known to leave its GPU to another.
bool may_lead();

// Where each member's part of an array begins, and the total.
using Displacements = std::vector<std::int64_t>;

// All its calls are collective over the communicator, unless they say otherwise.
class Group {
 public:
  // Null if no two of its ranks share a device.
  static std::shared_ptr<Group> of(MPI_Comm comm);
  // For the end of PETSc, which a communicator may outlive.
  static void close_all();

  Group(MPI_Comm comm, OwnedComm alike);

  // Starts the leaders' devices, the first time. The calls below need that. Returns why they cannot be used, or
  // nothing.
  const std::string& start();

  // These are not collective.
  MPI_Comm comm() const { return comm_; }
  MPI_Comm members() const { return members_; }
  int member() const { return member_; }
  bool leads() const { return member_ == 0; }
  bool is_only_one() const { return count_ == 1; }
  Ranks& leaders() const { return *leader_ranks_; }
  // Differs between groups, and changes with each failure, after which nothing that a leader has made can be trusted.
  int generation() const { return generation_; }

  // Not collective. For an array that is spread over all ranks as `ranges` says: the parts of this group's members; and
  // where each rank's part begins if the groups follow each other, and the total.
  Displacements displacements_in(const PetscInt* ranges) const;
  std::vector<std::int64_t> starts_by_groups(const PetscInt* ranges) const;
  // From each member's own count.
  Displacements displacements_of(std::int64_t count) const;
  // The members' lists one after another, on each of them.
  template <class T>
  std::vector<T> allgatherv(const std::vector<T>& own) const {
    const Displacements bytes = displacements_of(static_cast<std::int64_t>(own.size() * sizeof(T)));
    std::vector<T> all(bytes.back() / sizeof(T));
    share_bytes(bytes, own.data(), all.data());
    return all;
  }
  // The greatest that divides the members' numbers, or 1 if all are zeros.
  Index common_divisor(Index own) const;

  // Not collective. Only a leader does the work.
  template <class Work>
  void lead(Work work) {
    if (!leads() || failure_ || stopped_) return;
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
    if (!leads() || stopped_) return;
    try {
      leaders().together([&] {
        if (failure_) throw Error(*failure_);
        work();
      });
    } catch (const Ranks::Elsewhere&) {
      stopped_ = true;
    } catch (...) {
      note_failure();
      stopped_ = true;
    }
  }

  // Unless the condition holds on all ranks, the leaders fail for that reason, as unsupported.
  bool require(bool condition, const char* otherwise);

  // Not collective: whether this rank is a leader that does no more work.
  bool has_stopped() const { return failure_ || stopped_; }
  // Ranks that wait long in these three leave their cores to the leader's threads.
  void wait_for_leaders() const;
  bool has_failed() const;
  // Throws a leader's failure on all ranks, and makes the leaders work again.
  void raise_failure();

  // Between the members' own memory and an array on the device. That is null except on a leader that still works.
  // fill(to, first, count) writes a part of this rank's items; it is given them in order.
  template <class T, class Fill>
  void upload(const Displacements& displs, T* array, Fill fill) {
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
    ring_->download(displs, sizeof(T), array, attempt(), own);
  }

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

  // Refuses, as unsupported, more than a device's indices can count.
  static Index size_for_device(std::int64_t count);

 private:
  void form();
  void share_bytes(const Displacements& displs, const void* own, void* all) const;
  void note_failure();
  Ring::Attempt attempt() {
    return [this](const std::function<void()>& work) { lead(work); };
  }

  static inline int generations_ = 0;

  MPI_Comm comm_;
  OwnedComm alike_, members_, leaders_;
  int member_ = 0;
  int count_ = 0;               // of groups
  std::vector<int> leader_of_;  // each rank
  std::vector<int> ranks_;      // of the members
  std::unique_ptr<MpiRanks> leader_ranks_;
  std::unique_ptr<Ring> ring_;
  std::optional<std::string> obstacle_;
  std::optional<Error> failure_;  // its own
  bool stopped_ = false;          // and all leaders know of that
  int generation_ = ++generations_;
};

}  // namespace graft
