#include "petsc/journal.hpp"

#include "petsc/boundary.hpp"

namespace graft {
namespace {

constexpr std::size_t kMostKinds = 200;

template <class Map>
void trim(Map& map) {
  if (map.size() > kMostKinds) map.erase(std::prev(map.end()));
}

}  // namespace

void Journal::add(const SolveKind& kind, SolveTally tally, std::uint64_t shortcut) {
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
  for (const auto& [kind, tally] : other.solves) add(kind, tally);
  if (operators.empty()) operators = other.operators;
}

Journal& journal() { return lasting<Journal>(); }

void note_operator(Index rows, Index columns, Index nonzeros, const Format& format, bool refilled) {
  if (nonzeros == 0) return;
  journal().add({rows, columns, nonzeros, format.name(), static_cast<std::int64_t>(format.bytes())},
                OperatorTally{refilled ? 0 : 1, refilled ? 1 : 0});
}

}  // namespace graft
