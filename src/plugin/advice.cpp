// The one change that would gain a program most. It must be one that the user can make, and that is safe to expect a
// gain of. So nothing is advised that may fail to converge, such as an iterative solver in the place of a direct one.
#include "plugin/summary.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "petsc/fallbacks.hpp"
#include "plan/cost.hpp"

namespace graft {
namespace {

// A change that saves less of the run than this is not worth advising.
constexpr double kLeastShare = 0.05;
// A solve that is large enough to move takes at most about this share of its time on the host.
constexpr double kShareOnDevice = 0.25;

struct Change {
  double saved;  // in seconds
  std::string text;
};

bool mentions(const std::string& text, const char* words) { return text.find(words) != std::string::npos; }

std::string name_of(const SolveKind& kind) {
  return kind.method + " with " + kind.preconditioner + " on " + std::to_string(kind.rows) + " rows";
}

std::string with_share(double seconds, const Times& times) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(seconds < 10 ? 2 : 0) << seconds << " s, which is " << std::setprecision(0)
       << 100 * least(seconds / times[Timed::run], 1.0) << "% of the run";
  return text.str();
}

// The run waits for the rank whose solves take longest.
const Solves& longest_solves(const std::vector<RankSummary>& ranks) {
  const auto is_shorter = [](auto& a, auto& b) { return seconds_of(a.solves) < seconds_of(b.solves); };
  return std::max_element(ranks.begin(), ranks.end(), is_shorter)->solves;
}

// A program that refines its mesh has one solver with many sizes. Each takes the name of its largest.
std::vector<std::pair<SolveKind, SolveTally>> by_solver(const Solves& solves) {
  std::vector<std::pair<SolveKind, SolveTally>> solvers;
  for (const auto& [kind, tally] : solves) {
    const auto is_same = [&one = kind](const auto& known) {
      const SolveKind& other = known.first;
      return std::tie(one.prefix, one.method, one.preconditioner, one.where) ==
                 std::tie(other.prefix, other.method, other.preconditioner, other.where) &&
             one.blocker().reason == other.blocker().reason;
    };
    const auto known = std::find_if(solvers.begin(), solvers.end(), is_same);
    known != solvers.end() ? known->second += tally : (void)solvers.emplace_back(kind, tally);
  }
  return solvers;
}

// The remedies for these leave the method as it is.
bool has_safe_remedy(Reason reason) {
  constexpr std::array kSafe{Reason::adopt_off,          Reason::host_back_end,       Reason::host_factor,
                             Reason::set_up_on_host,     Reason::pc_predates_graft,   Reason::unsupported_matrix,
                             Reason::unsupported_vector, Reason::too_large,           Reason::device_failed,
                             Reason::levels_fetched,     Reason::untranslated_request};
  return std::find(kSafe.begin(), kSafe.end(), reason) != kSafe.end();
}

double start_seconds(const Summary& summary) {
  const auto has_gpu = [](const RankSummary& rank) { return rank.gpu >= 0; };
  return std::any_of(summary.ranks.begin(), summary.ranks.end(), has_gpu) ? 0 : Machine().context_seconds;
}

void add_changes_of(const SolveKind& kind, const SolveTally& tally, const Summary& summary,
                    std::vector<Change>& changes) {
  const Times& times = summary.times;
  if (kind.rows < kFewRowsForGpu * static_cast<std::int64_t>(summary.ranks.size())) return;
  const auto* mendable = std::find_if(kind.blockers.begin(), kind.blockers.end(),
                                      [](const Blocker& one) { return has_safe_remedy(one.reason); });
  if (mendable != kind.blockers.end()) {
    // A stand-in that has not served costs only the set-up, if the solve has moved.
    const double on_host =
        kind.where == Where::device ? times[Timed::set_up] : times[Timed::solver] - times[Timed::on_device];
    std::string remedy = mendable->row().remedy;
    remedy.erase(std::remove(remedy.begin(), remedy.end(), '`'), remedy.end());
    changes.push_back({(1 - kShareOnDevice) * least(tally.seconds, on_host) - start_seconds(summary),
                       name_of(kind) + " is held back, since " + mendable->text() + ". " + remedy});
  } else if (kind.where == Where::device && kind.preconditioner == "gamg" && !summary.stands_in) {
    changes.push_back({(1 - kShareOnDevice) * least(tally.seconds, times[Timed::set_up]),
                       "GAMG sets up on the host. Give -graft_amg 1, so that Graft's multigrid stands in for it"});
  } else if (kind.where == Where::device && kind.multigrid != MultigridChoice::none) {
    // A solve with graftamg, with its set-up, takes as long as so many iterations. See docs/performance.md.
    const bool is_light =
        kind.preconditioner == "none" || kind.preconditioner == "jacobi" || kind.preconditioner == "pbjacobi";
    const double equal = is_light ? 350 : 100;
    const std::int64_t iterations = tally.iterations / tally.solves;
    const double iterating = tally.seconds - least(tally.seconds, times[Timed::set_up] + times[Timed::start_up]);
    changes.push_back({iterating * (1 - equal / static_cast<double>(greatest<std::int64_t>(iterations, 1))),
                       name_of(kind) + " takes " + std::to_string(iterations) + " iterations a solve. " +
                           (kind.multigrid == MultigridChoice::by_option
                                ? "Use multigrid, with -" + kind.prefix + "pc_type gamg"
                                : "Choose the multigrid gamg where the program sets its preconditioner")});
  }
}

Change for_transfers(const Summary& summary) {
  const auto avoidable_bytes = [](const auto& one) { return one.second.avoidable > 0 ? one.second.bytes : 0; };
  const auto worst = std::max_element(summary.fallbacks.begin(), summary.fallbacks.end(),
                                      [&](auto& a, auto& b) { return avoidable_bytes(a) < avoidable_bytes(b); });
  if (worst == summary.fallbacks.end() || !(mentions(worst->first, "Monitor") || mentions(worst->first, "(callbacks)")))
    return {};
  return {least(summary.times[Timed::transfers],
                static_cast<double>(avoidable_bytes(*worst)) / Machine().link_bytes_a_second),
          "A monitor or a convergence test reads vectors on the host in each iteration. Remove it, or let it use "
          "VecNorm and VecDot in place of the arrays"};
}

std::string where_time_goes(const Summary& summary, const std::vector<std::pair<SolveKind, SolveTally>>& solvers) {
  const Times& times = summary.times;
  const auto longest = std::max_element(solvers.begin(), solvers.end(),
                                        [](auto& a, auto& b) { return a.second.seconds < b.second.seconds; });
  const double outside = times[Timed::run] - times[Timed::solver];
  if (longest == solvers.end() || outside > times[Timed::solver])
    return "The work outside the solvers runs on the CPU, and takes " + with_share(outside, times) + ".";
  const auto& [kind, tally] = *longest;
  const std::string text = "The longest solver is " + name_of(kind) + ". It takes " + with_share(tally.seconds, times);
  if (summary.estimate) return text + ".";
  return text + (kind.where == Where::device ? ", and runs on the device."
                                             : ". It uses the host, since " + kind.blocker().text() + ".");
}

}  // namespace

std::string advise(const Summary& summary) {
  const Times& times = summary.times;
  const auto solvers = by_solver(longest_solves(summary.ranks));
  const Reallocations& grown = summary.journal.reallocations;
  std::vector<Change> changes{
      for_transfers(summary),
      {least(grown.seconds, times[Timed::run] - times[Timed::solver]),
       "Assembly had to enlarge a matrix " + std::to_string(grown.count) +
           " times. Preallocate enough entries for each row, with MatXAIJSetPreallocation or its like"}};
  for (const auto& [kind, tally] : solvers) {
    if (!summary.estimate) add_changes_of(kind, tally, summary, changes);
  }
  const Change& best =
      *std::max_element(changes.begin(), changes.end(), [](auto& a, auto& b) { return a.saved < b.saved; });
  if (best.saved <= kLeastShare * times[Timed::run]) return "Graft has no advice. " + where_time_goes(summary, solvers);
  return best.text + ". That should save about " + with_share(best.saved, times) + ".";
}

}  // namespace graft
