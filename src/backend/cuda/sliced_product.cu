#include "backend/cuda/block_sums.cuh"

namespace graft::cuda {
namespace {

// Each block takes `passes` consecutive groups of slices, so that blocks which run together are close in the matrix
// and a mirror image is still in the L2 cache.
template <ValueCoding Coding, int Batch, int Blocks, bool Fused>
__global__ void __launch_bounds__(kThreads, Blocks)
    spmv_warp_per_slice(const __grid_constant__ SlicedView matrix, const __grid_constant__ Product product,
                        const __grid_constant__ Program program, const ReductionSpace space, int passes) {
  extern __shared__ Scalar cells[];
  const BlockSums<true> sums(program, cells);
  Index s = blockIdx.x * passes * kWarps + threadIdx.x / kWarp;
  const Index end = least(s + passes * kWarps, matrix.slices);
  Slice next = load_record(matrix.slice + least(s, matrix.slices - 1));
  for (; s < end; s += kWarps) {
    const Slice slice = next;
    if (s + kWarps < end) next = load_record(matrix.slice + s + kWarps);
    Index row = 0;
    const Scalar sum = SliceLane<Coding, Batch>(matrix, slice, threadIdx.x % kWarp, product.x).sum(row);
    if (row >= matrix.rows) continue;
    if (Fused) {
      finish_row(product, program, row, sum, [&](int r, Scalar part) { sums.add(r, part); });
    } else {
      store_row(product, row, sum);
    }
  }
  if (Fused) sums.finish(space);
}

template <ValueCoding Coding, int Batch, int Blocks>
void launch(const SlicedView& matrix, const Product& product, const Program& program, const LaunchContext& context) {
  const Index groups = ceil_div(matrix.slices, kWarps);
  const int resident = context.multiprocessors * Blocks;
  int passes = greatest(1, least(groups / (resident * knob("K_MINWAVES", 8)), knob("K_PASSES", 4)));
  if (program.reductions > 0)
    passes = greatest(passes, ceil_div(groups, ReductionSpace::kPartials / program.reductions));
  const auto kernel = program.steps + program.reductions > 0 ? spmv_warp_per_slice<Coding, Batch, Blocks, true>
                                                             : spmv_warp_per_slice<Coding, Batch, Blocks, false>;
  kernel<<<ceil_div(groups, passes), kThreads, BlockSums<true>::shared_bytes(program), context.stream>>>(
      matrix, product, program, context.space, passes);
}

}  // namespace

void launch_product(const SlicedView& matrix, const Product& product, const Program& program,
                    const LaunchContext& context) {
  with_coding(matrix.coding, [&](auto coding) {
    constexpr ValueCoding kCoding = decltype(coding)::value;
    switch (knob("K_SELL", 0)) {
      case 0:
        launch<kCoding, 8, 4>(matrix, product, program, context);
        break;
      case 1:
        launch<kCoding, 4, 6>(matrix, product, program, context);
        break;
      case 2:
        launch<kCoding, 4, 8>(matrix, product, program, context);
        break;
      case 3:
        launch<kCoding, 8, 5>(matrix, product, program, context);
        break;
    }
  });
  check(cudaGetLastError(), "launch a product");
}

}  // namespace graft::cuda
