// Defers vector operations and products until something needs their results, then runs them as few kernels.
// Operations that share no memory with what is needed go on waiting, to join a later kernel that reads what they read.
//
// A run of element-wise operations and the reductions after it become one program, and a product takes the program that
// follows it unless that writes its input. So an iteration of CG with Jacobi is three kernels and two waits:
//   x += a*p, left from the last;  p = z + b*p
//   w = A*p;  p.w
//   r -= a*w;  z = r/d;  |z|, and z.r by the Forecast
// An operation that fails is reported, by name, from the call that made it run.
#pragma once

#include <optional>
#include <vector>

#include "backend/error.hpp"
#include "device/forecast.hpp"
#include "device/operation.hpp"

namespace graft {

class Device;

class Queue {
 public:
  explicit Queue(Device& device) : device_(device) {}

  // Without it every operation runs by itself, at once.
  void set_fusion(bool on);

  void push(const Operation& operation);
  void reduce(const char* name, Index size, const Reduction* wanted, int count, Scalar* results);

  // Runs what must come before an access to this memory from outside the queue.
  void settle(const Region& region, Intent intent);
  // The same for memory about to be freed. A failure is kept for the next call that can report it.
  void retire(const Region& region) noexcept;
  // Before a matrix changes or goes.
  void flush_products();
  void retire_products() noexcept;
  void flush();
  void discard() noexcept {
    pending_.clear();
    lost_work_.reset();
  }
  bool is_running() const { return running_; }

 private:
  using Selection = unsigned;  // a bit for each pending operation
  static constexpr std::size_t kSelectionBits = 32;
  static constexpr std::size_t kCapacity = 12;

  struct Reductions {
    const char* name = nullptr;
    Index size = 0;
    const Reduction* list = nullptr;
    int count = 0;
    Scalar* results = nullptr;
  };

  // Those that pass the test, and all that are connected to them by shared memory.
  template <class Test>
  Selection select(Test test) const;
  Selection with_connected(Selection chosen) const;
  void run(Selection chosen, const Reductions& reductions);
  template <class Test>
  void run_or_drop(Test test) noexcept;
  void reduce_at_once(const char* name, Index size, const Reduction* wanted, int count, Scalar* results);
  void remove(Selection chosen);
  void report_lost_work();

  Device& device_;
  bool fusion_ = false;
  bool running_ = false;
  std::vector<Operation> pending_;
  Forecast forecast_;
  std::optional<Error> lost_work_;
};

}  // namespace graft
