#include "backend/cuda/slice_kernels.cuh"

namespace graft::cuda {
namespace {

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

template <ValueCoding Coding>
struct PaddedSlices {
  using View = SlicedView;
  static constexpr int kResident = kResidentBlocks;
  static constexpr int kResidentFused = kResidentBlocks;

  template <class Finish>
  __device__ static void multiply(const View& matrix, const Scalar* x, WarpShare share, Finish finish) {
    const int lane = threadIdx.x % kWarp;
    Index s = share.first;
    Slice next = load_record(matrix.slice + least(s, matrix.slices - 1));
    if (Coding == ValueCoding::dictionary && lane > 0 && s + lane * kWarps < share.end) {
      prefetch_slice(matrix, load_record(matrix.slice + s + lane * kWarps), x);
    }
    for (; s < share.end; s += kWarps) {
      const Slice slice = next;
      if (s + kWarps < share.end) next = load_record(matrix.slice + s + kWarps);
      Index row = 0;
      const Scalar sum = SliceLane<Coding, kBatch, true>(matrix, slice, lane, {x}).sum(row);
      finish(row, sum);
    }
  }
};

// A kernel's arguments are copied at each launch, so it has no more than it needs.
using OneReduction = BasicProgram<1, 1, 1>;

template <ValueCoding Coding>
__global__ void __launch_bounds__(kThreads, 2)
    spmv_of_combined_input(const __grid_constant__ SlicedView matrix, const __grid_constant__ Product product,
                           const ReductionSpace space, const __grid_constant__ OneReduction program) {
  __shared__ Scalar cells[kThreads];
  const BlockSums<OneReduction, true, 1> sums(program, cells);
  const Index s = blockIdx.x * kWarps + threadIdx.x / kWarp;
  await_earlier_kernels();
  if (s < matrix.slices) {
    using Lane = SliceLane<Coding, kBatch, true, CombinedInput>;
    Index row = 0;
    const Scalar sum = Lane(matrix, load_record(matrix.slice + s), threadIdx.x % kWarp, product.combined).sum(row);
    if (row < matrix.rows)
      finish_combined_row(product, program, row, sum, [&](int r, Scalar part) { sums.add(r, part); });
  }
  sums.finish(space);
}

}  // namespace

void launch_product(const SlicedView& matrix, const Product& product, const Program& program,
                    const LaunchContext& context) {
  const int entries = matrix.coding == ValueCoding::dictionary ? 64 : 32;
  with_coding(matrix.coding, [&](auto coding) {
    constexpr ValueCoding kCoding = decltype(coding)::value;
    if (!product.combined.is_given())
      return launch_slices<PaddedSlices<kCoding>>(matrix, entries, product, program, context);
    const OneReduction dot{program.size, 0, 0, 1, {}, {}, {program.reduction[0]}};
    launch_overlapped<spmv_of_combined_input<kCoding>>(ceil_div(matrix.slices, kWarps), 0, context, matrix, product,
                                                       context.space, dot);
  });
}

}  // namespace graft::cuda
