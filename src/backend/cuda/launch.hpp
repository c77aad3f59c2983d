// The CUDA kernels, as code that nvcc does not compile sees them. Each call only queues work.
#pragma once

#include "backend/backend.hpp"
#include "backend/cuda/runtime.hpp"

namespace graft::cuda {

// Where a kernel's reductions go.
struct ReductionSpace {
  static constexpr int kPartials = 1 << 17;

  Scalar* partials;   // on the device, for each reduction and block
  unsigned* arrived;  // blocks that are done; zero between kernels
  Scalar* results;    // mapped host memory
};

struct LaunchContext {
  cudaStream_t stream;
  int multiprocessors;
  ReductionSpace space;
};

void launch_for_each(const Launch& launch, cudaStream_t stream);
// Without a workspace it only sets `bytes` to what it needs.
void launch_scan(void* workspace, std::size_t& bytes, Index* data, Index count, cudaStream_t stream);
void launch_program(const Program& program, const LaunchContext& context);
void launch_product(const SlicedView& matrix, const Product& product, const Program& program,
                    const LaunchContext& context);
void launch_product(const TiledView& matrix, const Product& product, const Program& program,
                    const LaunchContext& context);

// False if the module holds no code for the current device.
bool kernels_are_loadable();

}  // namespace graft::cuda
