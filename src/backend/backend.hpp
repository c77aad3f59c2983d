// The seam: all that Graft asks of a device. Work runs in the order given, and may run after the call returns.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <variant>

#include "backend/dense.hpp"
#include "backend/error.hpp"
#include "backend/kernels/product.hpp"
#include "backend/kernels/sweep.hpp"

namespace graft {

enum class Direction { to_device, to_host, within_device };

// A point in the order of work. Later ones are greater, and 0 lies before all work.
using Fence = std::uint64_t;

struct BackendInfo {
  std::string name;
  std::string device;               // in words, for reports
  int device_index = 0;             // among the node's visible devices
  std::string device_identity;      // of a GPU: the same for all its users on a node, whatever index each sees
  int threads = 1;                  // of the host, where the work runs there
  bool shares_host_memory = false;  // then work is also done when its call returns
  bool is_gpu = false;
  bool orders_allocations = false;
  bool serves_other_threads = false;
  bool combines_inputs = false;   // of products with padded slices
  bool runs_strands = false;      // otherwise a sweep goes by its levels alone
  bool has_tensor_tiles = false;  // Its own products of tiles are then nearly as fast as a library's large ones.
  int pooled_teams = 0;           // So many teams at once may take their scratch from the pool.
  std::string vendor_format;      // the name of what vendor_matrix() gives; empty if there is none
  bool prefers_vendor = false;    // to Graft's formats, unless one is asked for
  int reductions_after_slices = ShortProgram::kMaxReductions;  // the most that a sliced product can absorb
};

// The start of a GPU's UUID, as vendors' tools print it.
inline std::string device_identity(const char* uuid) {
  std::string text;
  for (int b = 0; b < 6; ++b) {
    const auto byte = static_cast<unsigned char>(uuid[b]);
    if (b == 4) text += '-';
    for (const unsigned digit : {byte / 16U, byte % 16U}) text += "0123456789abcdef"[digit];
  }
  return text;
}

// One of the bodies in kernels/list.hpp, to be called for 0 <= i < count in any order.
struct Launch {
  int kernel;
  Index count;
  const void* body;
};

// One of the bodies in kernels/team_list.hpp, to be called for each item by a team of about `lanes` lanes.
struct TeamLaunch {
  static constexpr std::size_t kMostScratchBytes = std::size_t{128} << 20U;

  Launch launch;
  int lanes;
  std::size_t scratch_bytes;  // for each team

  // How many teams to run at once, where their scratch must be allocated.
  Index workers(Index most) const {
    const std::size_t affordable =
        greatest<std::size_t>(1, kMostScratchBytes / greatest<std::size_t>(scratch_bytes, 1));
    return static_cast<Index>(least<std::size_t>(affordable, least(most, launch.count)));
  }
};

// A body to be called for each slot of a schedule, after those whose results it awaits.
struct Sweep {
  Schedule schedule;
  int kind;           // in the list Sweeps
  int kernel;         // in the list Kernels
  const void* level;  // the body within an InLevel
  Index* first;       // that object's
};

// Gives device memory that lasts for the work of one call.
using Workspace = std::function<void*(std::size_t bytes)>;

// Keys from 0 up to `key_bound`, each with a value.
struct Pairs {
  Index* keys;
  Index* values;
  Index count;
  Index key_bound;
};

// A vendor library's product over CSR arrays that outlive it, and do not change.
class VendorMatrix {
 public:
  static constexpr std::size_t kAlignment = 16;  // of x and y, in bytes

  virtual ~VendorMatrix() = default;
  // y = alpha*A*x + beta*y; beta == 0 does not read y.
  virtual void multiply(Scalar alpha, const Scalar* x, Scalar beta, Scalar* y) = 0;
  virtual std::size_t workspace_bytes() const = 0;
};

using MatrixView = std::variant<SlicedView, JaggedView, TiledView>;

class Backend {
 public:
  virtual ~Backend() = default;

  const BackendInfo& info() const { return info_; }

  // Null unless the application has ended the device's runtime. All memory, pinned too, is then gone: releases do
  // nothing, and all else throws.
  virtual const char* why_lost() const noexcept { return nullptr; }

  // Null when the memory is exhausted. A release waits for the work that uses the block.
  virtual void* allocate(std::size_t bytes) = 0;
  // Where info().orders_allocations: quick to get and to release, but not for MPI or the application.
  virtual void* allocate_in_order(std::size_t bytes) { return allocate(bytes); }
  virtual void release(void* block) noexcept = 0;
  virtual void* allocate_pinned(std::size_t bytes) = 0;
  virtual void release_pinned(void* block) noexcept = 0;
  // Lets copies use memory of the caller's as if it were pinned. To undo that waits for them.
  virtual void pin(void* /*host*/, std::size_t /*bytes*/) {}
  virtual void unpin(void* /*host*/) noexcept {}
  // Says that nothing may rely on what this device or host memory holds.
  virtual void invalidate(void* /*device*/, std::size_t /*bytes*/) noexcept {}
  virtual void invalidate_host(void* /*host*/, std::size_t /*bytes*/) noexcept {}

