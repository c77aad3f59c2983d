// Copies between the ranks of a node and the device of the first, through memory that they share. Each rank has two
// slots there, and fills or empties one while the device works on the other.
//
// It is a System V segment: that takes no room in /dev/shm, and is marked for removal at once, so it goes with the last
// of its users however they end.
#pragma once

#include <mpi.h>

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "comm/loans.hpp"

namespace graft {

class Device;

// All its calls are collective.
class Ring : Immovable {
 public:
  // Runs a step on the device, on the first rank alone, and does not throw.
  using Attempt = std::function<void(const std::function<void()>&)>;
  using Fill = std::function<void(void* room, std::int64_t first, std::int64_t count)>;

  explicit Ring(MPI_Comm comm);
  ~Ring();

  // Whether this rank has the memory.
  bool is_shared() const { return memory_ != nullptr; }

  // Not collective. They have a part of that memory to themselves.
  Loans& loans() { return loans_.value(); }

  // Rank r has the array's items from starts[r] up to starts[r + 1].
  void upload(const std::vector<std::int64_t>& starts, std::size_t item_bytes, void* array, const Attempt& attempt,
              const Fill& fill);
  void download(const std::vector<std::int64_t>& starts, std::size_t item_bytes, const void* array,
                const Attempt& attempt, void* own);

 private:
  struct Rounds;

  std::size_t bytes_of_slots() const { return 2 * slot_bytes_ * static_cast<std::size_t>(ranks_); }
  char* slot(int half, int rank) const {
    return memory_ + static_cast<std::size_t>(half * ranks_ + rank) * slot_bytes_;
  }
  void start_copies(const Rounds& rounds, std::int64_t round, int half, char* array, Direction direction);
  void meet() const;
  void await_copies(int half, const Attempt& attempt);

  MPI_Comm comm_;
  int rank_, ranks_;
  std::size_t slot_bytes_;
  char* memory_ = nullptr;
  std::optional<Loans> loans_;
  Device* pinned_for_ = nullptr;
  int half_ = 0;                                            // the next to be used, which the device has done with
  std::array<std::optional<Fence>, 2> in_use_until_{0, 0};  // empty if a failure came between two copies
};

}  // namespace graft
