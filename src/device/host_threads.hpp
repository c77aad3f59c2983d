// Threads for passes over large host arrays, which one core reads at a fraction of a host-device transfer's speed.
#pragma once

#include <sched.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace graft {

// This rank's share of the cores that it may run on, up to a few; OMP_NUM_THREADS lowers it.
void set_host_threads(int ranks_on_node);

// For its lifetime this thread may run on all those cores.
class OnCores {
 public:
  explicit OnCores(const cpu_set_t& cores);
  ~OnCores();
  OnCores(const OnCores&) = delete;
  OnCores& operator=(const OnCores&) = delete;

 private:
  cpu_set_t own_{};
};

// The same, with threads to match.
class BorrowedCores : OnCores {
 public:
  explicit BorrowedCores(const cpu_set_t& cores);
  ~BorrowedCores();

 private:
  int threads_;
};

// How many threads a rank may run when it works for so many ranks of its node, which wait asleep meanwhile.
int threads_for_ranks(int ranks, int ranks_on_node);

// Calls work(offset, bytes) for pieces that cover [0, total). The pieces depend on `total` alone, and start at
// multiples of 4096. `work` does not throw.
void share_out(std::size_t total, const std::function<void(std::size_t offset, std::size_t bytes)>& work);

// For a pass that every thread makes over all `items`, doing its own share: how many shares are worthwhile, and a call
// of work(share) for each. `work` does not throw.
int shares_for(std::int64_t items);
void for_each_share(int shares, const std::function<void(int share)>& work);

// Asks for huge pages under a large new array, whose first use would otherwise be mostly page faults.
void prefer_huge_pages(void* array, std::size_t bytes);

// Leaves new entries as they are, so that the threads which fill an array also bear the cost of its fresh pages.
template <class T>
struct Unclearing : std::allocator<T> {
  template <class U>
  struct rebind {
    using other = Unclearing<U>;
  };
  T* allocate(std::size_t count) {
    T* array = std::allocator<T>::allocate(count);
    prefer_huge_pages(array, count * sizeof(T));
    return array;
  }
  template <class U>
  void construct(U* /*place*/) {}
  template <class U>
  void construct(U* place, const U& value) {
    *place = value;
  }
};

template <class T>
using Uncleared = std::vector<T, Unclearing<T>>;

}  // namespace graft
