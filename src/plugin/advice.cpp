// The one change that would gain a program most.
#include "plugin/summary.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "petsc/fallbacks.hpp"

namespace graft {
namespace {

// Of the run: a change to less than this is not worth advising.
constexpr double kLeastShare = 0.05;
// With more for each solve, multigrid is worth a try.
constexpr std::int64_t kManyIterations = 100;

struct Change {
  double seconds;  // that it bears on
  std::string text;
};

bool mentions(const std::string& text, const char* words) { return text.find(words) != std::string::npos; }

std::string name_of(const SolveKind& kind) {
  return kind.method + " with " + kind.preconditioner + " on " + std::to_string(kind.rows) + " rows";
}

std::string for_host_solve(const SolveKind& kind) {
  const Reason reason = kind.blocker().reason;
  if (reason == Reason::too_small || reason == Reason::no_gain)
    return "Solve a larger problem: " + name_of(kind) + " has too little work for a GPU";
  if (reason == Reason::direct_solver && kind.where == Where::left_alone) {
    return "Try an iterative solver, such as -" + kind.prefix + "ksp_type gmres -" + kind.prefix +
           "pc_type gamg, for " + name_of(kind);
  }
  return "Remove what keeps " + name_of(kind) + " from the GPU: " + kind.reason();
}

void add_solves(const Summary& summary, std::vector<Change>& changes) {
  const Times& times = summary.times;
  for (const auto& [kind, tally] : summary.journal.solves) {
    const bool is_multigrid = mentions(kind.preconditioner, "mg") || !kind.served_by.empty();
    const bool is_linear = !mentions(kind.method, " ");
    const double setting_up = std::min(tally.seconds, times[Timed::set_up]);
    if (kind.where == Where::left_alone || (kind.where == Where::mixed && kind.blocker())) {
      changes.push_back(
          {std::min(tally.seconds, times[Timed::solver] - times[Timed::on_device]), for_host_solve(kind)});
    } else if (kind.preconditioner == "gamg" && !mentions(kind.served_by, "graftamg")) {
      changes.push_back({setting_up, "Let graftamg stand in for GAMG, which sets up on the host: " +
                                         (kind.blocker() ? kind.reason() : "give -graft_amg 1")});
    } else if (is_linear && !is_multigrid && tally.iterations > kManyIterations * tally.solves) {
      changes.push_back({tally.seconds - setting_up,
                         "Try multigrid (-" + kind.prefix + "pc_type gamg): " + name_of(kind) + " takes " +
                             std::to_string(tally.iterations / tally.solves) + " iterations a solve"});
    } else if (tally.solves > 1) {
      changes.push_back({setting_up, "Set the preconditioner up less often, with -" + kind.prefix +
                                         "ksp_reuse_preconditioner or -snes_lag_preconditioner"});
    }
  }
}

std::string for_transfers(const Fallbacks& fallbacks) {
  const auto avoidable_bytes = [](const Fallback& one) { return one.avoidable > 0 ? one.bytes : 0; };
  const auto worst = std::max_element(fallbacks.begin(), fallbacks.end(), [&](auto& a, auto& b) {
    return avoidable_bytes(a.second) < avoidable_bytes(b.second);
  });
  if (worst != fallbacks.end() && avoidable_bytes(worst->second) > 0)
    return "Avoid the transfers of " + worst->first + ": " + hint_for(worst->first, true);
  return "Keep data on the GPU between solves: with one rank a GPU, give -mat_type aijgraft -vec_type graft";
}

}  // namespace

std::string advise(const Summary& summary) {
  const auto runs_on_cpu = [](const RankSummary& rank) { return rank.backend == "host"; };
  if (std::any_of(summary.ranks.begin(), summary.ranks.end(), runs_on_cpu))
    return "Use a GPU: graft-run --check says what is missing.";
  const Times& times = summary.times;
  std::vector<Change> changes;
  add_solves(summary, changes);
  changes.push_back({times[Timed::transfers], for_transfers(summary.fallbacks)});
  changes.push_back({times[Timed::start_up], "Do more in one run, since the GPU starts once in each"});
  changes.push_back(
      {times[Timed::run] - times[Timed::solver],
       "Speed up what is outside the solvers, such as assembly: it runs on the CPU, where more ranks help"});
  const Change& best =
      *std::max_element(changes.begin(), changes.end(), [](auto& a, auto& b) { return a.seconds < b.seconds; });
  if (best.seconds < kLeastShare * times[Timed::run]) return "Nothing: the time goes to solves on the GPU.";
  std::ostringstream text;
  text << best.text << ". That is " << std::fixed << std::setprecision(0) << 100 * best.seconds / times[Timed::run]
       << "% of the run.";
  return text.str();
}

}  // namespace graft
