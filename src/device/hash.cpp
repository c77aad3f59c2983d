#include "device/hash.hpp"

#include <array>
#include <atomic>
#include <numeric>

#include "backend/scalar.hpp"
#include "device/host_threads.hpp"

namespace graft {

// Several independent chains, so that it runs at the speed of memory.
std::uint64_t hash_piece(const void* data, std::size_t bytes) {
  using Words = std::array<std::uint64_t, 8>;
  Words chain{};
  const auto take = [&](std::size_t offset, std::size_t count) {
    Words word{};
    std::memcpy(word.data(), static_cast<const char*>(data) + offset, count);
    for (std::size_t c = 0; c < chain.size(); ++c) chain[c] = mix_hash(chain[c], word[c]);
  };
  const std::size_t whole = bytes - bytes % sizeof(Words);
  for (std::size_t offset = 0; offset < whole; offset += sizeof(Words)) take(offset, sizeof(Words));
  take(whole, bytes - whole);
  return std::accumulate(chain.begin(), chain.end(), std::uint64_t{bytes}, mix_hash);
}

std::uint64_t hash_bytes(const void* data, std::size_t count) {
  std::atomic<std::uint64_t> hash{count};
  share_out(count, [&](std::size_t offset, std::size_t bytes) {
    hash += mix_hash(hash_piece(static_cast<const char*>(data) + offset, bytes), offset);
  });
  return hash;
}

}  // namespace graft
