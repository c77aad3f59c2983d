// A program's reductions within one kernel: threads, then blocks, in an order that the launch's shape fixes.
#pragma once

#include <cstdlib>

#include "backend/cuda/launch.hpp"

namespace graft::cuda {

inline int knob(const char* name, int fallback) {  // TUNING
  const char* text = getenv(name);
  return text ? atoi(text) : fallback;
}

constexpr int kWarp = 32;
constexpr int kThreads = 256;
constexpr int kWarps = kThreads / kWarp;
constexpr unsigned kAllLanes = 0xFFFFFFFFU;

__device__ inline Real shuffle_down(Real value, int lanes) { return __shfl_down_sync(kAllLanes, value, lanes); }
__device__ inline Complex shuffle_down(Complex value, int lanes) {
  return {shuffle_down(value.re, lanes), shuffle_down(value.im, lanes)};
}

// Reads what another block wrote.
__device__ inline Real load_fresh(const Real* at) { return __ldcg(at); }
__device__ inline Complex load_fresh(const Complex* at) { return {__ldcg(&at->re), __ldcg(&at->im)}; }

// Joins each run of `lanes` lanes into its first.
__device__ inline Scalar fold_lanes(ReductionKind kind, Scalar value, int lanes) {
  for (int distance = lanes / 2; distance > 0; distance /= 2) value = join(kind, value, shuffle_down(value, distance));
  return value;
}

// Up to kFew reductions get a shared-memory cell for each thread. With more, 8 lanes share one, so a whole warp must
// then call add() together. A Light one has few reductions, all of them sums.
template <bool Light>
class BlockSums {
 public:
  static constexpr int kFew = Product::kMaxReductions;
  static constexpr int kCells = kFew * kThreads;

  static std::size_t shared_bytes(const Program& program) {
    return sizeof(Scalar) * static_cast<std::size_t>(program.reductions * (kThreads >> fold_bits(program)));
  }

  __device__ BlockSums(const Program& program, Scalar* cells)
      : program_(program), cells_(cells), fold_bits_(fold_bits(program)) {
    if (!owns_cell()) return;
    for (int r = 0; r < program.reductions; ++r) own_cell(r) = identity(kind(r));
  }

  __device__ void add(int r, Scalar part) const {
    if (fold_bits_ != 0) part = fold_lanes(kind(r), part, 1 << kFoldBits);
    if (owns_cell()) own_cell(r) = join(kind(r), own_cell(r), part);
  }

  // The last block to arrive joins all blocks' parts, and writes where the host is watching.
  __device__ void finish(const ReductionSpace& space) const {
    if (program_.reductions == 0) return;
    const int blocks = static_cast<int>(gridDim.x);
    if (blocks > 1) {
      collapse(space.partials + blockIdx.x, blocks);
      __syncthreads();
      bool last = false;
      if (threadIdx.x == 0) {
        __threadfence();
        last = atomicInc(space.arrived, gridDim.x - 1) == gridDim.x - 1;
        if (last) __threadfence();
      }
      if (__syncthreads_or(last) == 0) return;
      gather(space.partials, blocks);
    }
    collapse(space.results, 1);
  }

 private:
  static constexpr int kFoldBits = 3;
  static_assert(Program::kMaxReductions * (kThreads >> kFoldBits) <= kCells);

  GRAFT_BODY static int fold_bits(const Program& program) {
    return Light || program.reductions <= kFew ? 0 : kFoldBits;
  }

  __device__ ReductionKind kind(int r) const { return Light ? ReductionKind::sum : program_.reduction[r].kind; }
  __device__ int width() const { return kThreads >> fold_bits_; }
  __device__ bool owns_cell() const { return (threadIdx.x & ((1U << fold_bits_) - 1)) == 0; }
  __device__ Scalar& own_cell(int r) const { return cells_[r * width() + (threadIdx.x >> fold_bits_)]; }

  __device__ void collapse(Scalar* to, int stride) const {
    __syncthreads();
    const int lane = threadIdx.x % kWarp;
    for (int r = threadIdx.x / kWarp; r < program_.reductions; r += kWarps) {
      Scalar value = cells_[r * width() + lane];
      for (int c = lane + kWarp; c < width(); c += kWarp) value = join(kind(r), value, cells_[r * width() + c]);
      value = fold_lanes(kind(r), value, kWarp);
      if (lane == 0) to[r * stride] = value;
    }
  }

  __device__ void gather(const Scalar* partials, int blocks) const {
    constexpr int kInFlight = 4;
    for (int cell = threadIdx.x; cell < program_.reductions * width(); cell += kThreads) {
      const int r = cell / width();
      const ReductionKind how = kind(r);
      Scalar value = identity(how);
      for (int first = cell % width(); first < blocks; first += kInFlight * width()) {
        Scalar part[kInFlight];
#pragma unroll
        for (int k = 0; k < kInFlight; ++k) {
          const int block = first + k * width();
          part[k] = block < blocks ? load_fresh(partials + r * blocks + block) : identity(how);
        }
#pragma unroll
        for (const Scalar one : part) value = join(how, value, one);
      }
      cells_[cell] = value;
    }
  }

  const Program& program_;
  Scalar* cells_;
  int fold_bits_;
};

}  // namespace graft::cuda
