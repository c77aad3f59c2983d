// Many small products of different sizes in one launch, a thread block for each. cuBLAS's batches have one size each,
// and would need the weighted operand written out first.
#pragma once

#include "backend/cuda/kernel_launch.cuh"
#include "backend/kernels/front_products.hpp"

namespace graft::cuda::tiles {

using direct::kTile;
constexpr int kTileThreads = 128;
constexpr int kDepth = 16;  // columns of A and B that are in shared memory at a time
constexpr int kLoads = kTile * kDepth / kTileThreads;
#if __CUDA_ARCH__ >= 900
constexpr bool kHasTensorCores = true;
#else
constexpr bool kHasTensorCores = false;
#endif

// The padding puts the entries that a warp reads together into different banks.
template <class T>
using Stage = T[kDepth][kTile + 4];

// Each warp has a quarter of the tile. A thread has the entries that the tensor cores give it: with g = lane / 4 and
// t = lane % 4, sum[i][j][e] is at the quarter's row 8*i + g and column 8*j + 2*t + e.
template <class T>
struct Quarter {
  int row = static_cast<int>(threadIdx.x) / kWarp % 2 * (kTile / 2);
  int column = static_cast<int>(threadIdx.x) / kWarp / 2 * (kTile / 2);
  int g = static_cast<int>(threadIdx.x) % kWarp / 4;
  int t = static_cast<int>(threadIdx.x) % 4;
  T sum[4][4][2] = {};

  // Adds the product of four columns, from k on.
  __device__ __forceinline__ void add(const Stage<T>& a, const Stage<T>& b, int k) {
    if constexpr (kHasTensorCores && std::is_same_v<T, double>) {
      double of_a[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) of_a[i] = a[k + t][row + 8 * i + g];
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const double of_b = b[k + t][column + 8 * j + g];
#pragma unroll
        for (int i = 0; i < 4; i += 2) {
          asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
              : "+d"(sum[i][j][0]), "+d"(sum[i][j][1]), "+d"(sum[i + 1][j][0]), "+d"(sum[i + 1][j][1])
              : "d"(of_a[i]), "d"(of_a[i + 1]), "d"(of_b));
        }
      }
    } else {
      for (int d = k; d < k + 4; ++d) {
        for_entries([&](int i, int j, T& entry) { entry += a[d][i] * b[d][j]; });
      }
    }
  }

  template <class Visit>
  __device__ __forceinline__ void for_entries(Visit visit) {
#pragma unroll
    for (int j = 0; j < 8; ++j) {
#pragma unroll
      for (int i = 0; i < 4; ++i) visit(row + 8 * i + g, column + j / 2 * 8 + 2 * t + j % 2, sum[i][j / 2][j % 2]);
    }
  }
};

template <class Body>
using ProductOf = decltype(std::declval<Body>().describe(0));

template <class Body, class T = typename ProductOf<Body>::Sum, class OfB = typename ProductOf<Body>::Stored>
__global__ void __launch_bounds__(kTileThreads, sizeof(T) > 8   ? 2
                                                : sizeof(T) > 4 ? 3
                                                                : 4) multiply(const __grid_constant__ Body body) {
  __shared__ Stage<T> a;
  __shared__ Stage<T> b;
  __shared__ T weight[kDepth];
  await_earlier_kernels();
  const auto p = body.describe(static_cast<Index>(blockIdx.x));
  const int thread = static_cast<int>(threadIdx.x);
  const int row = thread % kTile;
  const int depth = thread / kTile;
  constexpr int kStride = kTileThreads / kTile;

  // The next columns wait in registers while these are multiplied.
  T next_a[kLoads];
  OfB next_b[kLoads];
  OfB next_weight = 1;
  const T* from_a = p.a + row + depth * p.ld_a;
  const OfB* from_b = p.b + row * p.b_row_step + depth * p.b_column_step;
  const auto load = [&](Index first) {
#pragma unroll
    for (int l = 0; l < kLoads; ++l) {
      const bool exists = first + depth + l * kStride < p.inner;
      next_a[l] = exists && row < p.rows ? *from_a : T(0);
      next_b[l] = exists && row < p.columns ? *from_b : OfB(0);
      from_a += kStride * p.ld_a;
      from_b += kStride * p.b_column_step;
    }
    if (p.weight != nullptr && thread < kDepth)
      next_weight = first + thread < p.inner ? p.weight[first + thread] : OfB(0);
  };
  load(0);

  // C comes first, so that its loads do not wait for each other's stores at the end.
  Quarter<T> quarter;
  if (p.keeps_c) {
    quarter.for_entries([&](int i, int j, T& entry) {
      if (i < p.rows && j < p.columns) entry = p.c[i + j * p.ld_c];
    });
  }
  const bool has_work = quarter.row < p.rows && quarter.column < p.columns;
  for (Index first = 0; first < p.inner; first += kDepth) {
    if (thread < kDepth) weight[thread] = static_cast<T>(p.subtracts ? -next_weight : next_weight);
    __syncthreads();
#pragma unroll
    for (int l = 0; l < kLoads; ++l) {
      const int k = depth + l * kStride;
      a[k][row] = next_a[l];
      b[k][row] = static_cast<T>(p.conjugates_b ? conjugate(next_b[l]) : next_b[l]) * weight[k];
    }
    __syncthreads();
    if (first + kDepth < p.inner) load(first + kDepth);
    if (!has_work) continue;
#pragma unroll
    for (int k = 0; k < kDepth; k += 4) quarter.add(a, b, k);
  }
  quarter.for_entries([&](int i, int j, T& entry) {
    if (i < p.rows && j < p.columns) p.c[i + j * p.ld_c] = entry;
  });
}

}  // namespace graft::cuda::tiles
