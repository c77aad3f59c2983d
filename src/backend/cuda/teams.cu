// Teams are aligned parts of a warp, or whole thread blocks. Their scratch is shared memory, unless it is too large for
// that.
#include "backend/cuda/kernel_launch.cuh"
#include "backend/cuda/tile_products.cuh"
#include "backend/kernels/team_list.hpp"

namespace graft::cuda {
namespace {

// Lanes that are named by a mask known only at run time take many times as long to meet. So a body with scratch, whose
// lanes meet at every step, gets a whole warp or a single lane.
template <bool IsWhole>
class WarpTeam {
 public:
  __device__ WarpTeam(int lanes, void* scratch)
      : lanes_(IsWhole ? kWarp : lanes),
        lane_(static_cast<int>(threadIdx.x) & (lanes_ - 1)),
        first_(IsWhole ? 0 : static_cast<int>(threadIdx.x) % kWarp - lane_),
        mask_(kAllLanes >> (kWarp - lanes_) << first_),
        scratch_(scratch) {}

  __device__ int lane() const { return lane_; }
  __device__ int lanes() const { return lanes_; }
  __device__ void* scratch() const { return scratch_; }
  __device__ void sync() const { __syncwarp(mask_); }
  __device__ unsigned vote(bool flag) const { return (__ballot_sync(mask_, flag) & mask_) >> first_; }

  template <class T>
  __device__ T sum(T part) const {
    for (int distance = lanes_ / 2; distance > 0; distance /= 2) part += from(part, lane_ ^ distance);
    return part;
  }

  template <class T>
  __device__ T max(T part) const {
    for (int distance = lanes_ / 2; distance > 0; distance /= 2) part = greatest(part, from(part, lane_ ^ distance));
    // With a NaN among them, the lanes may differ.
    return std::is_integral_v<T> ? part : from(part, 0);
  }

  template <class T>
  __device__ T from(T value, int lane) const {
    if constexpr (std::is_class_v<T>) {
      return {from(value.re, lane), from(value.im, lane)};
    } else {
      return __shfl_sync(mask_, value, first_ + lane);
    }
  }

  __device__ unsigned lower(unsigned* word, unsigned value) const { return atomicMin(word, value); }

 private:
  int lanes_, lane_, first_;
  unsigned mask_;
  void* scratch_;
};

// With no such bound, the compiler saves registers by waiting for each load before it starts the next.
template <class Body>
constexpr int fewest_blocks(int threads) {
  return kLoadsAhead<Body> ? 1024 / threads : 0;
}

template <class Body>
__global__ void __launch_bounds__(kThreads, fewest_blocks<Body>(kThreads))
    team_per_item(const __grid_constant__ Body body, unsigned count, int lane_bits) {
  const unsigned item = blockIdx.x * (kThreads >> lane_bits) + (threadIdx.x >> lane_bits);
  await_earlier_kernels();
  if (item < count) body(static_cast<Index>(item), WarpTeam<false>(1 << lane_bits, nullptr));
}

constexpr int kScratchThreads = 128;

template <class Body, int Lanes>
__global__ void __launch_bounds__(kScratchThreads, 8)
    shared_scratch_per_item(const __grid_constant__ Body body, unsigned count, unsigned scratch_bytes) {
  extern __shared__ __align__(16) char shared[];
  const unsigned item = blockIdx.x * (blockDim.x / Lanes) + threadIdx.x / Lanes;
  char* scratch = shared + threadIdx.x / Lanes * scratch_bytes;
  await_earlier_kernels();
  if (item >= count) return;
  if constexpr (Lanes == 1) {
    body(static_cast<Index>(item), SoloTeam{scratch});
  } else {
    body(static_cast<Index>(item), WarpTeam<true>(kWarp, scratch));
  }
}

template <class Body>
__global__ void __launch_bounds__(kWarp) global_scratch_per_warp(const __grid_constant__ Body body, unsigned count,
                                                                 char* scratch, std::size_t scratch_bytes) {
  const WarpTeam<true> team(kWarp, scratch + blockIdx.x * scratch_bytes);
  for (unsigned item = blockIdx.x; item < count; item += gridDim.x) body(static_cast<Index>(item), team);
}

template <class Body, int Lanes>
void launch_with_shared(const Body& body, Index count, std::size_t bytes, const LaunchContext& context) {
  // Small blocks pack a multiprocessor's shared memory best.
  constexpr std::size_t kBlockBytes = 16 << 10;
  int threads = kScratchThreads;
  while (threads > kWarp && threads / Lanes * bytes > kBlockBytes) threads /= 2;
  check(cudaFuncSetAttribute(shared_scratch_per_item<Body, Lanes>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(context.shared_bytes)),
        "configure a kernel");
  launch_overlapped<shared_scratch_per_item<Body, Lanes>>({ceil_div(count, threads / Lanes), threads},
                                                          threads / Lanes * bytes, context, body,
                                                          static_cast<unsigned>(count), static_cast<unsigned>(bytes));
}

class BlockTeam {
 public:
  __device__ explicit BlockTeam(void* scratch) : scratch_(scratch) {}

  __device__ int lane() const { return static_cast<int>(threadIdx.x); }
  __device__ int lanes() const { return static_cast<int>(blockDim.x); }
  __device__ void* scratch() const { return scratch_; }
  __device__ void sync() const { __syncthreads(); }