  // Brackets calls of a library that is handed device memory, such as a GPU-aware MPI.
  virtual void lend_memory(bool /*lent*/) noexcept {}

  // Where info().serves_other_threads, any thread may call this at any time, for memory that no work is changing. It
  // returns false if it fails.
  virtual bool read_from_other_thread(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/) noexcept {
    return false;
  }

  // The host's side of a copy is pinned memory.
  virtual void copy(void* to, const void* from, std::size_t bytes, Direction direction) = 0;
  virtual Fence record() = 0;
  virtual void wait(Fence fence) = 0;

  virtual void for_each(const Launch& launch) = 0;
  virtual void for_teams(const TeamLaunch& teams, const Workspace& workspace) = 0;
  virtual void exclusive_scan(Index* data, Index count, const Workspace& workspace) = 0;
  // Runs one of the Reducers, in the same order in every run, and writes its Value to device memory.
  virtual void reduce(const Launch& launch, void* result, const Workspace& workspace) = 0;
  // Sorts in place, by ascending keys. Pairs with equal keys keep their order.
  virtual void sort(const Pairs& pairs, const Workspace& workspace) = 0;

  // Returns how many launches it took.
  virtual Index sweep(const Sweep& sweep) {
    const Index* start = sweep.schedule.level_start;
    for (Index level = 0; level < sweep.schedule.levels; ++level) {
      *sweep.first = start[level];
      for_each({sweep.kernel, start[level + 1] - start[level], sweep.level});
    }
    return sweep.schedule.levels;
  }

  // Runs a program, after the product if there is one. With reductions, returns once `results` holds them; their order
  // of summation is the same in every run.
  virtual void run(const Program& program, Scalar* results) = 0;
  virtual void run(const MatrixView& view, const Product& product, const Program& program, Scalar* results) = 0;

  // None of their sizes is 0, nor is alpha.
  virtual void multiply(const DenseProduct& product) = 0;
  virtual void multiply_singles(const DenseProductOf<Single>& product) = 0;

  virtual std::unique_ptr<VendorMatrix> vendor_matrix(const CsrView& /*matrix*/, Index /*longest_row*/) {
    throw Error(Cause::unsupported, "the " + info_.name + " back end has no vendor library");
  }

  // For an application's own kernels: the runtime's stream that work runs on, if there is one; whether a pointer of the
  // application's is to the device's memory; and a wait for its work on all other streams.
  virtual void* native_stream() { return nullptr; }
  virtual bool is_device_memory(const void* /*pointer*/) { return false; }
  virtual void finish_foreign_work() {}

  // From now on, makes `length` allocations, copies and launches fail, from the `first` on. A first of 0 ends that.
  virtual void inject_faults(std::int64_t first, std::int64_t /*length*/) {
    if (first != 0) throw Error(Cause::unsupported, "-graft_fault needs -graft_backend checked");
  }

  // Names a stretch of work for a profiler.
  virtual void push_range(const char* /*name*/) {}
  virtual void pop_range() {}

 protected:
  BackendInfo info_;
};

// One of some users of GPUs, who divide them in runs.
struct Turn {
  int place = 0, places = 1;

  int among(int gpus) const { return place % places * least(gpus, places) / places; }
};

struct DeviceChoice {
  int index = -1;         // among the visible GPUs, or negative to go by the turn
  bool is_asked = false;  // for by the user
  Turn turn{};
  bool only_gpu = false;  // a module that would run on the CPU is to refuse
  // Runs deferred work. For a back end whose runtime the application is about to end.
  void (*finish_work)() noexcept = nullptr;

  // Which of the visible GPUs to use. A container may show the files of more than it has.
  int among(int count) const {
    if (index < count) return index >= 0 ? index : turn.among(count);
    if (!is_asked) throw Error(Cause::bad_size, "the driver shows only " + std::to_string(count) + " GPU(s)");
    throw Error(Cause::bad_option, "-graft_device " + std::to_string(index) + " was asked for, but only " +
                                       std::to_string(count) + " GPU(s) are visible, numbered from 0");
  }
};

// One that `has_own_memory` copies all data as a GPU would, and so can work beside other ranks' GPUs.
std::unique_ptr<Backend> make_host_backend(bool has_own_memory = false);
std::unique_ptr<Backend> make_checked_backend(int index = 0);

// What a back-end module exports as `graft_make_backend`. Throws an Error that says why it cannot run, with the
// cause `device` if another GPU might do.
using BackendFactory = Backend* (*)(const DeviceChoice&);

}  // namespace graft
