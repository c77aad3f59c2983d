#include "petsc/journal.hpp"

#include <algorithm>
#include <regex>

#include "petsc/boundary.hpp"

namespace graft {
namespace {

constexpr std::size_t kMostKinds = 200;

template <class Map>
void trim(Map& map) {
  if (map.size() > kMostKinds) map.erase(std::prev(map.end()));
}

}  // namespace

std::string steady_prefix(const std::string& prefix) {
  if (std::count_if(prefix.begin(), prefix.end(), [](unsigned char c) { return std::isdigit(c); }) < 4) return prefix;
  struct Address {
    std::regex pattern{"0x[0-9a-fA-F]{8,}|[0-9]{9,}"};
  };
  return std::regex_replace(prefix, lasting<Address>().pattern, "*");
}

void Journal::add(SolveKind kind, SolveTally tally, std::uint64_t shortcut) {
  kind.prefix = steady_prefix(kind.prefix);
  for (Blocker& one : kind.blockers) one.prefix = steady_prefix(one.prefix);
  *(shortcuts[shortcut] = &solves[kind]) += tally;
  if (greatest(solves.size(), shortcuts.size()) > kMostKinds) shortcuts.clear();
  trim(solves);
}

void Journal::add(const OperatorKind& kind, OperatorTally tally) {
  operators[kind].builds += tally.builds;
  operators[kind].refills += tally.refills;
  trim(operators);
}

void Journal::merge(const Journal& other) {
  for (const auto& [kind, more] : other.solves) {
    SolveTally& all = solves[kind];
    all = {all.solves + more.solves, all.iterations + more.iterations, greatest(all.seconds, more.seconds),
           greatest(all.predicted_seconds, more.predicted_seconds)};
    trim(solves);
  }
  if (operators.empty()) operators = other.operators;
  if (other.reallocations.seconds > reallocations.seconds) reallocations = other.reallocations;
}

Journal& journal() { return lasting<Journal>(); }

void note_operator(Index rows, Index columns, Index nonzeros, const Format& format, bool refilled) {
  if (nonzeros == 0) return;
  journal().add({rows, columns, nonzeros, format.name(), static_cast<std::int64_t>(format.bytes())},
                OperatorTally{refilled ? 0 : 1, refilled ? 1 : 0});
}

}  // namespace graft
