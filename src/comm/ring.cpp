#include "comm/ring.hpp"

#include <sys/shm.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <random>

#include "petsc/boundary.hpp"
#include "petsc/runtime.hpp"
#include "petsc/stopwatch.hpp"

namespace graft {
namespace {

std::size_t slot_bytes_for(int ranks) {
  constexpr std::size_t kPage = 4096;
  constexpr std::size_t kRound = std::size_t{16} << 20U;
  return std::clamp(kRound / static_cast<std::size_t>(ranks) / kPage, std::size_t{64}, std::size_t{1024}) * kPage;
}

char* attach_segment(int id) {
  void* address = shmat(id, nullptr, 0);
  return reinterpret_cast<std::intptr_t>(address) == -1 ? nullptr : static_cast<char*>(address);
}

}  // namespace

// In each, every rank moves a slot's worth of its items, while it has any.
struct Ring::Rounds {
  Rounds(const std::vector<std::int64_t>& starts, std::size_t item_bytes, std::size_t slot_bytes)
      : starts(starts), item_bytes(item_bytes), each(static_cast<std::int64_t>(slot_bytes / item_bytes)) {
    for (std::size_t r = 1; r < starts.size(); ++r) count = greatest(count, ceil_div(starts[r] - starts[r - 1], each));
  }

  std::int64_t items(std::int64_t round, int rank) const {
    return std::clamp<std::int64_t>(starts[rank + 1] - starts[rank] - round * each, 0, each);
  }
  std::size_t bytes(std::int64_t items) const { return static_cast<std::size_t>(items) * item_bytes; }

  const std::vector<std::int64_t>& starts;
  std::size_t item_bytes;
  std::int64_t each;
  std::int64_t count = 0;
};

Ring::Ring(MPI_Comm comm)
    : comm_(comm), rank_(rank_in(comm)), ranks_(size_of(comm)), slot_bytes_(slot_bytes_for(ranks_)) {
  // A rank in a container of its own might find another segment under that number, so this one is marked.
  struct {
    int id;
    std::random_device::result_type mark;
  } segment{-1, 0};
  if (rank_ == 0) {
    segment = {shmget(IPC_PRIVATE, bytes_of_slots() + Loans::kSharedBytes, S_IRUSR | S_IWUSR), std::random_device()()};
    memory_ = attach_segment(segment.id);
    (void)shmctl(segment.id, IPC_RMID, nullptr);
    if (memory_ != nullptr) std::memcpy(memory_, &segment.mark, sizeof segment.mark);
  }
  check_mpi((MPI_Bcast)(&segment, sizeof segment, MPI_BYTE, 0, comm), "share memory");
  if (rank_ > 0) memory_ = attach_segment(segment.id);
  if (memory_ != nullptr && std::memcmp(memory_, &segment.mark, sizeof segment.mark) != 0) {
    (void)shmdt(std::exchange(memory_, nullptr));
  }
  if (memory_ != nullptr) loans_.emplace(memory_ + bytes_of_slots(), rank_ == 0);
  meet();
  // Each rank bears the cost of its own fresh pages, which pinning would put on the first.
  for (int half = 0; half < 2 && memory_ != nullptr; ++half) std::memset(slot(half, rank_), 0, slot_bytes_);
}

Ring::~Ring() {
  loans_.reset();
  if (pinned_for_ != nullptr && pinned_for_->is_open()) pinned_for_->backend().unpin(memory_);
  if (memory_ != nullptr) (void)shmdt(memory_);
}

// MPI does not promise that a barrier orders the accesses to memory that it does not know of.
void Ring::meet() const {
  std::atomic_thread_fence(std::memory_order_release);
  check_mpi((MPI_Barrier)(comm_), "wait for the ranks of a GPU");
  std::atomic_thread_fence(std::memory_order_acquire);
}

void Ring::start_copies(const Rounds& rounds, std::int64_t round, int half, char* array, Direction direction) {
  if (pinned_for_ == nullptr) {
    device().backend().pin(memory_, bytes_of_slots());
    pinned_for_ = &device();
  }
  in_use_until_[half].reset();
  for (int rank = 0; rank < ranks_; ++rank) {
    const std::size_t bytes = rounds.bytes(rounds.items(round, rank));
    if (bytes == 0) continue;
    char* part = array + rounds.bytes(rounds.starts[rank] + round * rounds.each);
    direction == Direction::to_device ? device().copy(part, slot(half, rank), bytes, direction)
                                      : device().copy(slot(half, rank), part, bytes, direction);
  }
  in_use_until_[half] = device().record();
}

// Also after a failure: kernels that were queued before it must not find other data than they were meant for.
void Ring::await_copies(int half, const Attempt& attempt) {
  if (pinned_for_ == nullptr || !pinned_for_->is_open()) return;
  try {
    pinned_for_->wait(in_use_until_[half] ? *in_use_until_[half] : pinned_for_->record());
  } catch (const Error& error) {
    attempt([&] { throw Error(error); });
  }
}

void Ring::upload(const std::vector<std::int64_t>& starts, std::size_t item_bytes, void* array, const Attempt& attempt,
                  const Fill& fill) {
  const Timing copying(Timed::transfers);
  const Rounds rounds(starts, item_bytes, slot_bytes_);
  for (std::int64_t round = 0; round < rounds.count; ++round, half_ = 1 - half_) {
    if (const std::int64_t items = rounds.items(round, rank_)) fill(slot(half_, rank_), round * rounds.each, items);
    await_copies(1 - half_, attempt);
    meet();
    attempt([&] { start_copies(rounds, round, half_, static_cast<char*>(array), Direction::to_device); });
  }
}

void Ring::download(const std::vector<std::int64_t>& starts, std::size_t item_bytes, const void* array,
                    const Attempt& attempt, void* own) {
  const Timing copying(Timed::transfers);
  const Rounds rounds(starts, item_bytes, slot_bytes_);
  const auto start = [&](std::int64_t round, int half) {
    if (round == rounds.count) return;
    attempt(
        [&] { start_copies(rounds, round, half, static_cast<char*>(const_cast<void*>(array)), Direction::to_host); });
  };
  start(0, half_);
  for (std::int64_t round = 0; round < rounds.count; ++round, half_ = 1 - half_) {
    // After a failure, this half's fence is an old one, and the next upload still needs the other half to be free.
    for (int half = 0; half < 2; ++half) await_copies(half, attempt);
    meet();
    start(round + 1, 1 - half_);
    const std::size_t bytes = rounds.bytes(rounds.items(round, rank_));
    if (bytes > 0) std::memcpy(static_cast<char*>(own) + rounds.bytes(round * rounds.each), slot(half_, rank_), bytes);
  }
}

}  // namespace graft
