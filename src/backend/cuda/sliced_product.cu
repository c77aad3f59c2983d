#include "backend/cuda/block_sums.cuh"

namespace graft::cuda {
namespace {

constexpr int kResidentBlocks = 4;  // on each multiprocessor
constexpr int kBatch = sizeof(Scalar) > 8 ? kMaxBatch / 2 : kMaxBatch;

template <class AnyProgram>
constexpr bool kIsShort = std::is_same_v<AnyProgram, ShortProgram>;
template <class AnyProgram>
using Sums = BlockSums<AnyProgram, true, kIsShort<AnyProgram> ? 1 : kLanesToACell>;

__device__ void prefetch(const void* at) { asm volatile("prefetch.global.L2 [%0];" ::"l"(at)); }

// With a byte a nonzero, a warp's loads are too few to cover the memory's latency. So each lane asks ahead for what one
// of the warp's later slices will be the first to read: its codes, and x along its last diagonal.
__device__ void prefetch_slice(const SlicedView& matrix, const Slice& slice, const Scalar* x) {
  const int width = slice.width();
  for (int k = 0; k < ceil_div(width, IndexBlock::kPack); ++k)
    prefetch(matrix.code + (slice.values + k) * kSliceHeight);
  if (slice.coding() != IndexCoding::diagonal || width == 0) return;
  const Diagonal last = load_record(matrix.diagonal + slice.indices + width - 1);
  const Scalar* along = x + slice.first_row + last.offset;
  prefetch(along + (__ffs(last.mask) - 1) * matrix.stride);
  prefetch(along + (kWarp - 1 - __clz(last.mask)) * matrix.stride);
}

// Calls finish(row, sum) for this thread's rows, with the whole warp: a row may be past the last. Each block takes
// `passes` consecutive groups of slices, so that blocks which run together are close in the matrix and a mirror image
// is still in the L2 cache.
template <ValueCoding Coding, class Finish>
__device__ void multiply_slices(const SlicedView& matrix, const Scalar* x, int passes, Finish finish) {
  const int lane = threadIdx.x % kWarp;
  Index s = blockIdx.x * passes * kWarps + threadIdx.x / kWarp;
  const Index end = least(s + passes * kWarps, matrix.slices);
  await_earlier_kernels();
  Slice next = load_record(matrix.slice + least(s, matrix.slices - 1));
  if (Coding == ValueCoding::dictionary && lane > 0 && s + lane * kWarps < end) {
    prefetch_slice(matrix, load_record(matrix.slice + s + lane * kWarps), x);
  }
  for (; s < end; s += kWarps) {
    const Slice slice = next;
    if (s + kWarps < end) next = load_record(matrix.slice + s + kWarps);
    Index row = 0;
    const Scalar sum = SliceLane<Coding, kBatch, true>(matrix, slice, lane, x).sum(row);
    finish(row, sum);
  }
}

template <ValueCoding Coding>
__global__ void __launch_bounds__(kThreads, kResidentBlocks)
    spmv_warp_per_slice(const __grid_constant__ SlicedView matrix, const __grid_constant__ Product product,
                        int passes) {
  multiply_slices<Coding>(matrix, product.x, passes, [&](Index row, Scalar sum) {
    if (row < matrix.rows) store_row(product, row, sum);
  });
}

template <ValueCoding Coding, class AnyProgram>
__global__ void __launch_bounds__(kThreads, kIsShort<AnyProgram> ? kResidentBlocks : kResidentBlocks / 2)
    spmv_warp_per_slice_fused(const __grid_constant__ SlicedView matrix, const __grid_constant__ Product product,
                              int passes, const ReductionSpace space, const __grid_constant__ AnyProgram program) {
  extern __shared__ Scalar cells[];
  const Sums<AnyProgram> sums(program, cells);
  const auto take = [&](int r, Scalar part) { sums.add(r, part); };
  multiply_slices<Coding>(matrix, product.x, passes, [&](Index row, Scalar sum) {
    if constexpr (!kIsShort<AnyProgram>) {
      finish_row<2 * kBatch>(product, program, row, sum, take, row < matrix.rows);
    } else if (row < matrix.rows) {
      finish_row(product, program, row, sum, take);
    }
  });
  sums.finish(space);
}

// Enough to spread the cost of starting a block over a few dozen entries a row, while there are blocks enough.
int passes_for(const SlicedView& matrix, Index groups, int reductions, const LaunchContext& context) {
  const int entries = matrix.coding == ValueCoding::dictionary ? 64 : 32;
  const int waves = groups / (context.multiprocessors * kResidentBlocks);
  const int passes = greatest(1, least(entries / matrix.mean_length, waves / 8));
  return reductions == 0 ? passes : greatest(passes, ceil_div(groups, ReductionSpace::kPartials / reductions));
}

}  // namespace

void launch_product(const SlicedView& matrix, const Product& product, const Program& program,
                    const LaunchContext& context) {
  const Index groups = ceil_div(matrix.slices, kWarps);
  const int passes = passes_for(matrix, groups, program.reductions, context);
  const Index blocks = ceil_div(groups, passes);
  with_coding(matrix.coding, [&](auto coding) {
    constexpr ValueCoding kCoding = decltype(coding)::value;
    const auto launch_fused = [&](const auto& after) {
      using After = std::decay_t<decltype(after)>;
      launch_overlapped<spmv_warp_per_slice_fused<kCoding, After>>(blocks, Sums<After>::shared_bytes(after), context,
                                                                   matrix, product, passes, context.space, after);
    };
    if (program.steps + program.reductions == 0) {
      launch_overlapped<spmv_warp_per_slice<kCoding>>(blocks, 0, context, matrix, product, passes);
    } else {
      is_short(program) ? launch_fused(shorten(program)) : launch_fused(program);
    }
  });
}

}  // namespace graft::cuda
