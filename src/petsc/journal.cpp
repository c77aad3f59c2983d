#include "petsc/journal.hpp"

#include <iomanip>
#include <sstream>

#include "petsc/boundary.hpp"

namespace graft {
namespace {

constexpr std::size_t kMostKinds = 200;

template <class Map>
void trim(Map& map) {
  if (map.size() > kMostKinds) map.erase(std::prev(map.end()));
}

template <class Enum>
Enum read_enum(std::istream& text) {
  int number = 0;
  text >> number;
  return static_cast<Enum>(number);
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

std::string Journal::serialized() const {
  std::ostringstream text;
  text << solves.size();
  for (const auto& [kind, tally] : solves) {
    for (const std::string& word : {kind.prefix, kind.method, kind.preconditioner, kind.matrix, kind.served_by}) {
      text << ' ' << std::quoted(word);
    }
    for (const Blocker& one : kind.blockers)
      text << ' ' << static_cast<int>(one.reason) << ' ' << std::quoted(one.detail) << ' ' << std::quoted(one.prefix);
    text << ' ' << static_cast<int>(kind.where) << ' ' << kind.rows << ' ' << tally.solves << ' ' << tally.iterations
         << ' ' << tally.seconds;
  }
  for (const auto& [kind, tally] : operators) {
    text << ' ' << std::quoted(kind.format);
    for (const std::int64_t number :
         {kind.rows, kind.columns, kind.nonzeros, kind.bytes, tally.builds, tally.refills}) {
      text << ' ' << number;
    }
  }
  return text.str();
}

void Journal::merge(const std::string& serialized) {
  std::istringstream text(serialized);
  std::size_t count = 0;
  for (text >> count; count > 0; --count) {
    SolveKind kind;
    SolveTally tally;
    for (std::string* word : {&kind.prefix, &kind.method, &kind.preconditioner, &kind.matrix, &kind.served_by}) {
      text >> std::quoted(*word);
    }
    for (Blocker& one : kind.blockers) {
      one.reason = read_enum<Reason>(text);
      text >> std::quoted(one.detail) >> std::quoted(one.prefix);
    }
    kind.where = read_enum<Where>(text);
    text >> kind.rows >> tally.solves >> tally.iterations >> tally.seconds;
    add(kind, tally);
  }
  if (!operators.empty()) return;
  OperatorKind kind;
  OperatorTally tally;
  while (text >> std::quoted(kind.format) >> kind.rows >> kind.columns >> kind.nonzeros >> kind.bytes >> tally.builds >>
         tally.refills) {
    add(kind, tally);
  }
}

Journal& journal() { return lasting<Journal>(); }

void note_operator(Index rows, Index columns, Index nonzeros, const Format& format, bool refilled) {
  if (nonzeros == 0) return;
  journal().add({rows, columns, nonzeros, format.name(), static_cast<std::int64_t>(format.bytes())},
                OperatorTally{refilled ? 0 : 1, refilled ? 1 : 0});
}

}  // namespace graft
