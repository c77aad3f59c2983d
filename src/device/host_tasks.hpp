// Irregular work on the host's threads. Its result must not depend on which thread does what, or when.
#pragma once

#include <atomic>
#include <exception>
#include <functional>

#include "backend/portable.hpp"

namespace graft {

class HostTasks {
 public:
  // Returns when the work and all tasks that it has started have ended, and throws what any of them threw.
  static void run(int threads, const std::function<void(HostTasks&)>& work);

  // Lets any thread do the work later.
  void start(const std::function<void()>& work);
  // Calls work(first, end) for ranges that cover [0, count), and waits for them. All but the last have `length` items.
  void for_ranges(Index count, Index length, const std::function<void(Index first, Index end)>& work);

  // A task can keep scratch memory under its thread's number, while it starts and awaits no others.
  int threads() const { return threads_; }
  static int thread();

 private:
  explicit HostTasks(int threads) : threads_(threads) {}
  void attempt(const std::function<void()>& work) noexcept;

  int threads_;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
};

}  // namespace graft
