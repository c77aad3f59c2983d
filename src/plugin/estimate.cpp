// For -graft_estimate: what the whole program would gain from a GPU.
#include "plugin/summary.hpp"

#include <unistd.h>

#include <cmath>
#include <ctime>
#include <fstream>
#include <limits>

#include "petsc/runtime.hpp"
#include "plan/cost.hpp"

namespace graft {
namespace {

// The run waits for the rank whose solves take longest, which may be another one once some of them have moved.
double gain_of_solves(const std::vector<RankSummary>& ranks) {
  double before = 0;
  double after = 0;
  for (const RankSummary& rank : ranks) {
    double remaining = 0;
    for (const auto& [kind, tally] : rank.solves) {
      const bool may_move = !kind.blocker() && kind.where == Where::left_alone;
      remaining += may_move ? least(tally.seconds, tally.predicted_seconds) : tally.seconds;
    }
    before = greatest(before, seconds_of(rank.solves));
    after = greatest(after, remaining);
  }
  return before - after;
}

}  // namespace

// The 22nd field of that file is the process's start, in ticks since the system's. The second may have spaces in it.
double age_of_process() {
  std::ifstream status("/proc/self/stat");
  status.ignore(std::numeric_limits<std::streamsize>::max(), ')');
  std::string field;
  for (int k = 3; k < 22; ++k) status >> field;
  double ticks = 0;
  timespec now{};
  if (!(status >> ticks) || clock_gettime(CLOCK_BOOTTIME, &now) != 0) return 0;
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec) -
         ticks / static_cast<double>(sysconf(_SC_CLK_TCK));
}

void add_estimate(Summary& summary, const std::string& card, double seconds_before) {
  const double gain = greatest(gain_of_solves(summary.ranks) - Machine().context_seconds, 0.0);
  for (const auto& [kind, tally] : std::exchange(summary.journal.solves, {})) {
    SolveKind judged = kind;
    if (!kind.blocker() && (gain == 0 || tally.predicted_seconds >= tally.seconds))
      judged.blockers = {{{Reason::no_gain}}};
    if (kind.where != Where::left_alone)
      judged.blockers = {
          {{Reason::unsupported_matrix, "or a vector has Graft's type, for which there is no estimate"}}};
    summary.journal.solves[judged] += tally;
  }
  // The wall clock also has the launcher's work before this process begins, and MPI's end after this summary.
  const double around = 0.08 * std::sqrt(neighbours().ranks_on_node);
  const double seconds = around + seconds_before + summary.times[Timed::run];
  summary.estimate = {card, seconds, seconds - gain, seconds - summary.times[Timed::solver]};
}

}  // namespace graft
