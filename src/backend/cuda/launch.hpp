// The CUDA kernels, as code that nvcc does not compile sees them. Each call only queues work.
#pragma once

#include "backend/backend.hpp"
#include "backend/cuda/runtime.hpp"

namespace graft::cuda {

// Where a kernel's reductions go. A place holds all ones until its value arrives, in one write for each real part, so
// that no flag or fence is needed.
struct ReductionSpace {
  using Word = std::conditional_t<sizeof(Real) == 8, unsigned long long, unsigned>;
  static constexpr Word kAbsent = ~Word{0};
  static constexpr int kPartials = 1 << 17;

  Scalar* partials;  // on the device, for each reduction and block; all absent between kernels
  Scalar* results;   // mapped host memory
};

struct LaunchContext {
  cudaStream_t stream;
  int multiprocessors;
  std::size_t shared_bytes;  // the most that a block can have
  bool overlaps_launches;    // whether a kernel can start while the one before it ends
  ReductionSpace space;
};

void launch_for_each(const Launch& launch, cudaStream_t stream);
void launch_teams(const TeamLaunch& teams, const Workspace& workspace, const LaunchContext& context);
void launch_scan(Index* data, Index count, const Workspace& workspace, cudaStream_t stream);
void launch_reduction(const Launch& launch, void* result, const Workspace& workspace, cudaStream_t stream);
void launch_sort(const Pairs& pairs, const Workspace& workspace, cudaStream_t stream);
// `tickets` is a word on the device, which is zero between sweeps.
void launch_sweep(const Sweep& sweep, unsigned* tickets, const LaunchContext& context);
// Its kernel for a schedule with strands.
void launch_strands(const Sweep& sweep, unsigned* tickets, const LaunchContext& context);
void launch_program(const Program& program, const LaunchContext& context);
void launch_product(const SlicedView& matrix, const Product& product, const Program& program,
                    const LaunchContext& context);
void launch_product(const JaggedView& matrix, const Product& product, const Program& program,
                    const LaunchContext& context);
void launch_product(const TiledView& matrix, const Product& product, const Program& program,
                    const LaunchContext& context);

// False if the module holds no code for the current device.
bool kernels_are_loadable();
// Only code compiled for Hopper or later has the instructions for it.
bool kernels_can_overlap();

}  // namespace graft::cuda
