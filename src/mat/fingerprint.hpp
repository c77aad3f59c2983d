// Numbers that tell whether a matrix that has been assembled again has really changed. Many time loops assemble the
// same values at each step, and then nothing that was made of them need be made again.
#pragma once

#include "mat/state.hpp"

namespace graft {

// These take the blocks of a rank, whose off-diagonal one may be null. Each block is read once for each of its
// versions.
std::uint64_t pattern_key(const Blocks& blocks);
// This changes whenever the values do, and may also change the first time that they come again.
std::uint64_t values_key(const Blocks& blocks);

}  // namespace graft
