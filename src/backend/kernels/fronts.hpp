// The fronts of a multifrontal factorisation, and their assembly. See Liu, "The multifrontal method for sparse matrix
// solution: theory and practice" (1992).
//
// A front is a dense square matrix whose first rows and columns are its pivots. It is stored as two *sides*: side 0 is
// its lower triangle, and side 1 is the lower triangle of its transpose. A symmetric or Hermitian one has side 0 alone.
// The pivots' columns of a side are its *panel*, which is kept. The rest is its *contribution* to the parent front.
#pragma once

#include "backend/kernels/direct_matrix.hpp"

namespace graft::direct {

// Fronts are worked on in square tiles of this size, and pivots are chosen within one.
constexpr Index kTile = 64;

struct Front {
  Index pivots, size;
  Index first_pivot;                 // in the order of elimination
  Index first_slot;                  // Each row of each front has a slot.
  Index parent;                      // This is negative for a root.
  std::int64_t panel, contribution;  // where they begin in a side's arrays

  GRAFT_BODY Index updates() const { return size - pivots; }
  GRAFT_BODY Index ld(Index column) const { return column < pivots ? size : updates(); }
  GRAFT_BODY Index end_of_tile(Index pivot) const { return least(pivots, (pivot / kTile + 1) * kTile); }
};

// A part of a front, by its first row and column.
struct Tile {
  Index front, row, column;
};

struct FrontsView {
  const Front* front;
  const Index* unknown_at;   // each position in the order of elimination
  const Index* position_of;  // each unknown
  const Index* front_at;     // each position

  // These have an entry for each slot.
  const Index* front_of;
  const Index* position;       // which ascends within a front
  const Index* row_in_parent;  // unless it is a pivot's
  // The children's slots that add to each slot, in a fixed order.
  const Index* source_start;
  const Index* source;

  GRAFT_BODY bool is_pivot(Index slot) const { return front_at[position[slot]] == front_of[slot]; }
  GRAFT_BODY Index row_at(const Front& of, Index wanted) const {
    if (wanted < of.first_pivot + of.pivots) return wanted - of.first_pivot;
    return first_at_least(position + of.first_slot, of.pivots, of.size, wanted);
  }
};

// Gives each slot its front, and the parent's slot that it adds to. A pivot's gets the number of slots in its place.
struct LinkSlots {
  FrontsView fronts;
  Index slots;
  Index *front_at, *front_of, *row_in_parent, *target;

  template <class Team>
  GRAFT_BODY void operator()(Index f, const Team& team) const {
    const Front own = fronts.front[f];
    const Front parent = fronts.front[greatest(own.parent, 0)];
    for (Index row = team.lane(); row < own.size; row += team.lanes()) {
      const Index slot = own.first_slot + row;
      const bool is_pivot = row < own.pivots;
      if (is_pivot) front_at[own.first_pivot + row] = f;
      front_of[slot] = f;
      row_in_parent[slot] = is_pivot ? 0 : fronts.row_at(parent, fronts.position[slot]);
      target[slot] = is_pivot ? slots : parent.first_slot + row_in_parent[slot];
    }
  }
};

// T is Scalar or Single.
template <class T>
struct FactorsView {
  FrontsView fronts;
  int sides;
  bool is_hermitian;
  T* panels[2];         // Both are the same where there is one side,
  T* contributions[2];  // and so are these.
  T* inverse_pivot;     // at each position; 0 for a null pivot

  // Whether what is stored for that side must be conjugated.
  GRAFT_BODY bool conjugates(int side) const { return GRAFT_COMPLEX != 0 && is_hermitian && side == 1; }
  GRAFT_BODY T* at(int side, const Front& front, Index row, Index column) const {
    if (column < front.pivots) return panels[side] + front.panel + std::int64_t{column} * front.size + row;
    return contributions[side] + front.contribution + std::int64_t{column - front.pivots} * front.updates() +
           (row - front.pivots);
  }
};

// An item is one column of one side of a front. It gets the matrix's entries, and then the children's contributions.
template <class T>
struct AssembleColumns {
  FactorsView<T> factors;
  ScaledView scaled;
  Index first_slot, slots;

  template <class Team>
  GRAFT_BODY void operator()(Index item, const Team& team) const {
    const FrontsView& fronts = factors.fronts;
    const int side = item / slots;
    const Index slot = first_slot + item % slots;
    const Front front = fronts.front[fronts.front_of[slot]];
    const Index column = slot - front.first_slot;
    T* from_diagonal = factors.at(side, front, column, column);
    for (Index i = team.lane(); i < front.size - column; i += team.lanes()) from_diagonal[i] = 0;
    if (column < front.pivots) {
      team.sync();
      const Index unknown = fronts.unknown_at[front.first_pivot + column];
      for_entries(team, scaled.matrix.row_start, unknown, [&](Index e) {
        const Index position = fronts.position_of[scaled.matrix.column[e]];
        if (position >= front.first_pivot + column)
          from_diagonal[fronts.row_at(front, position) - column] = static_cast<T>(scaled.in_column(side, unknown, e));
      });
    }
    for (Index s = fronts.source_start[slot]; s < fronts.source_start[slot + 1]; ++s) {
      const Index source = fronts.source[s];
      const Front child = fronts.front[fronts.front_of[source]];
      const Index its_column = source - child.first_slot;
      team.sync();
      add(team, factors.at(side, child, its_column, its_column), child.size - its_column, fronts.row_in_parent + source,
          column, from_diagonal);
    }
  }

  // A lane starts several loads before its first store, which the compiler would not move them past.
  template <class Team>
  GRAFT_BODY static void add(const Team& team, const T* from, Index count, const Index* row, Index first_row, T* to) {
    constexpr int kAtOnce = 4;
    const Index step = team.lanes();
    Index i = team.lane();
    for (; i + (kAtOnce - 1) * step < count; i += kAtOnce * step) {
      Index place[kAtOnce];
      T sum[kAtOnce];
      GRAFT_UNROLL
      for (int k = 0; k < kAtOnce; ++k) place[k] = row[i + k * step] - first_row;
      GRAFT_UNROLL
      for (int k = 0; k < kAtOnce; ++k) sum[k] = to[place[k]] + from[i + k * step];
      GRAFT_UNROLL
      for (int k = 0; k < kAtOnce; ++k) to[place[k]] = sum[k];
    }
    for (; i < count; i += step) to[row[i] - first_row] += from[i];
  }
};

}  // namespace graft::direct
