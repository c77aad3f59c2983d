#include "backend/cuda/block_sums.cuh"

namespace graft::cuda {
namespace {

constexpr int kResidentBlocks = 4;  // on each multiprocessor
constexpr int kChunk = TiledView::kChunk;
constexpr int kPerThread = kChunk / kThreads;
constexpr int kLongRun = 48;  // a warp sums a longer part of a row together
static_assert(TiledView::kRows <= kThreads && TiledView::kWeight <= kChunk);
using Sums = BlockSums<ShortProgram, true, 1>;

// Threads share a chunk's nonzeros evenly, whatever rows they are in.
__device__ void multiply_chunk(const CsrView& csr, Index first, int count, const Scalar* x,
                               Scalar (&term)[kPerThread]) {
  Index column[kPerThread];
#pragma unroll
  for (int k = 0; k < kPerThread; ++k) {
    const int e = k * kThreads + threadIdx.x;
    column[k] = e < count ? load_once(csr.column + first + e) : -1;
    term[k] = e < count ? load_once(csr.value + first + e) : Scalar(0);
  }
  Scalar factor[kPerThread];
#pragma unroll
  for (int k = 0; k < kPerThread; ++k) factor[k] = column[k] >= 0 ? x[column[k]] : Scalar(0);
#pragma unroll
  for (int k = 0; k < kPerThread; ++k) term[k] *= factor[k];
}

__device__ Real broadcast_first(Real value) { return __shfl_sync(kAllLanes, value, 0); }
[[maybe_unused]] __device__ Complex broadcast_first(Complex value) {
  return {broadcast_first(value.re), broadcast_first(value.im)};
}

// Each lane gets the sum of its own range of the terms. The whole block calls this once it has written them.
__device__ Scalar sum_range(const Scalar* terms, int begin, int end) {
  __syncthreads();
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
    part = broadcast_first(fold_lanes<kWarp>(ReductionKind::sum, part));
    if (lane == owner) sum = part;
  }
  __syncthreads();
  return sum;
}

// The sum of all threads' parts, for the one that wants it.
__device__ Scalar sum_over_block(Scalar* terms, Scalar part, bool wanted) {
  terms[threadIdx.x] = part;
  return sum_range(terms, 0, wanted ? kThreads : 0);
}

__global__ void __launch_bounds__(kThreads, kResidentBlocks)
    spmv_block_per_piece(const __grid_constant__ TiledView matrix, const Scalar* x) {
  __shared__ Scalar terms[kThreads];
  await_earlier_kernels();
  const Index tile = matrix.tile_of_piece[blockIdx.x];
  const Index first = matrix.first_nonzero(tile) + (blockIdx.x - matrix.first_piece[tile] + 1) * kChunk;
  Scalar term[kPerThread];
  multiply_chunk(matrix.csr, first, least(matrix.first_nonzero(tile + 1) - first, kChunk), x, term);
  Scalar sum = 0;
#pragma unroll
  for (const Scalar one : term) sum += one;
  sum = sum_over_block(terms, sum, threadIdx.x == 0);
  if (threadIdx.x == 0) matrix.piece_sum[blockIdx.x] = sum;
}

// The two forms differ only in how they split a multiprocessor's memory.
template <bool Reduces>
__global__ void __launch_bounds__(kThreads, kResidentBlocks)
    spmv_block_per_tile(const __grid_constant__ TiledView matrix, const __grid_constant__ Product product,
                        const ReductionSpace space, const __grid_constant__ ShortProgram program) {
  extern __shared__ Scalar cells[];
  __shared__ Scalar terms[kChunk];
  const Sums sums(program, cells);
  const CsrView& csr = matrix.csr;
  await_earlier_kernels();
  for (Index tile = blockIdx.x; tile < matrix.tiles; tile += gridDim.x) {
    const Index first_row = matrix.first_row[tile];
    const int rows = matrix.first_row[tile + 1] - first_row;
    // Few rows are dealt out over all the warps, so that each has few long ones.
    const int own = rows > kThreads / 4 ? threadIdx.x : threadIdx.x % kWarp * kWarps + threadIdx.x / kWarp;
    const Index begin = csr.row_start[first_row + least(own, rows)];
    const Index end = csr.row_start[first_row + least(own + 1, rows)];
    Index first = csr.row_start[first_row];
    const Index tile_end = csr.row_start[first_row + rows];
    const Index pieces = TiledView::pieces_of(tile_end - first);
    Scalar sum = 0;
    for (const Index stop = pieces > 0 ? first + kChunk : tile_end; first < stop;) {
      const int count = least(stop - first, kChunk);
      Scalar term[kPerThread];
      multiply_chunk(csr, first, count, product.x, term);
#pragma unroll
      for (int k = 0; k < kPerThread; ++k) terms[k * kThreads + threadIdx.x] = term[k];
      sum += sum_range(terms, greatest(begin - first, 0), least(end - first, count));
      first += count;
    }
    if (pieces > 0) {
      Scalar part = 0;
      for (Index p = threadIdx.x; p < pieces; p += kThreads) part += matrix.piece_sum[matrix.first_piece[tile] + p];
      sum += sum_over_block(terms, part, own == rows - 1);
    }
    if (own >= rows) continue;
    const Index row = matrix.target != nullptr ? matrix.target[first_row + own] : first_row + own;
    finish_row(product, program, row, sum, [&](int r, Scalar part) { sums.add(r, part); });
  }
  sums.finish(space);
}

// Scattered reads of x are limited by how many misses the first-level cache can hold, so it gets all that the resident
// blocks do not need as shared memory.
bool leave_room_for_cache() {
  constexpr int kBytes = kResidentBlocks * (kChunk * sizeof(Scalar) + 1024);  // CUDA keeps a kilobyte of each block's
  int device = 0;
  int most = 0;
  check(cudaGetDevice(&device), "name the GPU");
  check(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerMultiprocessor, device), "describe the GPU");
  check(cudaFuncSetAttribute(spmv_block_per_tile<false>, cudaFuncAttributePreferredSharedMemoryCarveout,
                             least(ceil_div(100 * kBytes, most), 100)),
        "configure a kernel");
  return true;
}

}  // namespace

void launch_product(const TiledView& matrix, const Product& product, const Program& program,
                    const LaunchContext& context) {
  if (matrix.pieces > 0) launch_overlapped<spmv_block_per_piece>(matrix.pieces, 0, context, matrix, product.x);
  const ShortProgram after = shorten(program);
  if (program.reductions == 0) {
    [[maybe_unused]] static const bool configured = leave_room_for_cache();
    return launch_overlapped<spmv_block_per_tile<false>>(matrix.tiles, 0, context, matrix, product, context.space,
                                                         after);
  }
  launch_overlapped<spmv_block_per_tile<true>>(least(matrix.tiles, ReductionSpace::kPartials / program.reductions),
                                               Sums::shared_bytes(after), context, matrix, product, context.space,
                                               after);
}

}  // namespace graft::cuda
