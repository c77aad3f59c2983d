// The shape of Graft's hot kernels, and a launch that lets each start while the one before it ends.
#pragma once

#include "backend/cuda/launch.hpp"

namespace graft::cuda {

constexpr int kWarp = 32;
constexpr int kThreads = 256;
constexpr int kWarps = kThreads / kWarp;
constexpr unsigned kAllLanes = 0xFFFFFFFFU;

// Gives as many of the blocks that a kernel would like on a multiprocessor as that has threads for.
constexpr int resident(int blocks) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 750
  return least(blocks, 1024 / kThreads);
#else
  return least(blocks, 1536 / kThreads);
#endif
}

// A kernel given to launch_overlapped() calls this before it touches global memory. It must not read through the
// read-only cache, whose loads may be moved ahead of this: the kernel before may still be writing.
__device__ inline void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

struct Grid {
  Grid(Index blocks, int threads = kThreads) : blocks(blocks), threads(threads) {}

  dim3 blocks, threads;
};

template <auto Kernel, class... Arguments>
void launch_overlapped(const Grid& grid, std::size_t shared_bytes, const LaunchContext& context,
                       const Arguments&... arguments) {
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{grid.blocks,    grid.threads, shared_bytes,
                                  context.stream, &overlap,     context.overlaps_launches ? 1U : 0U};
  check(cudaLaunchKernelEx(&config, Kernel, arguments...), "launch a kernel");
}

}  // namespace graft::cuda
