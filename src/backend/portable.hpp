// What lets one kernel body compile for a CPU and for a GPU.
#pragma once

#include <cstdint>

#if defined(__CUDACC__) || defined(__HIPCC__)
#define GRAFT_BODY __host__ __device__ __forceinline__
#else
#define GRAFT_BODY inline
#endif

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define GRAFT_ON_GPU 1
#define GRAFT_UNROLL _Pragma("unroll")
#define GRAFT_UNROLL_4 _Pragma("unroll 4")
#define GRAFT_NO_UNROLL _Pragma("unroll 1")
#else
#define GRAFT_ON_GPU 0
#define GRAFT_UNROLL
#define GRAFT_UNROLL_4
#define GRAFT_NO_UNROLL
#endif

namespace graft {

// Rows, columns and nonzeros of one rank's part. The boundary refuses what does not fit.
using Index = std::int32_t;
constexpr Index kMaxIndex = INT32_MAX;

template <class T>
GRAFT_BODY constexpr T ceil_div(T a, T b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

template <class T>
GRAFT_BODY constexpr T least(T a, T b) {
  return b < a ? b : a;
}

template <class T>
GRAFT_BODY constexpr T greatest(T a, T b) {
  return a < b ? b : a;
}

template <class T>
GRAFT_BODY void swap_values(T& a, T& b) {
  const T kept = a;
  a = b;
  b = kept;
}

// A back end whose compiler may know neither kind of atomics brings its own.
#ifndef GRAFT_OWN_ATOMICS

// Reads a word that other threads of the same kernel may write.
GRAFT_BODY Index atomic_load(const Index* at) {
#if GRAFT_ON_GPU
  return *static_cast<const volatile Index*>(at);
#else
  return __atomic_load_n(at, __ATOMIC_RELAXED);
#endif
}

// These return what the word held before.
GRAFT_BODY Index atomic_add(Index* at, Index value) {
#if GRAFT_ON_GPU
  return atomicAdd(at, value);
#else
  return __atomic_fetch_add(at, value, __ATOMIC_RELAXED);
#endif
}

GRAFT_BODY Index atomic_replace_if(Index* at, Index expected, Index value) {
#if GRAFT_ON_GPU
  return atomicCAS(at, expected, value);
#else
  __atomic_compare_exchange_n(at, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
#endif
}

GRAFT_BODY void atomic_lower(Index* at, Index value) {
  Index seen = atomic_load(at);
#if GRAFT_ON_GPU
  if (value < seen) atomicMin(at, value);
#else
  while (value < seen && !__atomic_compare_exchange_n(at, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
#endif
}

#endif  // GRAFT_OWN_ATOMICS

// Reads memory that is read once, and so should not displace what the cache holds.
template <class T>
GRAFT_BODY T load_once(const T* at) {
#ifdef __CUDA_ARCH__
  return __ldcs(at);
#else
  return *at;
#endif
}

}  // namespace graft
