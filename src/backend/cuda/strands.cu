// A sweep by strands. A block's warps take its strand's bundles in rotation: each loads its rows while the others
// compute, and sleeps at a barrier of its own until the one before it has put its results in the ring.
#include "backend/cuda/sweep_results.cuh"
#include "backend/kernels/list.hpp"

namespace graft::cuda {
namespace {

static_assert(StrandRing::kBundles <= 16, "a block has 16 barriers");

// The lanes that share a row. Those beyond the bundle's rows repeat its last, so that the warp stays whole.
class StrandTeam {
 public:
  __device__ StrandTeam(const Bundle& bundle, Index turn, Index turns, Word* far, Scalar* ring)
      : far_(far),
        ring_(ring),
        lanes_(1 << bundle.shift),
        row_(static_cast<Index>(threadIdx.x % kWarp >> bundle.shift)),
        leads_(lane() == 0 && row_ < bundle.rows),
        turn_(turn),
        is_last_(turn + 1 == turns) {}

  __device__ Index row() const { return row_; }
  __device__ Index lane() const { return static_cast<Index>(threadIdx.x) & (lanes_ - 1); }
  __device__ Index lanes() const { return lanes_; }
  __device__ bool leads() const { return leads_; }

  template <int N>
  __device__ void await(const Index (&slot)[N], Scalar (&value)[N]) const {
    watch(slot, value, [&](Index s) { return far_ + std::int64_t{s} * kWords; });
    __syncwarp();
    if (turn_ > 0) asm volatile("bar.sync %0, 64;" : : "r"(turn_ % StrandRing::kBundles) : "memory");
#pragma unroll
    for (int k = 0; k < N; ++k) {
      if (slot[k] < -1) value[k] = ring_[StrandRing::name(slot[k])];
    }
  }

  __device__ Scalar sum(Scalar part) const { return sum_over(kAllLanes, lanes_, part); }

  __device__ void publish(Index slot, Scalar value) const {
    if (leads_) ring_[StrandRing::cell(turn_, row_)] = value;
    __syncwarp();
    if (!is_last_) asm volatile("bar.arrive %0, 64;" : : "r"((turn_ + 1) % StrandRing::kBundles) : "memory");
    if (leads_) show(far_ + std::int64_t{slot} * kWords, value);
  }

 private:
  Word* far_;
  Scalar* ring_;
  Index lanes_, row_;
  bool leads_;
  Index turn_;
  bool is_last_;
};

// Blocks draw their strands in order, so all that one waits for is in the hands of blocks that are running.
template <class Body>
__global__ void __launch_bounds__(StrandRing::kCells, 2)
    block_per_strand(const __grid_constant__ Body body, const Schedule schedule, unsigned* tickets) {
  __shared__ Scalar ring[StrandRing::kCells];
  __shared__ unsigned drawn;
  // The last leaves the counter at zero for the next sweep.
  if (threadIdx.x == 0) drawn = atomicInc(tickets, gridDim.x - 1);
  __syncthreads();
  const Bundle* own = schedule.bundle + schedule.strand_start[drawn];
  const Index turns = schedule.strand_start[drawn + 1] - schedule.strand_start[drawn];
  auto turn = static_cast<Index>(threadIdx.x / kWarp);
  Bundle next = load_record(own + least(turn, turns - 1));
  for (; turn < turns; turn += StrandRing::kBundles) {
    const Bundle bundle = next;
    next = load_record(own + least(turn + StrandRing::kBundles, turns - 1));
    const StrandTeam team(bundle, turn, turns, reinterpret_cast<Word*>(schedule.result), ring);
    body(bundle.first + least(team.row(), bundle.rows - 1), team);
  }
}

}  // namespace

void launch_strands(const Sweep& sweep, unsigned* tickets, const LaunchContext& context) {
  Sweeps::dispatch(sweep.kind, sweep.level, [&](const auto& level) {
    if constexpr (std::decay_t<decltype(level)>::kRunsInStrands) {
      block_per_strand<<<sweep.schedule.strands, StrandRing::kCells, 0, context.stream>>>(level.body, sweep.schedule,
                                                                                          tickets);
    }
  });
}

}  // namespace graft::cuda
