// Most of PETSc's time goes into a binary search for each entry. Here a row first tries the places of the row before,
// which fit the unknowns of one node and the rows of a stencil. Otherwise it writes its columns into a small hash
// table. Every place is checked against the pattern, so nothing that is remembered can be out of date.
#include "mat/assembly/insertion.hpp"

#include <algorithm>
#include <cstdint>

namespace graft {
namespace {

using Unsigned = std::make_unsigned_t<HostIndex>;

constexpr unsigned kSlotBits = 12;

// A column of the call, as one part of the matrix sees it.
struct Target {
  HostIndex node;
  Unsigned place;  // in the last row
  int source;      // This is its number in the call.
  int within;      // It begins so far into its block.
};

struct Scratch {
  std::array<std::array<Target, Insertion::kMostIndices>, 2> targets;
  std::array<std::uint16_t, 1U << kSlotBits> places;
};

struct Targets {
  Target* begin() const { return first; }
  Target* end() const { return last; }

  Target* first;
  Target* last;
};

// Knuth's multiplicative hash spreads runs of columns evenly.
unsigned slot_of(HostIndex node) { return static_cast<std::uint32_t>(node) * 2654435761U >> (32 - kSlotBits); }

struct Row {
  bool has(const Target& target) const { return target.place < length && column[target.place] == target.node; }
  bool find(Target& target) const {
    target.place = static_cast<Unsigned>(std::lower_bound(column, column + length, target.node) - column);
    return has(target);
  }

