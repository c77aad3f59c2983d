// Products in which a warp takes a slice of 32 rows, alone or with the program that follows.
//
// `Slices` has a View; the blocks that each multiprocessor is to hold, without a program and with a short one; and a
// function multiply(view, x, share, finish) that calls finish(row, sum) for this thread's rows, with the whole warp: a
// row may be past the last.
#pragma once

#include "backend/cuda/block_sums.cuh"

namespace graft::cuda {

constexpr int kResidentBlocks = 4;  // on each multiprocessor, as a rule
constexpr int kBatch = sizeof(Scalar) > 8 ? kMaxBatch / 2 : kMaxBatch;

template <class AnyProgram>
constexpr bool kIsShort = std::is_same_v<AnyProgram, ShortProgram>;
template <class AnyProgram>
using Sums = BlockSums<AnyProgram, true, kIsShort<AnyProgram> ? 1 : kLanesToACell>;

// A warp's slices are kWarps apart. Each block takes `passes` consecutive groups of them, so that blocks which run
// together are close in the matrix, and a mirror image is still in the L2 cache.
struct WarpShare {
  __device__ WarpShare(Index slices, int passes)
      : first(blockIdx.x * passes * kWarps + threadIdx.x / kWarp), end(least(first + passes * kWarps, slices)) {}

  Index first, end;
};

template <class Slices>
__global__ void __launch_bounds__(kThreads, resident(Slices::kResident))
    spmv_warp_per_slice(const __grid_constant__ typename Slices::View matrix, const __grid_constant__ Product product,
                        int passes) {
  await_earlier_kernels();
  Slices::multiply(matrix, product.x, {matrix.slices, passes}, [&](Index row, Scalar sum) {
    if (row < matrix.rows) store_row(product, row, sum);
  });
}

template <class Slices, class AnyProgram>
__global__ void __launch_bounds__(kThreads,
                                  kIsShort<AnyProgram> ? resident(Slices::kResidentFused) : kResidentBlocks / 2)
    spmv_warp_per_slice_fused(const __grid_constant__ typename Slices::View matrix,
                              const __grid_constant__ Product product, int passes, const ReductionSpace space,
                              const __grid_constant__ AnyProgram program) {
  extern __shared__ Scalar cells[];
  const Sums<AnyProgram> sums(program, cells);
  const auto take = [&](int r, Scalar part) { sums.add(r, part); };
  await_earlier_kernels();
  Slices::multiply(matrix, product.x, {matrix.slices, passes}, [&](Index row, Scalar sum) {
    if constexpr (!kIsShort<AnyProgram>) {
      finish_row<2 * kBatch>(product, program, row, sum, take, row < matrix.rows);
    } else if (row < matrix.rows) {
      finish_row(product, program, row, sum, take);
    }
  });
  sums.finish(space);
}

// A block takes enough slices to spread the cost of starting it over `entries` a lane, while there are blocks enough.
template <class Slices>
void launch_slices(const typename Slices::View& matrix, int entries, const Product& product, const Program& program,
                   const LaunchContext& context) {
  const Index groups = ceil_div(matrix.slices, kWarps);
  const int waves = groups / (context.multiprocessors * Slices::kResident);
  int passes = greatest(1, least(entries / matrix.mean_length, waves / 8));
  if (program.reductions > 0)
    passes = greatest(passes, ceil_div(groups, ReductionSpace::kPartials / program.reductions));
  const Index blocks = ceil_div(groups, passes);
  const auto launch_fused = [&](const auto& after) {
    using After = std::decay_t<decltype(after)>;
    launch_overlapped<spmv_warp_per_slice_fused<Slices, After>>(blocks, Sums<After>::shared_bytes(after), context,
                                                                matrix, product, passes, context.space, after);
  };
  if (program.steps + program.reductions == 0) {
    launch_overlapped<spmv_warp_per_slice<Slices>>(blocks, 0, context, matrix, product, passes);
  } else {
    is_short(program) ? launch_fused(shorten(program)) : launch_fused(program);
  }
}

}  // namespace graft::cuda
