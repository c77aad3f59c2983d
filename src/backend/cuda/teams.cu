// Teams are aligned parts of a warp. Their scratch is shared memory, unless it is too large for that.
#include "backend/cuda/kernel_launch.cuh"
#include "backend/kernels/team_list.hpp"

namespace graft::cuda {
namespace {

class WarpTeam {
 public:
  __device__ WarpTeam(int lanes, void* scratch)
      : lanes_(lanes),
        lane_(static_cast<int>(threadIdx.x) & (lanes - 1)),
        first_(static_cast<int>(threadIdx.x) % kWarp - lane_),
        mask_(kAllLanes >> (kWarp - lanes) << first_),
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
    if constexpr (std::is_same_v<T, Complex>) {
      return {from(value.re, lane), from(value.im, lane)};
    } else {
      return __shfl_sync(mask_, value, first_ + lane);
    }
  }

  __device__ bool claim(Index* word, Index value) const { return atomicCAS(word, -1, value) == -1; }

 private:
  int lanes_, lane_, first_;
  unsigned mask_;
  void* scratch_;
};

template <class Body>
__global__ void __launch_bounds__(kThreads)
    team_per_item(const __grid_constant__ Body body, unsigned count, int lane_bits, unsigned scratch_bytes) {
  extern __shared__ __align__(16) char shared[];
  const unsigned team = threadIdx.x >> lane_bits;
  const unsigned item = blockIdx.x * (blockDim.x >> lane_bits) + team;
  await_earlier_kernels();
  if (item < count) body(static_cast<Index>(item), WarpTeam(1 << lane_bits, shared + team * scratch_bytes));
}

template <class Body>
__global__ void __launch_bounds__(kWarp)
    warp_over_items(const __grid_constant__ Body body, unsigned count, char* scratch, std::size_t scratch_bytes) {
  const WarpTeam team(kWarp, scratch + blockIdx.x * scratch_bytes);
  for (unsigned item = blockIdx.x; item < count; item += gridDim.x) body(static_cast<Index>(item), team);
}

template <class Body>
void launch(const Body& body, const TeamLaunch& teams, const Workspace& workspace, const LaunchContext& context) {
  const auto count = static_cast<unsigned>(teams.launch.count);
  const std::size_t bytes = teams.scratch_bytes;
  int lanes = teams.lanes;
  int threads = kThreads;
  if constexpr (kHasScratch<Body>) {
    if (bytes > context.shared_bytes) {
      const Index warps = teams.workers(16 * context.multiprocessors);
      warp_over_items<<<warps, kWarp, 0, context.stream>>>(body, count, static_cast<char*>(workspace(warps * bytes)),
                                                           bytes);
      return check(cudaGetLastError(), "launch a kernel");
    }
    // Small blocks pack a multiprocessor's shared memory best.
    constexpr std::size_t kBlockBytes = 16 << 10;
    while (threads > kWarp && threads / lanes * bytes > kBlockBytes) threads /= 2;
    while (threads / lanes * bytes > context.shared_bytes) lanes *= 2;
    check(cudaFuncSetAttribute(team_per_item<Body>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(context.shared_bytes)),
          "configure a kernel");
  }
  const auto in_block = static_cast<unsigned>(threads / lanes);
  launch_overlapped<team_per_item<Body>>({static_cast<Index>(ceil_div(count, in_block)), threads}, in_block * bytes,
                                         context, body, count, __builtin_ctz(lanes), static_cast<unsigned>(bytes));
}

}  // namespace

void launch_teams(const TeamLaunch& teams, const Workspace& workspace, const LaunchContext& context) {
  TeamKernels::dispatch(teams.launch.kernel, teams.launch.body,
                        [&](const auto& body) { launch(body, teams, workspace, context); });
}

}  // namespace graft::cuda
