#include "backend/cuda/block_sums.cuh"

namespace graft::cuda {
namespace {

constexpr int kPerThread = 8;
constexpr int kChunk = kThreads * kPerThread;
constexpr int kLongRun = 48;  // a warp sums a longer part of a row together
static_assert(TiledView::kRows <= kThreads && TiledView::kWeight <= kChunk);

// Threads share a chunk's nonzeros evenly, whatever rows they are in.
__device__ void multiply_chunk(const CsrView& csr, Index first, int count, const Scalar* x, Scalar* terms) {
  Index column[kPerThread];
  Scalar value[kPerThread];
#pragma unroll
  for (int k = 0; k < kPerThread; ++k) {
    const int e = k * kThreads + threadIdx.x;
    column[k] = e < count ? load_once(csr.column + first + e) : -1;
    value[k] = e < count ? load_once(csr.value + first + e) : Scalar(0);
  }
#pragma unroll
  for (int k = 0; k < kPerThread; ++k) {
    if (column[k] >= 0) value[k] *= load_constant(x + column[k]);
  }
#pragma unroll
  for (int k = 0; k < kPerThread; ++k) terms[k * kThreads + threadIdx.x] = value[k];
}

__device__ Real broadcast_first(Real value) { return __shfl_sync(kAllLanes, value, 0); }
[[maybe_unused]] __device__ Complex broadcast_first(Complex value) {
  return {broadcast_first(value.re), broadcast_first(value.im)};
}

// Each lane gets the sum of its own range of the terms.
__device__ Scalar sum_range(const Scalar* terms, int begin, int end) {
  const bool is_long = end - begin > kLongRun;
  Scalar sum = 0;
  if (!is_long) {
    for (int e = begin; e < end; ++e) sum += terms[e];
  }
  const int lane = threadIdx.x % kWarp;
  for (unsigned waiting = __ballot_sync(kAllLanes, is_long); waiting != 0; waiting &= waiting - 1) {
    const int owner = __ffs(waiting) - 1;
    const int last = __shfl_sync(kAllLanes, end, owner);
    Scalar part = 0;
#pragma unroll 4
    for (int e = __shfl_sync(kAllLanes, begin, owner) + lane; e < last; e += kWarp) part += terms[e];
    part = broadcast_first(fold_lanes(ReductionKind::sum, part, kWarp));
    if (lane == owner) sum = part;
  }
  return sum;
}

template <int Blocks>
__global__ void __launch_bounds__(kThreads, Blocks)
    spmv_block_per_tile(const __grid_constant__ TiledView matrix, const __grid_constant__ Product product,
                        const __grid_constant__ Program program, const ReductionSpace space) {
  extern __shared__ Scalar cells[];
  __shared__ Scalar terms[kChunk];
  const BlockSums<true> sums(program, cells);
  const CsrView& csr = matrix.csr;
  for (Index tile = blockIdx.x; tile < matrix.tiles; tile += gridDim.x) {
    const Index first_row = load_constant(matrix.first_row + tile);
    const int rows = load_constant(matrix.first_row + tile + 1) - first_row;
    // Few rows are dealt out over all the warps, so that each has few long ones.
    const int own = rows > kThreads / 4 ? threadIdx.x : threadIdx.x % kWarp * kWarps + threadIdx.x / kWarp;
    const Index begin = load_constant(csr.row_start + first_row + least(own, rows));
    const Index end = load_constant(csr.row_start + first_row + least(own + 1, rows));
    const Index tile_end = load_constant(csr.row_start + first_row + rows);
    Scalar sum = 0;
    for (Index first = load_constant(csr.row_start + first_row); first < tile_end;) {
      const int count = least(tile_end - first, kChunk);
      multiply_chunk(csr, first, count, product.x, terms);
      __syncthreads();
      sum += sum_range(terms, greatest(begin - first, 0), least(end - first, count));
      __syncthreads();
      first += count;
    }
    if (own >= rows) continue;
    const Index row = matrix.target != nullptr ? matrix.target[first_row + own] : first_row + own;
    finish_row(product, program, row, sum, [&](int r, Scalar part) { sums.add(r, part); });
  }
  sums.finish(space);
}

}  // namespace

void launch_product(const TiledView& matrix, const Product& product, const Program& program,
                    const LaunchContext& context) {
  Index blocks = matrix.tiles;
  if (program.reductions > 0) blocks = least(blocks, ReductionSpace::kPartials / program.reductions);
  const int which = knob("K_TILE", 0);
  const auto kernel = which == 0   ? spmv_block_per_tile<4>
                      : which == 1 ? spmv_block_per_tile<5>
                                   : spmv_block_per_tile<6>;
  kernel<<<blocks, kThreads, BlockSums<true>::shared_bytes(program), context.stream>>>(matrix, product, program,
                                                                                       context.space);
  check(cudaGetLastError(), "launch a product");
}

}  // namespace graft::cuda
