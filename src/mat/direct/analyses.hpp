// The analyses that this rank has made, by their patterns. Many programs make a new solver at each step, so the latest
// one outlives its users, until the device needs its memory.
#pragma once

#include "direct/solver.hpp"

namespace graft {

// Gives null if there is none.
std::shared_ptr<direct::Analysis> find_analysis(std::uint64_t pattern_hash);
void keep_analysis(std::uint64_t pattern_hash, const std::shared_ptr<direct::Analysis>& analysis);
// Drops the one that has outlived its users.
void drop_spare_analysis();

}  // namespace graft
