#include "backend/cuda/block_sums.cuh"

namespace graft::cuda {
namespace {

constexpr int kResidentBlocks = 4;  // on each multiprocessor
constexpr int kBatch = sizeof(Scalar) > 8 ? kMaxBatch / 2 : kMaxBatch;
using Sums = BlockSums<ShortProgram, true>;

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

// Calls finish(row, sum) for this thread's rows. Each block takes `passes` consecutive groups of slices, so that blocks
// which run together are close in the matrix and a mirror image is still in the L2 cache.
template <ValueCoding Coding, class Finish>
__device__ void multiply_slices(const SlicedView& matrix, const Scalar* x, int passes, Finish finish) {
  const bool ahead_wanted = passes < 0;  // TUNING
  passes = abs(passes);
  const int lane = threadIdx.x % kWarp;
  Index s = blockIdx.x * passes * kWarps + threadIdx.x / kWarp;
  const Index end = least(s + passes * kWarps, matrix.slices);
  await_earlier_kernels();
  Slice next = load_record(matrix.slice + least(s, matrix.slices - 1));
  if (Coding == ValueCoding::dictionary && ahead_wanted && lane > 0 && s + lane * kWarps < end) {
    prefetch_slice(matrix, load_record(matrix.slice + s + lane * kWarps), x);
  }
  for (; s < end; s += kWarps) {
    const Slice slice = next;
    if (s + kWarps < end) next = load_record(matrix.slice + s + kWarps);
    Index row = 0;
    const Scalar sum = SliceLane<Coding, kBatch>(matrix, slice, lane, x).sum(row);
    if (row < matrix.rows) finish(row, sum);
  }
}

template <ValueCoding Coding>
__global__ void __launch_bounds__(kThreads, kResidentBlocks)
    spmv_warp_per_slice(const __grid_constant__ SlicedView matrix, const __grid_constant__ Product product,
                        int passes) {
  multiply_slices<Coding>(matrix, product.x, passes, [&](Index row, Scalar sum) { store_row(product, row, sum); });
}

template <ValueCoding Coding>
__global__ void __launch_bounds__(kThreads, kResidentBlocks)
    spmv_warp_per_slice_fused(const __grid_constant__ SlicedView matrix, const __grid_constant__ Product product,
                              int passes, const ReductionSpace space, const __grid_constant__ ShortProgram program) {
  extern __shared__ Scalar cells[];
  const Sums sums(program, cells);
  multiply_slices<Coding>(matrix, product.x, passes, [&](Index row, Scalar sum) {
    finish_row(product, program, row, sum, [&](int r, Scalar part) { sums.add(r, part); });
  });
  sums.finish(space);
}

// Enough to spread the cost of starting a block over about 32 entries a row, while there are blocks enough.
int passes_for(const SlicedView& matrix, Index groups, int reductions, const LaunchContext& context) {
  const int entries = knob("K_ENTRIES", matrix.coding == ValueCoding::dictionary || reductions > 0 ? 64 : 32);
  const int waves = groups / (context.multiprocessors * kResidentBlocks);
  const int passes = greatest(1, least(entries / matrix.mean_length, waves / 8));
  return reductions == 0 ? passes : greatest(passes, ceil_div(groups, ReductionSpace::kPartials / reductions));
}

}  // namespace

void launch_product(const SlicedView& matrix, const Product& product, const Program& program,
                    const LaunchContext& context) {
  const Index groups = ceil_div(matrix.slices, kWarps);
  int passes = passes_for(matrix, groups, program.reductions, context);
  const Index blocks = ceil_div(groups, passes);
  if (knob("K_AHEAD", 1)) passes = -passes;
  with_coding(matrix.coding, [&](auto coding) {
    constexpr ValueCoding kCoding = decltype(coding)::value;
    if (program.steps + program.reductions == 0) {
      return launch_overlapped(spmv_warp_per_slice<kCoding>, blocks, 0, context, matrix, product, passes);
    }
    const ShortProgram after = shorten(program);
    launch_overlapped(spmv_warp_per_slice_fused<kCoding>, blocks, Sums::shared_bytes(after), context, matrix, product,
                      passes, context.space, after);
  });
}

}  // namespace graft::cuda
