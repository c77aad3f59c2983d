// Threads for passes over large host arrays, which one core reads at a fraction of the bus's speed.
#pragma once

#include <cstddef>
#include <functional>

namespace graft {

// This rank's share of the cores that it may run on, up to a few; OMP_NUM_THREADS lowers it.
void set_host_threads(int ranks_on_node);

// Calls work(offset, bytes) for pieces that cover [0, total). The pieces depend on `total` alone, and start at
// multiples of 4096. `work` does not throw.
void share_out(std::size_t total, const std::function<void(std::size_t offset, std::size_t bytes)>& work);

}  // namespace graft