  template <class T>
  __device__ T sum_among(T part, int lanes) const {
    const WarpTeam<true> warp(kWarp, nullptr);
    for (int distance = lanes / 2; distance > 0; distance /= 2) part += warp.from(part, warp.lane() ^ distance);
    return part;
  }

  // It is a sync() too. Calls use two arrays by turns, so that one barrier is enough.
  __device__ std::uint64_t max(std::uint64_t part) const {
    __shared__ std::uint64_t of_warps[2][kMostBlockLanes / kWarp];
    std::uint64_t* own = of_warps[turn_ ^= 1];
    part = max_of_warp(part);
    if (lane() % kWarp == 0) own[lane() / kWarp] = part;
    sync();
    return max_of_warp(lane() % kWarp < lanes() / kWarp ? own[lane() % kWarp] : 0);
  }

 private:
  __device__ static std::uint64_t max_of_warp(std::uint64_t part) {
#if __CUDA_ARCH__ >= 800
    const auto own_high = static_cast<unsigned>(part >> 32U);
    const unsigned high = __reduce_max_sync(kAllLanes, own_high);
    return std::uint64_t{high} << 32U |
           __reduce_max_sync(kAllLanes, own_high == high ? static_cast<unsigned>(part) : 0);
#else
    return WarpTeam<true>(kWarp, nullptr).max(part);
#endif
  }

  void* scratch_;
  mutable int turn_ = 0;
};

template <class Body>
__global__ void __launch_bounds__(kMostBlockLanes, fewest_blocks<Body>(kMostBlockLanes))
    block_per_item(const __grid_constant__ Body body) {
  extern __shared__ __align__(16) char shared[];
  await_earlier_kernels();
  body(static_cast<Index>(blockIdx.x), BlockTeam(shared));
}

template <class Body>
__global__ void __launch_bounds__(kMostBlockLanes)
    global_scratch_per_block(const __grid_constant__ Body body, unsigned count, char* scratch, std::size_t bytes) {
  const BlockTeam team(scratch + blockIdx.x * bytes);
  for (unsigned item = blockIdx.x; item < count; item += gridDim.x) {
    body(static_cast<Index>(item), team);
    team.sync();
  }
}

template <class Body>
void launch_blocks(const Body& body, const TeamLaunch& teams, const Workspace& workspace,
                   const LaunchContext& context) {
  constexpr std::size_t kOwnBytes = 1024;  // for the team's own arrays
  constexpr std::size_t kBytesUnasked = 48 << 10;
  const std::size_t bytes = teams.scratch_bytes;
  if (bytes + kOwnBytes <= context.shared_bytes) {
    if (bytes + kOwnBytes > kBytesUnasked) {
      check(cudaFuncSetAttribute(block_per_item<Body>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 static_cast<int>(bytes)),
            "configure a kernel");
    }
    return launch_overlapped<block_per_item<Body>>({teams.launch.count, teams.lanes}, bytes, context, body);
  }
  const Index blocks = teams.workers(2 * context.multiprocessors);
  global_scratch_per_block<<<blocks, teams.lanes, 0, context.stream>>>(
      body, static_cast<unsigned>(teams.launch.count), static_cast<char*>(workspace(blocks * bytes)), bytes);
  check(cudaGetLastError(), "launch a kernel");
}

template <class Body>
void launch(const Body& body, const TeamLaunch& teams, const Workspace& workspace, const LaunchContext& context) {
  const Index count = teams.launch.count;
  if constexpr (kMultipliesTiles<Body>) {
    launch_overlapped<tiles::multiply<Body>>({count, tiles::kTileThreads}, 0, context, body);
  } else if constexpr (kTakesBlock<Body>) {
    launch_blocks(body, teams, workspace, context);
  } else if constexpr (kHasScratch<Body>) {
    const std::size_t bytes = teams.scratch_bytes;
    // An odd number of scalars keeps neighbouring lanes in different banks.
    const std::size_t askew = (bytes / sizeof(Scalar) | 1U) * sizeof(Scalar);
    if (teams.lanes == 1 && kWarp * askew <= context.shared_bytes)
      return launch_with_shared<Body, 1>(body, count, askew, context);
    if (bytes <= context.shared_bytes) return launch_with_shared<Body, kWarp>(body, count, bytes, context);
    const Index warps = teams.workers(16 * context.multiprocessors);
    global_scratch_per_warp<<<warps, kWarp, 0, context.stream>>>(body, static_cast<unsigned>(count),
                                                                 static_cast<char*>(workspace(warps * bytes)), bytes);
    check(cudaGetLastError(), "launch a kernel");
  } else {
    launch_overlapped<team_per_item<Body>>(ceil_div(count, kThreads / teams.lanes), 0, context, body,
                                           static_cast<unsigned>(count), __builtin_ctz(teams.lanes));
  }
}

}  // namespace

void launch_teams(const TeamLaunch& teams, const Workspace& workspace, const LaunchContext& context) {
  TeamKernels::dispatch(teams.launch.kernel, teams.launch.body,
                        [&](const auto& body) { launch(body, teams, workspace, context); });
}

}  // namespace graft::cuda
