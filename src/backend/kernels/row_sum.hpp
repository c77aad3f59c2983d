// A sparse row that a team adds up in its scratch memory. The team is one lane, or all kMostLanes.
#pragma once

#include "backend/kernels/team.hpp"

namespace graft {

// How a team's scratch is divided between the hash tables of a row and of an intermediate one.
struct RowRoom {
  Index slots = 0;
  Index intermediate_slots = 0;
  bool has_values = false;

  GRAFT_BODY static Index capacity(Index slots) { return slots - slots / 8 - 1; }
  GRAFT_BODY std::size_t all_slots() const { return static_cast<std::size_t>(slots) + intermediate_slots; }
  GRAFT_BODY std::size_t bytes() const { return all_slots() * ((has_values ? sizeof(Scalar) : 0) + sizeof(Index)); }
};

// `factor` times a row of some matrix. A negative row stands for none.
struct RowTerm {
  Index row = -1;
  Scalar factor = 0;
};

// For RowSum::add().
constexpr int kWholeTeam = 5;
static_assert(1 << kWholeTeam == kMostLanes);

// Nothing depends on the lanes' timing: the least column wins a slot that several want, and lanes with the same column
// add their terms in turn.
template <class Team>
class RowSum {
 public:
  GRAFT_BODY RowSum(const Team& team, const RowRoom& room, bool is_intermediate)
      : team_(team), slots_(is_intermediate ? room.intermediate_slots : room.slots), has_values_(room.has_values) {
    auto* values = static_cast<Scalar*>(team.scratch());
    auto* columns = reinterpret_cast<unsigned*>(values + (room.has_values ? room.all_slots() : 0));
    value_ = values + (is_intermediate ? room.slots : 0);
    column_ = columns + (is_intermediate ? room.slots : 0);
  }

  GRAFT_BODY Index size() const { return size_; }
  GRAFT_BODY Index untruncated_size() const { return greatest(size_, untruncated_); }
  // Then it is of no use.
  GRAFT_BODY bool overflowed() const { return overflowed_; }
  GRAFT_BODY bool has_values() const { return has_values_; }

  GRAFT_BODY void begin() {
    team_.sync();
    for (Index slot = team_.lane(); slot < slots_; slot += team_.lanes()) {
      column_[slot] = kEmpty;
      if (has_values_) value_[slot] = 0;
    }
    team_.sync();
  }

  // In each aligned group of 2^group_bits lanes, those that are `present` have different columns.
  GRAFT_BODY void add(bool present, Index column, Scalar term, int group_bits) {
    unsigned adding = team_.vote(present);
    if (adding == 0 || overflowed_) return;
    const Index slot = enter(present, column);
    if (!has_values_ || overflowed_) return;
    const unsigned first_group = ~0U >> (kMostLanes - (1 << group_bits));
    while (adding != 0) {
      const int group = lowest_bit(adding) >> group_bits;
      if (present && team_.lane() >> group_bits == group) value_[slot] += term;
      adding &= ~(first_group << (group << group_bits));
      team_.sync();
    }
  }

  // Adds term_at(k) of `matrix` for 0 <= k < count. One lane calls it for each k.
  template <class TermAt>
  GRAFT_BODY void add_rows(const CsrView& matrix, Index count, TermAt term_at) {
    int group_bits = 2;
    while (group_bits < kWholeTeam && std::int64_t{matrix.rows} << group_bits < matrix.nonzeros) ++group_bits;
    for (Index done = 0; done < count && !overflowed_; done += least(team_.lanes(), count - done)) {
      const RowTerm term = team_.lane() < count - done ? term_at(done + team_.lane()) : RowTerm{};
      const Index begin = term.row >= 0 ? matrix.row_start[term.row] : 0;
      const Index end = term.row >= 0 ? matrix.row_start[term.row + 1] : 0;
      if constexpr (std::is_same_v<Team, SoloTeam>) {
        for (Index e = begin; e < end; ++e) {
          add(true, matrix.column[e], has_values_ ? term.factor * matrix.value[e] : Scalar(0), 0);
        }
      } else {
        add_lanes_rows(matrix, least(team_.lanes(), count - done), {begin, end - begin, term.factor}, group_bits);
      }
    }
  }

