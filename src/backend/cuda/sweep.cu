// A sweep as one kernel with no barrier between levels. A result's place holds all ones until the result arrives, and
// whoever needs it watches that place.
#include "backend/cuda/kernel_launch.cuh"
#include "backend/kernels/list.hpp"

namespace graft::cuda {
namespace {

using Word = ReductionSpace::Word;
constexpr Word kAbsent = ReductionSpace::kAbsent;
constexpr int kWords = sizeof(Scalar) / sizeof(Word);

// Unlike volatile accesses, these need not be ordered for the host or for other GPUs.
__device__ Word look(const Word* at) {
  Word word;
#if GRAFT_SINGLE
  asm volatile("ld.relaxed.gpu.b32 %0, [%1];" : "=r"(word) : "l"(at) : "memory");
#else
  asm volatile("ld.relaxed.gpu.b64 %0, [%1];" : "=l"(word) : "l"(at) : "memory");
#endif
  return word;
}

__device__ void show(Word* at, Word word) {
#if GRAFT_SINGLE
  asm volatile("st.relaxed.gpu.b32 [%0], %1;" : : "l"(at), "r"(word) : "memory");
#else
  asm volatile("st.relaxed.gpu.b64 [%0], %1;" : : "l"(at), "l"(word) : "memory");
#endif
}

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

  template <int N>
  __device__ void await(const Index (&slot)[N], Scalar (&value)[N]) {
    // Warps that are levels ahead watch one word each, and so leave the cache's bandwidth to those whose turn it is.
    if (gate_ >= 0) {
      while (look(place(gate_)) == kAbsent) {
      }
      gate_ = -1;
    }
    Word word[N * kWords];
#pragma unroll
    for (int w = 0; w < N * kWords; ++w) word[w] = slot[w / kWords] < 0 ? 0 : kAbsent;
    for (bool missing = true; missing;) {
#pragma unroll
      for (int w = 0; w < N * kWords; ++w) {
        if (word[w] == kAbsent) word[w] = look(place(slot[w / kWords]) + w % kWords);
      }
      missing = false;
#pragma unroll
      for (int w = 0; w < N * kWords; ++w) missing |= word[w] == kAbsent;
    }
    memcpy(value, word, sizeof word);
  }

  __device__ void publish(Index slot, Scalar value) const {
    Word word[kWords];
    memcpy(word, &value, sizeof value);
#pragma unroll
    for (int w = 0; w < kWords; ++w) {
      // The marker is a NaN, and so is its neighbour.
      const Word shown = least(word[w], kAbsent - 1);
      show(far_ + std::int64_t{slot} * kWords + w, shown);
      static_cast<volatile Word*>(near_)[(slot - first_near_) * kWords + w] = shown;
    }
  }

  __device__ Real sum(Real part) const {
    for (int distance = lanes_ / 2; distance > 0; distance /= 2) part += __shfl_xor_sync(busy_, part, distance);
    return part;
  }
#if GRAFT_COMPLEX
  __device__ Complex sum(Complex part) const { return {sum(part.re), sum(part.im)}; }
#endif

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

}  // namespace

void launch_sweep(const Sweep& sweep, unsigned* tickets, const LaunchContext& context) {
  const Schedule& schedule = sweep.schedule;
  constexpr int kLevelsAhead = 8;
  constexpr int kSpareBlocks = 4;
  constexpr int kResidentBlocks = 8;
  // Enough blocks to have the next few levels' rows loaded; more would only add to the watching.
  const int ahead = kLevelsAhead * ceil_div(schedule.widest, kWarps) + kSpareBlocks;
  const int blocks = least(ahead, least(context.multiprocessors * kResidentBlocks, ceil_div(schedule.bundles, kWarps)));
  check(cudaMemsetAsync(schedule.result, 0xFF, sizeof(Scalar) * schedule.rows, context.stream), "prepare a sweep");
  Sweeps::dispatch(sweep.kind, sweep.level, [&](const auto& level) {
    rows_as_they_become_ready<<<blocks, kThreads, 0, context.stream>>>(level.body, schedule, tickets);
  });
  check(cudaGetLastError(), "launch a sweep");
}

}  // namespace graft::cuda
