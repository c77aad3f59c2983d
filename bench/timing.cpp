#include "timing.hpp"

#include <fcntl.h>
#include <graft.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <system_error>
#include <vector>

namespace bench {

double median(std::vector<double>& samples) {
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

double seconds_of(const std::function<void()>& work) {
  MPI_Barrier(PETSC_COMM_WORLD);
  const auto start = std::chrono::steady_clock::now();
  work();
  return over_ranks(MPI_MAX, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

void start_time_limit() { alarm(static_cast<unsigned>(integer_option("-bench_time_limit", 0))); }

DeviceLock::DeviceLock(const Contender& contender) {
  const std::string path = text_option("-bench_lock");
  if (path.empty() || contender.is_stock()) return;
  const unsigned seconds_left = alarm(0);
  int error = 0;
  if (is_first_rank()) {
    file_ = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file_ < 0 || flock(file_, LOCK_EX) != 0) error = errno;
  }
  MPI_Bcast(&error, 1, MPI_INT, 0, PETSC_COMM_WORLD);
  alarm(seconds_left);
  if (error != 0) {
    if (file_ >= 0) close(file_);
    throw std::system_error(error, std::generic_category(), "cannot lock " + path);
  }
}

DeviceLock::~DeviceLock() {
  if (file_ >= 0) close(file_);
}

Stopwatch::Stopwatch(const Contender& contender, Vec result) : contender_(contender), result_(result) {
  std::vector<double> waits(5);
  for (double& wait : waits) wait = time([] {});
  idle_wait_ = median(waits);
}

double Stopwatch::time(const std::function<void()>& work) const {
  contender_.wait(result_);
  const double seconds = seconds_of([&] {
    work();
    contender_.wait(result_);
  });
  return std::max(0.0, seconds - idle_wait_);
}

void Stopwatch::measure(const std::function<void(int)>& work, int most, double units, Record& record) const {
  constexpr double kBatchSeconds = 0.02;
  const double once = time([&] { work(1); });
  const int count = static_cast<int>(std::clamp(kBatchSeconds / once, 1.0, static_cast<double>(most)));
  std::vector<double> batches(once > 2 * kBatchSeconds ? 3 : 7);

  GraftCounters before{};
  GraftCounters after{};
  GraftCounters flushed{};
  for (double& batch : batches) {
    batch = time([&] {
      check(GraftGetCounters(&before));
      work(count);
      check(GraftGetCounters(&after));
    });
  }
  // The stopwatch's wait is not the work's, but the deferred launches that it sets off are.
  check(GraftGetCounters(&flushed));

  const double parts = count * units;
  const double middle = median(batches);
  record.set("seconds", middle / parts);
  // The range of the batches next to the median: one disturbed batch moves neither it nor the median.
  record.set("spread", (batches[batches.size() / 2 + 1] - batches[batches.size() / 2 - 1]) / middle);
  if (contender_.is_graft()) {
    record.set("launches", static_cast<double>(flushed.kernel_launches - before.kernel_launches) / parts);
    record.set("waits", static_cast<double>(after.host_waits - before.host_waits) / parts);
    record.set("fallbacks", static_cast<double>(flushed.host_fallbacks - before.host_fallbacks) / parts);
  }
}

}  // namespace bench
