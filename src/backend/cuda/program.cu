#include "backend/cuda/block_sums.cuh"

namespace graft::cuda {
namespace {

constexpr int kResidentBlocks = 4;  // on each multiprocessor

template <int Width, int Group, bool Light, int Sharing, class AnyProgram>
__global__ void __launch_bounds__(kThreads, kResidentBlocks)
    program_over_strips(const __grid_constant__ AnyProgram program, const ReductionSpace space) {
  extern __shared__ Scalar cells[];
  const BlockSums<AnyProgram, Light, Sharing> sums(program, cells);
  const auto size = static_cast<unsigned>(program.size);
  await_earlier_kernels();
  for (unsigned tile = blockIdx.x * Width * kThreads; tile < size; tile += gridDim.x * Width * kThreads) {
    const unsigned first = tile + threadIdx.x;
    const int count = first < size ? static_cast<int>((size - first + kThreads - 1) / kThreads) : 0;
    Strip<Width, kThreads, Group, Light> strip(static_cast<Index>(first), count);
    strip.run_steps(program);
    strip.run_reductions(program, [&](int r, Scalar part) { sums.add(r, part); });
  }
  sums.finish(space);
}

template <int Width, int Group, bool Light, int Sharing = kLanesToACell, class AnyProgram>
void launch(const AnyProgram& program, const LaunchContext& context) {
  Index blocks = ceil_div(program.size, Width * kThreads);
  // Each block's part of a reduction is joined at the end, so there should be few.
  constexpr int kMostBlocks = ReductionSpace::kPartials / Program::kMaxReductions;
  if (program.reductions > 0) blocks = least(blocks, least(context.multiprocessors * kResidentBlocks, kMostBlocks));
  launch_overlapped<program_over_strips<Width, Group, Light, Sharing, AnyProgram>>(
      blocks, BlockSums<AnyProgram, Light, Sharing>::shared_bytes(program), context, program, context.space);
}

bool is_light(const Program& program) {
  return std::all_of(program.step, program.step + program.steps, [](auto& s) { return graft::is_light(s.kind); }) &&
         std::all_of(program.reduction, program.reduction + program.reductions,
                     [](auto& r) { return graft::is_light(r.kind); });
}

}  // namespace

void launch_program(const Program& program, const LaunchContext& context) {
  // A small vector is spread over as many threads as it can fill; a large one keeps more loads in flight in each.
  constexpr int kWide = sizeof(Scalar) > 8 ? 2 : 4;
  const bool small = program.size <= context.multiprocessors * kResidentBlocks * kThreads;
  if (!is_light(program)) {
    small ? launch<1, 1, false>(program, context) : launch<kWide, 1, false>(program, context);
  } else if (is_short(program)) {
    small ? launch<1, 2, true>(shorten(program), context) : launch<kWide, 2, true, 1>(shorten(program), context);
  } else {
    small ? launch<1, 8, true>(program, context) : launch<kWide, 2, true>(program, context);
  }
}

}  // namespace graft::cuda