  const HostIndex* column;
  Unsigned length;
};

Row row_of(const FixedPattern::Part& part, HostIndex node) {
  return {part.column + part.start[node], static_cast<Unsigned>(part.start[node + 1] - part.start[node])};
}

[[gnu::noinline]] bool search(const Row& row, const Targets& targets, Scratch& scratch) {
  constexpr Unsigned kStoresForSearch = 16;
  const bool is_hashed = row.length <= kStoresForSearch * (targets.last - targets.first);
  for (Unsigned e = 0, count = is_hashed ? row.length : 0; e < count; ++e)
    scratch.places[slot_of(row.column[e])] = static_cast<std::uint16_t>(e);
  for (Target& target : targets) {
    target.place = scratch.places[slot_of(target.node)];
    if (!row.has(target) && !row.find(target)) return false;
  }
  return true;
}

[[gnu::always_inline]] inline bool locate(const FixedPattern::Part& part, HostIndex node, const Targets& targets,
                                          Scratch& scratch) {
  if (targets.first == targets.last) return true;
  const Row row = row_of(part, node);
  for (const Target& target : targets) {
    if (!row.has(target)) return search(row, targets, scratch);
  }
  return true;
}

// Returns false at the first row that lacks its entry.
template <class Visit>
bool visit_diagonal(const FixedPattern& pattern, Visit visit) {
  const FixedPattern::Part& own = pattern.parts[0];
  for (Target diagonal{}; diagonal.node < pattern.rows.count; ++diagonal.node) {
    const Row row = row_of(own, diagonal.node);
    if (!row.has(diagonal) && !row.find(diagonal)) return false;
    visit(own.start[diagonal.node] + static_cast<std::ptrdiff_t>(diagonal.place));
  }
  return true;
}

enum class Update { set, add, add_unless_zero };

// `Block` is the matrix's, or 0 if only the pattern knows it.
template <int Block, bool IsBlocked, Update How>
Inserted insert_as(const FixedPattern& pattern, const Insertion& call, Scratch& scratch) {
  const int block = Block > 0 ? Block : pattern.block;
  const int given = IsBlocked ? block : 1;   // An index of the call stands for so many unknowns.
  const int a_node = IsBlocked ? 1 : block;  // A node has so many indices.

  std::array<Targets, 2> targets{};
  for (std::size_t p = 0; p < 2; ++p) targets[p] = {scratch.targets[p].data(), scratch.targets[p].data()};
  for (int c = 0; c < call.column_count; ++c) {
    const HostIndex index = call.columns[c];
    if (index < 0) continue;
    const auto add = [&](Targets& list, HostIndex node) {
      Target& target = *list.last++;
      target.node = node;
      target.source = c;
      target.within = static_cast<int>(index % a_node) * block;
    };
    const HostIndex node = index / a_node;
    if (pattern.columns.has(node)) {
      add(targets[0], node - pattern.columns.first);
      continue;
    }
    const HostIndex* end = pattern.ghosts + pattern.ghost_count;
    const HostIndex* ghost = std::lower_bound(pattern.ghosts, end, node);
    if (ghost == end || *ghost != node) return {};
    add(targets[1], static_cast<HostIndex>(ghost - pattern.ghosts));
  }

  const std::ptrdiff_t row_step = pattern.is_by_rows ? std::ptrdiff_t{call.column_count} * given : 1;
  const std::ptrdiff_t column_step = pattern.is_by_rows ? 1 : std::ptrdiff_t{call.row_count} * given;
  const std::ptrdiff_t area = std::ptrdiff_t{block} * block;
  Inserted done;
  for (HostIndex located = -1; done.rows < call.row_count; ++done.rows) {
    const HostIndex index = call.rows[done.rows];
    if (index < 0) continue;
    const HostIndex node = index / a_node - pattern.rows.first;
    if (!pattern.rows.has(index / a_node)) {
      if (index / a_node >= pattern.rows.all || !call.may_have_foreign_rows) break;
      done.has_foreign_rows = true;
      continue;
    }
    if (std::exchange(located, node) != node &&
        !(locate(pattern.parts[0], node, targets[0], scratch) && locate(pattern.parts[1], node, targets[1], scratch)))
      break;
    const Scalar* from = call.values + done.rows * given * row_step;
    const auto put = [&](const FixedPattern::Part& part, const Targets& list) {
      if (list.first == list.last) return;
      Scalar* to = part.value + part.start[node] * area + index % a_node;
      done.entries += static_cast<HostIndex>(list.last - list.first);
      for (const Target& target : list) {
        Scalar* place = to + target.place * area + (a_node > 1 ? target.within : 0);
        const Scalar* source = from + target.source * given * column_step;
        if (How == Update::add_unless_zero && *source == Scalar(0) && call.columns[target.source] != index) {
          --done.entries;
          continue;
        }
        for (int j = 0; j < given; ++j) {
          for (int i = 0; i < given; ++i) {
            const Scalar value = source[i * row_step + j * column_step];
            place[j * given + i] = How == Update::set ? value : place[j * given + i] + value;
          }
        }
      }
    };
    put(pattern.parts[0], targets[0]);
    put(pattern.parts[1], targets[1]);
  }
  return done;
}

using Kernel = Inserted (*)(const FixedPattern&, const Insertion&, Scratch&);

template <bool IsBlocked, Update How>
Kernel kernel_for(int block) {
  static constexpr std::array<Kernel, 7> kKernels{insert_as<0, IsBlocked, How>, insert_as<1, false, How>,
                                                  insert_as<2, IsBlocked, How>, insert_as<3, IsBlocked, How>,
                                                  insert_as<4, IsBlocked, How>, insert_as<5, IsBlocked, How>,
                                                  insert_as<6, IsBlocked, How>};
  return kKernels[block < static_cast<int>(kKernels.size()) ? block : 0];
}

template <Update How>
Kernel kernel_for(int block, bool is_blocked) {
  return is_blocked ? kernel_for<true, How>(block) : kernel_for<false, How>(block);
}

}  // namespace

bool has_diagonal(const FixedPattern& pattern) {
  return pattern.rows.first == pattern.columns.first && visit_diagonal(pattern, [](std::ptrdiff_t /*entry*/) {});
}

void add_to_diagonal(const FixedPattern& pattern, Scalar shift) {
  const std::ptrdiff_t block = pattern.block;
  visit_diagonal(pattern, [&](std::ptrdiff_t entry) {
    for (std::ptrdiff_t i = 0; i < block; ++i) pattern.parts[0].value[(entry * block + i) * block + i] += shift;
  });
}

Inserted insert(const FixedPattern& pattern, const Insertion& call) {
  thread_local Scratch scratch{};
  const Kernel kernel = !call.adds            ? kernel_for<Update::set>(pattern.block, call.is_blocked)
                        : pattern.skips_zeros ? insert_as<1, false, Update::add_unless_zero>
                                              : kernel_for<Update::add>(pattern.block, call.is_blocked);
  return kernel(pattern, call, scratch);
}

}  // namespace graft
