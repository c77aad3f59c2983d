// Random numbers that depend on their arguments alone.
#pragma once

#include <cstdint>

namespace bench {

// In [0, 1), from SplitMix64's mixing function.
inline double uniform(std::uint64_t i, std::uint64_t j, std::uint64_t stream) {
  std::uint64_t z = ((i << 32U) | j) + (stream + 1) * 0x9e3779b97f4a7c15ULL;
  z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  z = (z ^ (z >> 27U)) * 0x94d049bb133111ebULL;
  return static_cast<double>(static_cast<std::int64_t>((z ^ (z >> 31U)) >> 11U)) * 0x1p-53;
}

}  // namespace bench
