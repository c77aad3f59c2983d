// A sweep that goes wrong on a CPU wherever it could on a GPU.
#pragma once

#include <functional>

#include "backend/backend.hpp"

namespace graft {

// The work, to be run later. A row that awaits a result of its own level or a later one gets NaN. All that is awaited
// is NaN if the bundles could make a GPU wait for ever.
std::function<void()> checked_sweep(const Sweep& sweep);

}  // namespace graft
