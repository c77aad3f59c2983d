// What all ranks did, gathered on the first, and the ways in which that is told.
#pragma once

#include <vector>

#include "device/counters.hpp"
#include "petsc/fallbacks.hpp"
#include "petsc/journal.hpp"
#include "petsc/stopwatch.hpp"

namespace graft {

struct Options;

struct RankSummary {
  std::string node;
  std::string backend;  // empty if the rank used no Graft object
  std::string device;
  int gpu = -1;          // its number among those that the rank sees
  std::string identity;  // of that GPU
  std::int64_t peak_device_bytes = 0;
  int serving_gpu = -1;  // by its number on the node
};

struct Summary {
  std::vector<RankSummary> ranks;
  Times times;  // each the longest of any rank
  Counters counters;
  Fallbacks fallbacks;
  Journal journal;
  bool stands_in = true;  // The options let Graft's multigrid serve requests for others.

  // "none" if no rank started one.
  std::string backend() const;
  // Of the first that did.
  std::string device() const;
  std::int64_t peak_device_bytes() const;
};

// Collective over PETSC_COMM_WORLD. Has no ranks but on the first.
Summary gather_summary();

// Gives the one change that would gain a program most, and how much; or else says where the time went.
std::string advise(const Summary& summary);

// A table with a line for each rank, and a warning for each GPU that several share. Empty for one rank.
std::string describe_placement(const std::vector<RankSummary>& ranks);

// Both are collective over PETSC_COMM_WORLD. The first gives the JSON as it stands.
std::string report_on_all_ranks();
void report(const Options& options);

}  // namespace graft
