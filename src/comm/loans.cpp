#include "comm/loans.hpp"

#include <semaphore.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <utility>

#include "backend/error.hpp"

namespace graft {
namespace {

// Only a signal ends the wait early.
void await(sem_t& semaphore) {
  while (sem_wait(&semaphore) != 0) continue;
}

}  // namespace

// One rank at a time has the turn. It asks for a piece, and is answered.
struct Loans::Desk {
  sem_t turn, asked, answered;
  std::array<std::atomic<const char*>, kMostArrays> arrays;
  std::atomic<std::int64_t> bytes_read;
  const char* wanted;  // This is null to end the thread.
  std::size_t bytes;
  bool was_read;
  std::array<char, kSharedBytes - 4096> piece;
};

Loans::Loans(void* shared, bool leads) : desk_(static_cast<Desk*>(shared)) {
  static_assert(sizeof(Desk) <= kSharedBytes);
  if (!leads) return;
  sem_init(&desk_->turn, 1, 1);
  sem_init(&desk_->asked, 1, 0);
  sem_init(&desk_->answered, 1, 0);
}

Loans::~Loans() {
  if (!clerk_.joinable()) return;
  desk_->wanted = nullptr;
  sem_post(&desk_->asked);
  clerk_.join();
}

void Loans::lend(int number, const void* array, Backend& backend) {
  desk_->arrays.at(number) = static_cast<const char*>(array);
  if (clerk_.joinable()) return;
  clerk_ = std::thread([&desk = *desk_, &backend] {
    // The program's handlers expect its own threads.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    for (await(desk.asked); desk.wanted != nullptr; await(desk.asked)) {
      desk.was_read = backend.read_from_other_thread(desk.piece.data(), desk.wanted, desk.bytes);
      desk.bytes_read += static_cast<std::int64_t>(desk.bytes);
      sem_post(&desk.answered);
    }
  });
}

std::int64_t Loans::take_bytes_read() { return desk_->bytes_read.exchange(0); }

void Loans::read(int number, std::size_t offset, std::size_t bytes, void* to) {
  await(desk_->turn);
  const ScopeExit next([&] { sem_post(&desk_->turn); });
  for (std::size_t done = 0; done < bytes; done += desk_->bytes) {
    desk_->wanted = desk_->arrays.at(number) + offset + done;
    desk_->bytes = least(bytes - done, desk_->piece.size());
    sem_post(&desk_->asked);
    await(desk_->answered);
    if (!desk_->was_read) throw Error(Cause::device, "a vector could not be read from the GPU");
    std::memcpy(static_cast<char*>(to) + done, desk_->piece.data(), desk_->bytes);
  }
}

}  // namespace graft
