// A sweep as one kernel with no barrier between levels.
#include "backend/cuda/sweep_results.cuh"
#include "backend/kernels/list.hpp"

namespace graft::cuda {
namespace {

// The lanes that share a row. Their warp has rows of one level only, so it never waits for itself.
class Team {
 public:
  // The block's own results, from the slot `first_near` on, are also in its shared memory, which is quicker.
  __device__ Team(const Bundle& bundle, Word* far, Word* near, Index first_near)
      : far_(far), near_(near), first_near_(first_near), gate_(bundle.gate), lanes_(1 << bundle.shift) {
    busy_ = kAllLanes >> (kWarp - (bundle.rows << bundle.shift));
  }

  __device__ Index lane() const { return static_cast<Index>(threadIdx.x) & (lanes_ - 1); }
  __device__ Index lanes() const { return lanes_; }
  __device__ bool leads() const { return lane() == 0; }

  template <int N>
  __device__ void await(const Index (&slot)[N], Scalar (&value)[N]) {
    // Warps that are levels ahead watch one word each, and so leave the cache's bandwidth to those whose turn it is.
    if (gate_ >= 0) {
      while (look(place(gate_)) == kAbsent) {
      }
      gate_ = -1;
    }
    watch(slot, value, [&](Index s) { return place(s); });
  }

  __device__ void publish(Index slot, Scalar value) const {
    if (!leads()) return;
    show(far_ + std::int64_t{slot} * kWords, value, near_ + (slot - first_near_) * kWords);
  }

  __device__ Scalar sum(Scalar part) const { return sum_over(busy_, lanes_, part); }

  __device__ void meet() const {
    if (lanes_ > 1) __syncwarp(kAllLanes >> (kWarp - lanes_) << (threadIdx.x % kWarp - lane()));
  }

  __device__ void fence() const {
    __threadfence();
    meet();
  }

 private:
  __device__ const Word* place(Index slot) const {
    return slot >= first_near_ ? near_ + (slot - first_near_) * kWords : far_ + std::int64_t{slot} * kWords;
  }

  Word* far_;
  Word* near_;
  Index first_near_;
  Index gate_;
  Index lanes_;
  unsigned busy_;
};

// Blocks draw runs of bundles in order, so all that a block waits for is in the hands of blocks that are running.
template <class Body>
__global__ void __launch_bounds__(kThreads)
    rows_as_they_become_ready(const __grid_constant__ Body body, const Schedule schedule, unsigned* tickets) {
  __shared__ Word near[kThreads * kWords];
  __shared__ unsigned drawn;
  constexpr unsigned warps = kWarps;
  const auto bundles = static_cast<unsigned>(schedule.bundles);
  const unsigned runs = ceil_div(bundles, warps);
  for (;;) {
    // Each block draws one blank, and the last of those leaves the counter at zero for the next sweep.
    if (threadIdx.x == 0) drawn = atomicInc(tickets, runs + gridDim.x - 1);
    for (int w = 0; w < kWords; ++w) near[threadIdx.x * kWords + w] = kAbsent;
    __syncthreads();
    const unsigned run = drawn;
    if (run >= runs) return;
    const unsigned mine = run * warps + threadIdx.x / kWarp;
    if (mine < bundles) {
      const Bundle bundle = schedule.bundle[mine];
      Team team(bundle, reinterpret_cast<Word*>(schedule.result), near, schedule.bundle[run * warps].first);
      const auto row = static_cast<Index>(threadIdx.x % kWarp >> bundle.shift);
      if (row < bundle.rows) body(bundle.first + row, team);
    }
    __syncthreads();
  }
}

void launch_levels(const Sweep& sweep, unsigned* tickets, const LaunchContext& context) {
  const Schedule& schedule = sweep.schedule;
  constexpr int kLevelsAhead = 8;
  constexpr int kSpareBlocks = 4;
  constexpr int kResidentBlocks = 8;
  // Enough blocks to have the next few levels' rows loaded; more would only add to the watching.
  const int ahead = kLevelsAhead * ceil_div(schedule.widest, kWarps) + kSpareBlocks;
  const int blocks = least(ahead, least(context.multiprocessors * kResidentBlocks, ceil_div(schedule.bundles, kWarps)));
  Sweeps::dispatch(sweep.kind, sweep.level, [&](const auto& level) {
    rows_as_they_become_ready<<<blocks, kThreads, 0, context.stream>>>(level.body, schedule, tickets);
  });
}

}  // namespace

void launch_sweep(const Sweep& sweep, unsigned* tickets, const LaunchContext& context) {
  const Schedule& schedule = sweep.schedule;
  check(cudaMemsetAsync(schedule.result, 0xFF, sizeof(Scalar) * schedule.rows, context.stream), "prepare a sweep");
  (schedule.strands > 0 ? launch_strands : launch_levels)(sweep, tickets, context);
  check(cudaGetLastError(), "launch a sweep");
}

}  // namespace graft::cuda
