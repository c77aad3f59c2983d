#include "backend/cuda/launch.hpp"
#include "backend/kernels/list.hpp"

namespace graft::cuda {
namespace {

constexpr unsigned kThreads = 128;

template <class Body>
__global__ void __launch_bounds__(kThreads) thread_per_item(const __grid_constant__ Body body, unsigned count) {
  const unsigned i = blockIdx.x * kThreads + threadIdx.x;
  if (i < count) body(static_cast<Index>(i));
}

}  // namespace

void launch_for_each(const Launch& launch, cudaStream_t stream) {
  const auto count = static_cast<unsigned>(launch.count);
  Kernels::dispatch(launch.kernel, launch.body, [&](const auto& body) {
    thread_per_item<<<ceil_div(count, kThreads), kThreads, 0, stream>>>(body, count);
  });
  check(cudaGetLastError(), "launch a kernel");
}

bool kernels_can_overlap() {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, thread_per_item<Swap>), "describe a kernel");
  return attributes.ptxVersion >= 90;
}

bool kernels_are_loadable() {
  cudaFuncAttributes attributes{};
  const bool loadable = cudaFuncGetAttributes(&attributes, thread_per_item<Swap>) == cudaSuccess;
  cudaGetLastError();
  return loadable;
}

}  // namespace graft::cuda
