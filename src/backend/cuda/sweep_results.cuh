// How a sweep's results pass between a GPU's blocks. A result's place holds all ones until the result arrives, and
// whoever needs it watches that place.
#pragma once

#include "backend/cuda/kernel_launch.cuh"

namespace graft::cuda {

using Word = ReductionSpace::Word;
constexpr Word kAbsent = ReductionSpace::kAbsent;
constexpr int kWords = sizeof(Scalar) / sizeof(Word);

// Unlike volatile accesses, these need not be ordered for the host or for other GPUs.
__device__ inline Word look(const Word* at) {
  Word word;
#if GRAFT_SINGLE
  asm volatile("ld.relaxed.gpu.b32 %0, [%1];" : "=r"(word) : "l"(at) : "memory");
#else
  asm volatile("ld.relaxed.gpu.b64 %0, [%1];" : "=l"(word) : "l"(at) : "memory");
#endif
  return word;
}

__device__ inline void show(Word* at, Scalar value, volatile Word* in_shared_memory = nullptr) {
  Word words[kWords];
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (int w = 0; w < kWords; ++w) {
    // The marker is a NaN, and so is its neighbour.
    const Word word = least(words[w], kAbsent - 1);
#if GRAFT_SINGLE
    asm volatile("st.relaxed.gpu.b32 [%0], %1;" : : "l"(at + w), "r"(word) : "memory");
#else
    asm volatile("st.relaxed.gpu.b64 [%0], %1;" : : "l"(at + w), "l"(word) : "memory");
#endif
    if (in_shared_memory != nullptr) in_shared_memory[w] = word;
  }
}

// place(slot) gives where to look. A negative slot gives zero.
template <int N, class Place>
__device__ void watch(const Index (&slot)[N], Scalar (&value)[N], Place place) {
  Word word[N * kWords];
#pragma unroll
  for (int w = 0; w < N * kWords; ++w) word[w] = slot[w / kWords] < 0 ? 0 : kAbsent;
  // Left to itself, the compiler works these out again between the loads of each round.
  const Word* at[N];
#pragma unroll
  for (int k = 0; k < N; ++k) {
    at[k] = place(slot[k]);
    asm volatile("" : "+l"(at[k]));
  }
  for (bool missing = true; missing;) {
#pragma unroll
    for (int w = 0; w < N * kWords; ++w) {
      if (word[w] == kAbsent) word[w] = look(at[w / kWords] + w % kWords);
    }
    missing = false;
#pragma unroll
    for (int w = 0; w < N * kWords; ++w) missing |= word[w] == kAbsent;
  }
  memcpy(value, word, sizeof word);
}

// Over each run of `lanes` lanes. All lanes in `busy` call it.
__device__ inline Real sum_over(unsigned busy, Index lanes, Real part) {
  for (int distance = lanes / 2; distance > 0; distance /= 2) part += __shfl_xor_sync(busy, part, distance);
  return part;
}
__device__ inline Complex sum_over(unsigned busy, Index lanes, Complex part) {
  return {sum_over(busy, lanes, part.re), sum_over(busy, lanes, part.im)};
}

}  // namespace graft::cuda
