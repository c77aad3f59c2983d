// A sparse row that a team adds up in its scratch memory.
#pragma once

#include "backend/kernels/team.hpp"

namespace graft {

// How a team's scratch is divided. A row may have an intermediate one, which is complete before the row itself begins,
// so that one hash table serves both.
struct RowRoom {
  Index entries = 0;
  Index intermediate_entries = 0;
  int table_bits = 0;
  bool has_values = false;

  GRAFT_BODY std::size_t all_entries() const { return static_cast<std::size_t>(entries) + intermediate_entries; }
  GRAFT_BODY std::size_t bytes() const {
    return all_entries() * ((has_values ? sizeof(Scalar) : 0) + sizeof(Index)) + (sizeof(Index) << table_bits);
  }
};

// `factor` times a row of some matrix. A negative row stands for none.
struct RowTerm {
  Index row = -1;
  Scalar factor = 0;
};

// Entries stand in the order in which their columns first came, and each takes its terms in the order given. So neither
// depends on the lanes' timing, though the hash table does.
template <class Team>
class RowSum {
 public:
  GRAFT_BODY RowSum(const Team& team, const RowRoom& room, bool is_intermediate)
      : team_(team),
        capacity_(is_intermediate ? room.intermediate_entries : room.entries),
        bits_(room.table_bits),
        has_values_(room.has_values) {
    auto* values = static_cast<Scalar*>(team.scratch());
    auto* columns = reinterpret_cast<Index*>(values + (room.has_values ? room.all_entries() : 0));
    value_ = values + (is_intermediate ? room.entries : 0);
    column_ = columns + (is_intermediate ? room.entries : 0);
    table_ = columns + room.all_entries();
  }

  GRAFT_BODY Index size() const { return size_; }
  GRAFT_BODY Index most_size() const { return greatest(size_, untruncated_); }
  // Then it is of no use.
  GRAFT_BODY bool overflowed() const { return overflowed_; }
  GRAFT_BODY bool has_values() const { return has_values_; }
  GRAFT_BODY Index column(Index place) const { return column_[place]; }
  GRAFT_BODY Scalar value(Index place) const { return has_values_ ? value_[place] : Scalar(0); }

  GRAFT_BODY void begin() {
    team_.sync();
    for (Index slot = team_.lane(); slot < Index{1} << bits_; slot += team_.lanes()) table_[slot] = -1;
    team_.sync();
  }

  // The lanes that are `present` have different columns.
  GRAFT_BODY void add(bool present, Index column, Scalar term) {
    Index slot = first_slot(column);
    const Index known = present ? search(column, slot) : 0;
    const unsigned fresh = team_.vote(known < 0);
    overflowed_ = overflowed_ || size_ + count_bits(fresh) > capacity_;
    if (overflowed_) return;
    if (known < 0) {
      const Index place = size_ + count_bits(fresh & ((1U << team_.lane()) - 1));
      column_[place] = column;
      if (has_values_) value_[place] = term;
      while (!team_.claim(table_ + slot, place)) slot = next_slot(slot);
    } else if (present && has_values_) {
      value_[known] += term;
    }
    size_ += count_bits(fresh);
    team_.sync();
  }

  // Adds term_at(k) of `matrix` for 0 <= k < count. One lane calls it for each k.
  template <class TermAt>
  GRAFT_BODY void add_rows(const CsrView& matrix, Index count, TermAt term_at) {
    for (Index done = 0; done < count && !overflowed_; done += least(team_.lanes(), count - done)) {
      const RowTerm term = team_.lane() < count - done ? term_at(done + team_.lane()) : RowTerm{};
      const Index begin = term.row >= 0 ? matrix.row_start[term.row] : 0;
      const Index end = term.row >= 0 ? matrix.row_start[term.row + 1] : 0;
      add_lanes_rows(matrix, begin, end, term.factor);
    }
  }

  // Zero for a column that it lacks. Not after a change of order.
  GRAFT_BODY Scalar value_in(Index column) const {
    Index slot = first_slot(column);
    const Index place = search(column, slot);
    return place >= 0 ? value_[place] : Scalar(0);
  }

  GRAFT_BODY void scale(Scalar factor) {
    for (Index k = team_.lane(); k < size_ && has_values_; k += team_.lanes()) value_[k] *= factor;
    team_.sync();
  }

  // Keeps the `most` largest entries, but none below `drop` times the largest, and scales them to the row's sum.
  // Without values it can only tell how many those are, and only if `drop` is zero.
  GRAFT_BODY void truncate(Index most, Real drop) {
    untruncated_ = size_;
    if (!has_values_) size_ = least(size_, most);
    if (!has_values_ || (size_ <= most && drop == 0)) return;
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

  // By ascending columns. This bitonic network only ever moves the lesser column down, so it needs no padding.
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

 private:
  struct Piece {
    bool present = false;
    Index column = 0;
    Scalar value = 0, factor = 0;
  };

  // Each lane names a row. The whole team takes them in turn, and loads each piece while it adds the one before.
  GRAFT_BODY void add_lanes_rows(const CsrView& matrix, Index own_begin, Index own_end, Scalar own_factor) {
    unsigned waiting = team_.vote(own_begin < own_end);
    Index at = 0;
    Index end = 0;
    Piece next;
    const auto advance = [&] {
      if (at == end) {
        if (waiting == 0) return false;
        const int owner = count_bits(~waiting & (waiting - 1));
        waiting &= waiting - 1;
        at = team_.from(own_begin, owner);
        end = team_.from(own_end, owner);
        if (has_values_) next.factor = team_.from(own_factor, owner);
      }
      next.present = team_.lane() < end - at;
      if (next.present) next.column = matrix.column[at + team_.lane()];
      if (next.present && has_values_) next.value = matrix.value[at + team_.lane()];
      at += least(team_.lanes(), end - at);
      return true;
    };
    for (bool more = advance(); more && !overflowed_;) {
      const Piece piece = next;
      more = advance();
      add(piece.present, piece.column, piece.factor * piece.value);
    }
  }

  GRAFT_BODY Index first_slot(Index column) const {
    return static_cast<Index>(static_cast<std::uint32_t>(column) * 0x9E3779B1U >> (32 - bits_));
  }
  GRAFT_BODY Index next_slot(Index slot) const { return (slot + 1) & ((Index{1} << bits_) - 1); }

  // The column's place, or else -1, with `slot` at an empty one.
  GRAFT_BODY Index search(Index column, Index& slot) const {
    for (;; slot = next_slot(slot)) {
      const Index place = table_[slot];
      if (place < 0 || column_[place] == column) return place;
    }
  }

  GRAFT_BODY Scalar total() const {
    Scalar part = 0;
    for (Index k = team_.lane(); k < size_; k += team_.lanes()) part += value_[k];
    return team_.sum(part);
  }

  GRAFT_BODY void swap(Index a, Index b) {
    const Index column = column_[a];
    column_[a] = column_[b];
    column_[b] = column;
    if (!has_values_) return;
    const Scalar value = value_[a];
    value_[a] = value_[b];
    value_[b] = value;
  }

  const Team& team_;
  Index capacity_;
  int bits_;
  bool has_values_;
  bool overflowed_ = false;
  Index size_ = 0;
  Index untruncated_ = 0;
  Scalar* value_;
  Index* column_;
  Index* table_;  // places, or -1
};

}  // namespace graft
