#include "backend/cuda/block_sums.cuh"

namespace graft::cuda {
namespace {

template <int Width, int Group, bool Light, int Blocks>
__global__ void __launch_bounds__(kThreads, Blocks)
    program_over_strips(const __grid_constant__ Program program, const ReductionSpace space) {
  extern __shared__ Scalar cells[];
  const BlockSums<false> sums(program, cells);
  const auto size = static_cast<unsigned>(program.size);
  for (unsigned tile = blockIdx.x * Width * kThreads; tile < size; tile += gridDim.x * Width * kThreads) {
    const unsigned first = tile + threadIdx.x;
    const int count = first < size ? static_cast<int>((size - first + kThreads - 1) / kThreads) : 0;
    Strip<Width, kThreads, Group, Light> strip(static_cast<Index>(first), count);
    strip.run_steps(program);
    strip.run_reductions(program, [&](int r, Scalar part) { sums.add(r, part); });
  }
  sums.finish(space);
}

template <int Width, int Group, bool Light, int Blocks>
void launch(const Program& program, const LaunchContext& context) {
  Index blocks = ceil_div(program.size, Width * kThreads);
  // Each block's part of a reduction is joined at the end, so there should be few.
  if (program.reductions > 0) {
    blocks = least(blocks, least(context.multiprocessors * Blocks * knob("K_WAVES", 1),
                                 ReductionSpace::kPartials / program.reductions));
  }
  program_over_strips<Width, Group, Light, Blocks>
      <<<blocks, kThreads, BlockSums<false>::shared_bytes(program), context.stream>>>(program, context.space);
}

bool is_light(const Program& program) {
  for (int s = 0; s < program.steps; ++s) {
    if (!graft::is_light(program.step[s].kind)) return false;
  }
  for (int r = 0; r < program.reductions; ++r) {
    if (!graft::is_light(program.reduction[r].kind)) return false;
  }
  return true;
}

}  // namespace

void launch_program(const Program& program, const LaunchContext& context) {
  // A short vector is spread over as many threads as it can fill; a long one keeps more loads in flight in each.
  const bool is_short = program.size <= context.multiprocessors * kThreads * 4;
  if (!is_light(program)) {
    launch<2, 1, false, 4>(program, context);
  } else if (is_short) {
    launch<1, 8, true, 4>(program, context);
  } else {
    switch (knob("K_PROG", 0)) {
      case 0:
        launch<4, 2, true, 4>(program, context);
        break;
      case 1:
        launch<2, 2, true, 6>(program, context);
        break;
      case 2:
        launch<2, 4, true, 4>(program, context);
        break;
      case 3:
        launch<4, 4, true, 3>(program, context);
        break;
    }
  }
  check(cudaGetLastError(), "launch a vector kernel");
}

}  // namespace graft::cuda
