// Clocks that wait for the device, and the lock that keeps concurrent cases off it meanwhile.
//
// A time is the median of 7 batches of about 20 ms, or of 3 long ones. Each product reads the one before it, so none
// can be skipped. Concurrent cases still share the host, so take set-up times and stock AIJ's from a run with one job.
#pragma once

#include <functional>
#include <vector>

#include "contender.hpp"
#include "record.hpp"

namespace bench {

// Sorts the samples.
double median(std::vector<double>& samples);

// Gives the slowest rank's seconds, for work that leaves nothing running on a device.
double seconds_of(const std::function<void()>& work);

// Ends the process with SIGALRM after -bench_time_limit seconds, not counting waits for a DeviceLock.
void start_time_limit();

// Holds the file that -bench_lock names, for all ranks. Stock AIJ needs no device and takes no lock.
class DeviceLock {
 public:
  explicit DeviceLock(const Contender& contender);
  ~DeviceLock();
  DeviceLock(const DeviceLock&) = delete;
  DeviceLock& operator=(const DeviceLock&) = delete;

 private:
  int file_ = -1;
};

// Times work whose last output is `result`: the slowest rank's seconds, less what a wait costs on an idle device.
class Stopwatch {
 public:
  Stopwatch(const Contender& contender, Vec result);

  double time(const std::function<void()>& work) const;

  // Calls work(count) in batches of at most `most`, and records the median seconds of one of `units` parts of one
  // repetition, the batches' spread, and Graft's launches and waits for each such part.
  void measure(const std::function<void(int)>& work, int most, double units, Record& record) const;

 private:
  const Contender& contender_;
  Vec result_;
  double idle_wait_ = 0;
};

// Stock AIJ's work is not repeated once it has taken this many seconds.
constexpr double kLongForStock = 0.1;

}  // namespace bench
