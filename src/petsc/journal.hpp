// The solves and the device formats of this rank, kept for the summary.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <unordered_map>

#include "petsc/stopwatch.hpp"
#include "plan/blocker.hpp"
#include "sparse/format.hpp"

namespace graft {

enum class Where { device, mixed, left_alone };

// With fewer iterations in a solve, multigrid is not worth considering.
constexpr std::int64_t kManyIterations = 100;
// Says how a user could give a solve multigrid, if that would suit it.
enum class MultigridChoice { none, by_option, in_program };

// Some libraries put a solver's address in its prefix, which then differs in each run. This puts a * in its place.
std::string steady_prefix(const std::string& prefix);

struct SolveKind {
  std::string prefix, method, preconditioner, matrix;
  std::int64_t rows = 0;
  Where where = Where::left_alone;
  // These say why the solve or its method stayed on the host, why a part of it did, and why no stand-in served.
  std::array<Blocker, 3> blockers{};
  std::string served_by{};
  MultigridChoice multigrid = MultigridChoice::none;  // This is the first solve's, and does not tell kinds apart.

  // Gives the first that there is.
  Blocker blocker() const { return first_of({blockers[0], blockers[1], blockers[2]}); }
  std::string reason() const {
    std::string text;
    for (const Blocker& one : blockers) {
      if (text.find(one.text()) == std::string::npos) text += (text.empty() ? "" : "; ") + one.text();
    }
    return text;
  }
  auto fields() const { return std::tie(rows, prefix, method, preconditioner, matrix, where, blockers, served_by); }
  bool operator<(const SolveKind& other) const { return fields() > other.fields(); }
};

struct SolveTally {
  void operator+=(const SolveTally& more) {
    solves += more.solves;
    iterations += more.iterations;
    seconds += more.seconds;
    predicted_seconds += more.predicted_seconds;
  }

  std::int64_t solves = 0;
  std::int64_t iterations = 0;
  double seconds = 0;  // with their set-up
  double predicted_seconds = 0;
};

// The first rank of a solver's communicator keeps its tally.
using Solves = std::map<SolveKind, SolveTally>;

inline double seconds_of(const Solves& solves) {
  double seconds = 0;
  for (const auto& [kind, tally] : solves) seconds += tally.seconds;
  return seconds;
}

// Gives the tally of the solves that have just ended, with the times that have passed since this was last called.
inline SolveTally take_solves(std::int64_t solves, std::int64_t iterations) {
  return {solves, iterations, take_solver_seconds(), take_predicted_seconds()};
}

// A sequential matrix, or a block of a parallel one.
struct OperatorKind {
  std::int64_t rows = 0, columns = 0, nonzeros = 0;
  std::string format;
  std::int64_t bytes = 0;

  auto fields() const { return std::tie(nonzeros, rows, columns, format, bytes); }
  bool operator<(const OperatorKind& other) const { return fields() > other.fields(); }
};

struct OperatorTally {
  std::int64_t builds = 0;
  std::int64_t refills = 0;
};

// Counts how often assembly has had to enlarge a matrix, and gives the cost model's time for that.
struct Reallocations {
  void operator+=(const Reallocations& more) {
    count += more.count;
    seconds += more.seconds;
  }

  std::int64_t count = 0;
  double seconds = 0;
};

// The largest come first, and are the ones kept if there are very many.
struct Journal {
  Solves solves;
  std::map<OperatorKind, OperatorTally> operators;
  Reallocations reallocations;

  // A tiny solve takes less time than it takes to describe, so it finds its kind's tally here, by a hash.
  std::unordered_map<std::uint64_t, SolveTally*> shortcuts;

  void add(SolveKind kind, SolveTally tally, std::uint64_t shortcut = 0);
  void add(const OperatorKind& kind, OperatorTally tally);

  // Adds another rank's solves, its operators if this has none, and its reallocations if they took longer. Ranks work
  // side by side, so a solver's time is the longer of the two.
  void merge(const Journal& other);
};

Journal& journal();

void note_operator(Index rows, Index columns, Index nonzeros, const Format& format, bool refilled);

}  // namespace graft
