// What all ranks did, gathered on the first, and the ways in which that is told.
#pragma once

#include <optional>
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
  Solves solves{};
};

// These are times of the whole program, by the wall clock.
struct Estimate {
  std::string card;
  double seconds = 0;
  double predicted_seconds = 0;
  double seconds_outside_solvers = 0;
};

struct Summary {
  std::vector<RankSummary> ranks;
  Times times;  // each the longest of any rank
  Counters counters;
  Fallbacks fallbacks;
  Journal journal;
  bool stands_in = true;               // The options let Graft's multigrid serve requests for others.
  std::optional<Estimate> estimate{};  // With this, a solve without a blocker would move.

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

// Gives the seconds since this process began, or 0 if the system does not tell.
double age_of_process();
// Judges which solves would move, from their estimates. `seconds_before` had passed when Graft's clocks started.
void add_estimate(Summary& summary, const std::string& card, double seconds_before);
// It is called when they do.
void note_start_of_run();

// Gives a table of the ranks' devices, and a warning for each GPU that several share. It is empty for one rank.
std::string describe_placement(const std::vector<RankSummary>& ranks);

// Both are collective over PETSC_COMM_WORLD. The first gives the JSON as it stands.
std::string report_on_all_ranks();
void report(const Options& options);

}  // namespace graft
