#include "device/host_tasks.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

#include "backend/traps.hpp"
#include "device/host_threads.hpp"

namespace graft {
namespace {

// Ends a task whose helpers have failed. Their own exception is the one that the caller gets.
struct Abandoned : std::exception {};

}  // namespace

void HostTasks::run(int threads, const std::function<void(HostTasks&)>& work) {
  HostTasks tasks(threads);
  cpu_set_t callers_cores;
  (void)sched_getaffinity(0, sizeof callers_cores, &callers_cores);
#pragma omp parallel num_threads(threads)
  {
    // A thread may be older than the caller's loan of other ranks' cores.
    const OnCores anywhere(callers_cores);
    const NoTraps quietly;
#pragma omp single
    tasks.attempt([&] { work(tasks); });
  }
  if (tasks.failure_) std::rethrow_exception(tasks.failure_);
}

void HostTasks::attempt(const std::function<void()>& work) noexcept {
  try {
    if (!has_failed_) work();
  } catch (...) {
    if (!has_failed_.exchange(true)) failure_ = std::current_exception();
  }
}

void HostTasks::start(const std::function<void()>& work) {
  const std::function<void()> kept = work;  // NOLINT(performance-unnecessary-copy-initialization): it outlives the call
#pragma omp task firstprivate(kept)
  attempt(kept);
}

void HostTasks::for_ranges(Index count, Index length, const std::function<void(Index, Index)>& work) {
  if (count <= length) return work(0, count);
  // With many more tasks than threads, an OpenMP runtime may run them all itself. So each task takes several ranges.
  std::atomic<std::int64_t> next = 0;
  const auto take_ranges = [&] {
    for (std::int64_t first = 0; (first = next.fetch_add(length)) < count;)
      work(static_cast<Index>(first), static_cast<Index>(least<std::int64_t>(first + length, count)));
  };
#pragma omp taskgroup
  {
    for (int helper = 1; helper < least(threads_, ceil_div(count, length)); ++helper) start(take_ranges);
    attempt(take_ranges);
  }
  if (has_failed_) throw Abandoned();
}

int HostTasks::thread() {
#ifdef _OPENMP
  return omp_get_thread_num();
#else
  return 0;
#endif
}

}  // namespace graft
