// What all ranks did, gathered on the first.
#pragma once

#include <vector>

#include "device/counters.hpp"
#include "petsc/fallbacks.hpp"
#include "petsc/journal.hpp"
#include "petsc/stopwatch.hpp"

namespace graft {

struct RankSummary {
  std::string node;
  std::string backend;  // empty if the rank used no Graft object
  std::string device;
  int gpu = -1;          // its number among those that the rank sees
  std::string identity;  // of that GPU
  std::int64_t peak_device_bytes = 0;
};

struct Summary {
  std::vector<RankSummary> ranks;
  Times times;  // each the longest of any rank
  Counters counters;
  Fallbacks fallbacks;
  Journal journal;

  // "none" if no rank started one.
  std::string backend() const;
  // Of the first that did.
  std::string device() const;
  std::int64_t peak_device_bytes() const;
};

// Collective over PETSC_COMM_WORLD. Has no ranks but on the first.
Summary gather_summary();

}  // namespace graft
