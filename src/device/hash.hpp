// Hashes of the host's memory, which tell two contents apart short of one chance in 2^64.
#pragma once

#include <cstddef>
#include <cstdint>

namespace graft {

// The second shares the work among the host's threads.
std::uint64_t hash_piece(const void* data, std::size_t bytes);
std::uint64_t hash_bytes(const void* data, std::size_t count);

}  // namespace graft