  // Zero for a column that it lacks. Not once it is packed.
  GRAFT_BODY Scalar value_in(Index column) const { return value_[search(column, first_slot(column))]; }

  // Moves the entries to the first size() places. Nothing can be added then.
  GRAFT_BODY void pack() {
    for (Index first = 0, kept = 0; kept < size_ && !packed_; first += team_.lanes()) {
      const Index slot = first + team_.lane();
      const unsigned column = slot < slots_ ? column_[slot] : kEmpty;
      const Scalar value = column != kEmpty && has_values_ ? value_[slot] : Scalar(0);
      const unsigned filled = team_.vote(column != kEmpty);
      const Index place = kept + count_bits(filled & ((1U << team_.lane()) - 1));
      team_.sync();
      if (column != kEmpty) column_[place] = column;
      if (column != kEmpty && has_values_) value_[place] = value;
      kept += count_bits(filled);
    }
    packed_ = true;
    team_.sync();
  }
  GRAFT_BODY Index column(Index place) const { return static_cast<Index>(column_[place]); }
  GRAFT_BODY Scalar value(Index place) const { return has_values_ ? value_[place] : Scalar(0); }

  // The rest pack it.
  GRAFT_BODY void scale(Scalar factor) {
    if (!has_values_) return;
    pack();
    for (Index k = team_.lane(); k < size_; k += team_.lanes()) value_[k] *= factor;
    team_.sync();
  }

  // Keeps the `most` largest entries, but none below `drop` times the largest, and scales them to the row's sum.
  // Without values it can only tell how many those are, and only if `drop` is zero.
  GRAFT_BODY void truncate(Index most, Real drop) {
    untruncated_ = size_;
    if (!has_values_) size_ = least(size_, most);
    if (!has_values_ || overflowed_ || (size_ <= most && drop == 0)) return;
    pack();
    const Scalar before = total();
    Index kept = 0;
    for (; kept < least(most, size_); ++kept) {
      std::uint64_t best = Offer::kNone;
      for (Index k = kept + team_.lane(); k < size_; k += team_.lanes()) {
        best = greatest(best, Offer::of(magnitude(value_[k]), k));
      }
      const Index place = Offer::place(team_.max(best));
      const bool small = kept > 0 && magnitude(value_[place]) < drop * magnitude(value_[0]);
      team_.sync();
      if (small) break;
      if (team_.lane() == 0) swap(kept, place);
      team_.sync();
    }
    size_ = kept;
    // Weights that nearly cancel cannot be made to carry the sum.
    constexpr Real kMostGrowth = 8;
    const Scalar after = total();
    if (magnitude(before) < kMostGrowth * magnitude(after)) scale(before / after);
  }

  // Writes the entries by ascending columns; the values only if there is an array for them.
  GRAFT_BODY void write_sorted(Index* columns, Scalar* values) {
    constexpr Index kFewEnoughToRank = 4;  // for each lane
    pack();
    const bool ranks = size_ <= kFewEnoughToRank * greatest(team_.lanes(), 2);
    if (!ranks) sort();
    for (Index k = team_.lane(); k < size_; k += team_.lanes()) {
      const unsigned column = column_[k];
      Index place = ranks ? 0 : k;
      for (Index other = 0; other < size_ && ranks; ++other) place += column_[other] < column ? 1 : 0;
      columns[place] = static_cast<Index>(column);
      if (values != nullptr) values[place] = value_[k];
    }
  }

 private:
  static constexpr unsigned kEmpty = ~0U;

  struct Stretch {
    Index first, length;
    Scalar factor;
  };

