// A program's reductions within one kernel: threads, then blocks, in an order that the launch's shape fixes.
#pragma once

#include "backend/cuda/kernel_launch.cuh"

namespace graft::cuda {

__device__ inline Real shuffle_down(Real value, int lanes) { return __shfl_down_sync(kAllLanes, value, lanes); }
__device__ inline Complex shuffle_down(Complex value, int lanes) {
  return {shuffle_down(value.re, lanes), shuffle_down(value.im, lanes)};
}

// Joins each run of Lanes lanes into its first.
template <int Lanes>
__device__ Scalar fold_lanes(ReductionKind kind, Scalar value) {
#pragma unroll
  for (int distance = Lanes / 2; distance > 0; distance /= 2) value = join(kind, value, shuffle_down(value, distance));
  return value;
}

// A scalar on its way to another block or to the host.
class SentScalar {
  using Word = ReductionSpace::Word;
  static constexpr int kWords = sizeof(Scalar) / sizeof(Word);

 public:
  __device__ static void send(Scalar* to, Scalar value) {
    SentScalar sent;
    memcpy(sent.word_, &value, sizeof value);
    // The marker is a NaN, and so is its neighbour.
    for (int w = 0; w < kWords; ++w) words(to)[w] = least(sent.word_[w], ReductionSpace::kAbsent - 1);
  }

  __device__ void look(Scalar* at) {
    for (int w = 0; w < kWords; ++w) word_[w] = words(at)[w];
  }

  // After look(). Waits for it, and leaves its place empty.
  __device__ Scalar take(Scalar* at) {
    for (int w = 0; w < kWords; ++w) {
      while (word_[w] == ReductionSpace::kAbsent) word_[w] = words(at)[w];
      words(at)[w] = ReductionSpace::kAbsent;
    }
    Scalar value;
    memcpy(&value, word_, sizeof value);
    return value;
  }

 private:
  __device__ static volatile Word* words(Scalar* at) { return reinterpret_cast<volatile Word*>(at); }

  Word word_[kWords];
};

// What lets the cells of a long program's reductions fit in shared memory.
constexpr int kLanesToACell = 8;

// Each reduction has a shared-memory cell for every Sharing lanes. If they are several, a whole warp must call add()
// together. Light reductions are all sums.
template <class AnyProgram, bool Light, int Sharing>
class BlockSums {
  static constexpr int kCells = kThreads / Sharing;

 public:
  static std::size_t shared_bytes(const AnyProgram& program) { return sizeof(Scalar) * kCells * program.reductions; }

  __device__ BlockSums(const AnyProgram& program, Scalar* cells) : program_(program), cells_(cells) {
    if (!owns_cell()) return;
#pragma unroll 1
    for (int r = 0; r < program.reductions; ++r) own_cell(r) = identity(kind(r));
  }

  __device__ void add(int r, Scalar part) const {
    part = fold_lanes<Sharing>(kind(r), part);
    if (owns_cell()) own_cell(r) = join(kind(r), own_cell(r), part);
  }

  // The last block joins all the blocks' parts as they arrive. No other waits, so it cannot hold them up.
  __device__ void finish(const ReductionSpace& space) const {
    if (program_.reductions == 0) return;
    const int blocks = static_cast<int>(gridDim.x);
    if (blocks > 1) {
      collapse(space.partials + blockIdx.x, blocks);
      if (blockIdx.x != gridDim.x - 1) return;
      __syncthreads();
      gather(space.partials, blocks);
    }
    collapse(space.results, 1);
  }

 private:
  __device__ ReductionKind kind(int r) const { return Light ? ReductionKind::sum : program_.reduction[r].kind; }
  __device__ static bool owns_cell() { return threadIdx.x % Sharing == 0; }
  __device__ Scalar& own_cell(int r) const { return cells_[r * kCells + threadIdx.x / Sharing]; }

  __device__ void collapse(Scalar* to, int stride) const {
    __syncthreads();
    const int lane = threadIdx.x % kWarp;
#pragma unroll 1
    for (int r = threadIdx.x / kWarp; r < program_.reductions; r += kWarps) {
      const Scalar* cell = cells_ + r * kCells + lane;
      Scalar value = cell[0];
#pragma unroll
      for (int c = kWarp; c < kCells; c += kWarp) value = join(kind(r), value, cell[c]);
      value = fold_lanes<kWarp>(kind(r), value);
      if (lane == 0) SentScalar::send(to + r * stride, value);
    }
  }

  __device__ void gather(Scalar* partials, int blocks) const {
    // With few cells, enough for one round to cover the blocks that a large GPU runs at once.
    constexpr int kInFlight = Sharing == 1 ? 4 : sizeof(Scalar) > 8 ? 9 : 17;
#pragma unroll 1
    for (int cell = threadIdx.x; cell < program_.reductions * kCells; cell += kThreads) {
      const int r = cell / kCells;
      Scalar value = identity(kind(r));
#pragma unroll 1
      for (int first = cell % kCells; first < blocks; first += kInFlight * kCells) {
        Scalar* at = partials + r * blocks + first;
        SentScalar sent[kInFlight];
#pragma unroll
        for (int k = 0; k < kInFlight; ++k) {
          if (first + k * kCells < blocks) sent[k].look(at + k * kCells);
        }
#pragma unroll
        for (int k = 0; k < kInFlight; ++k) {
          if (first + k * kCells < blocks) value = join(kind(r), value, sent[k].take(at + k * kCells));
        }
      }
      cells_[cell] = value;
    }
  }

  const AnyProgram& program_;
  Scalar* cells_;
};

}  // namespace graft::cuda
