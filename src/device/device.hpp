// A back end, with what every back end shares: counters, the pool, staging and the queue of deferred work.
// Calls here go straight to the back end, past the queue; vectors' memory for them comes from Span::device().
#pragma once

#include "backend/backend.hpp"
#include "backend/kernels/list.hpp"
#include "device/counters.hpp"
#include "device/pool.hpp"
#include "device/queue.hpp"
#include "device/staging.hpp"

namespace graft {

enum class Activity { upload, download, build_format, fill_format };

// Told when an activity begins and ends, to time it.
using ActivityLog = void (*)(Activity activity, bool begins);

class Device {
 public:
  explicit Device(std::unique_ptr<Backend> backend, ActivityLog log = nullptr)
      : backend_(std::move(backend)), log_(log), pool_(*backend_, queue_, counters_), staging_(*this), queue_(*this) {}

  ~Device() { close(); }
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  // Frees all memory and ends the back end. What was made on the device can then only be destroyed.
  void close() noexcept;
  bool is_open() const { return backend_ != nullptr; }

  Backend& backend() { return *backend_; }
  const BackendInfo& info() const { return backend_->info(); }
  const Counters& counters() const { return counters_; }
  // For what has come to the host in another way than through this.
  void count_download(std::int64_t bytes) { counters_.bytes_to_host += bytes; }
  Pool& pool() { return pool_; }
  Queue& queue() { return queue_; }
  void log(Activity activity, bool begins) const {
    if (log_ != nullptr) log_(activity, begins);
  }

  template <class Body>
  void for_each(Index count, const Body& body) {
    if (count == 0) return;
    backend_->for_each({Kernels::id<Body>(), count, &body});
    count_launch();
  }

  template <class Body>
  void sweep(const Schedule& schedule, const Body& body) {
    if (schedule.rows == 0) return;
    using Level = InLevel<Body>;
    Level level{body, schedule.result};
    counters_.kernel_launches +=
        backend_->sweep({schedule, Sweeps::id<Level>(), Kernels::id<Level>(), &level, &level.first});
  }

  // Waits for the result.
  template <class Reducer>
  typename Reducer::Value reduce(Index count, const Reducer& reducer) {
    typename Reducer::Value value = Reducer::identity();
    if (count > 0) reduce({Reducers::id<Reducer>(), count, &reducer}, &value, sizeof value);
    return value;
  }

  // See teams.hpp.
  void for_teams(const TeamLaunch& teams);
  void exclusive_scan(Index* data, Index count);
  void sort(const Pairs& pairs);
  // Any size may be 0.
  void multiply(const DenseProduct& product);
  // None of its sizes is 0.
  void multiply_singles(const DenseProductOf<Single>& product) {
    backend_->multiply_singles(product);
    count_launch();
  }
  void run(const Program& program, Scalar* results);
  void run(const MatrixView& matrix, const Product& product, const Program& program, Scalar* results) {
    backend_->run(matrix, product, program, results);
    count_launch(program.reductions);
  }

  // For work that reaches the back end by another way.
  void count_launch(int reductions = 0);

  // With any host memory. The host's side is free, or complete, on return.
  void upload(void* to, const void* from, std::size_t bytes);
  void upload(void* to, std::size_t bytes, const Staging::Source& source);
  void download(void* to, const void* from, std::size_t bytes);

  // With pinned memory, and without waiting.
  void copy(void* to, const void* from, std::size_t bytes, Direction direction);
  void* allocate_pinned(std::size_t bytes);

  Fence record() { return backend_->record(); }
  void wait(Fence fence);
  // Runs deferred work too.
  void synchronize();

  bool has_failed = false;  // in work that the host has then done in its place

 private:
  void reduce(const Launch& launch, void* value, std::size_t bytes);

  std::unique_ptr<Backend> backend_;
  ActivityLog log_;
  Counters counters_;
  Fence reached_ = 0;
  Pool pool_;
  Staging staging_;
  Queue queue_;
};

// Shows a stretch of work to the activity log.
class Logged {
 public:
  Logged(Device& device, Activity activity) : device_(device), activity_(activity) { device.log(activity, true); }
  ~Logged() { device_.log(activity_, false); }
  Logged(const Logged&) = delete;
  Logged& operator=(const Logged&) = delete;

 private:
  Device& device_;
  Activity activity_;
};

// Shows a stretch of work to a GPU profiler.
class ProfilerRange {
 public:
  ProfilerRange(Device& device, const char* name) : backend_(device.backend()) { backend_.push_range(name); }
  ~ProfilerRange() { backend_.pop_range(); }
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;

 private:
  Backend& backend_;
};

}  // namespace graft