  // The first `count` lanes each name a row. Each group of lanes takes several of those at a time, so that their loads
  // are under way together.
  GRAFT_BODY void add_lanes_rows(const CsrView& matrix, int count, const Stretch& own, int group_bits) {
    constexpr int kInFlight = 4;
    const int groups = kMostLanes >> group_bits;
    const int in_group = team_.lane() & ((1 << group_bits) - 1);
    for (int done = 0; done < count; done += kInFlight * groups) {
      const auto owner = [&](int k) { return done + k * groups + (team_.lane() >> group_bits); };
      Index first[kInFlight];
      Index length[kInFlight];
      Index longest = 0;
      GRAFT_UNROLL
      for (int k = 0; k < kInFlight; ++k) {
        first[k] = team_.from(own.first, owner(k));
        length[k] = team_.from(own.length, owner(k));
        longest = greatest(longest, length[k]);
      }
      for (Index at = in_group; team_.vote(at < longest) != 0 && !overflowed_; at += 1 << group_bits) {
        Index column[kInFlight];
        Scalar value[kInFlight];
        GRAFT_UNROLL
        for (int k = 0; k < kInFlight; ++k) {
          column[k] = at < length[k] ? matrix.column[first[k] + at] : -1;
          value[k] = at < length[k] && has_values_ ? matrix.value[first[k] + at] : Scalar(0);
        }
        GRAFT_UNROLL
        for (int k = 0; k < kInFlight; ++k) {
          add(column[k] >= 0, column[k], has_values_ ? team_.from(own.factor, owner(k)) * value[k] : Scalar(0),
              group_bits);
        }
      }
    }
  }

  GRAFT_BODY Index first_slot(Index column) const {
    const unsigned hash = static_cast<unsigned>(column) * 0x9E3779B1U;
    return static_cast<Index>(std::uint64_t{hash} * static_cast<unsigned>(slots_) >> 32U);
  }

  // The column's slot, or else an empty one.
  GRAFT_BODY Index search(Index column, Index slot) const {
    for (unsigned held = column_[slot]; held != kEmpty && held != static_cast<unsigned>(column); held = column_[slot]) {
      slot = slot + 1 == slots_ ? 0 : slot + 1;
    }
    return slot;
  }

  GRAFT_BODY Index enter(bool present, Index column) {
    Index slot = first_slot(column);
    for (bool pending = present; !overflowed_;) {
      if (pending) slot = search(column, slot);
      pending = pending && column_[slot] == kEmpty;
      if (team_.vote(pending) == 0) break;
      team_.sync();
      size_ += count_bits(team_.vote(pending && team_.lower(column_ + slot, static_cast<unsigned>(column)) == kEmpty));
      overflowed_ = size_ > RowRoom::capacity(slots_);
      if constexpr (std::is_same_v<Team, SoloTeam>) break;
      team_.sync();
    }
    return slot;
  }

  // This bitonic network only ever moves the lesser column down, so it needs no padding.
  GRAFT_BODY void sort() {
    for (Index half = 1; half < size_; half *= 2) {
      for (Index gap = half; gap > 0; gap /= 2) {
        for (Index pair = team_.lane();; pair += team_.lanes()) {
          const Index low = 2 * pair - (pair & (gap - 1));
          if (low >= size_) break;
          const Index high = gap == half ? low ^ (2 * half - 1) : low + gap;
          if (high < size_ && column_[high] < column_[low]) swap(low, high);
        }
        team_.sync();
      }
    }
  }

  GRAFT_BODY Scalar total() const {
    Scalar part = 0;
    for (Index k = team_.lane(); k < size_; k += team_.lanes()) part += value_[k];
    return team_.sum(part);
  }

  GRAFT_BODY void swap(Index a, Index b) {
    const unsigned column = column_[a];
    column_[a] = column_[b];
    column_[b] = column;
    if (!has_values_) return;
    const Scalar value = value_[a];
    value_[a] = value_[b];
    value_[b] = value;
  }

  const Team& team_;
  Index slots_;
  bool has_values_;
  bool overflowed_ = false;
  bool packed_ = false;
  Index size_ = 0;
  Index untruncated_ = 0;
  Scalar* value_;
  unsigned* column_;
};

}  // namespace graft
