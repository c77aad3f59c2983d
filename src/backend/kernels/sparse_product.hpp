// Kernels that make a sparse matrix row by row, as sums of other matrices' rows.
//
// A recipe is called as recipe(row, team, sum, intermediate), and leaves the row in `sum`. If it needs_values(), they
// decide which entries the row has.
#pragma once

#include "backend/kernels/row_sum.hpp"
#include "backend/kernels/scatter.hpp"

namespace graft {

struct Truncation {
  Index most = kMaxIndex;  // entries in a row
  Real drop = 0;           // times the largest

  GRAFT_BODY bool is_none() const { return most == kMaxIndex && drop == 0; }
};

// Adds row `row` of left * right.
template <class Sum>
GRAFT_BODY void add_product_row(Sum& sum, const CsrView& left, Index row, const CsrView& right) {
  const Index first = left.row_start[row];
  sum.begin();
  sum.add_rows(right, left.row_start[row + 1] - first, [&](Index k) {
    return RowTerm{left.column[first + k], sum.has_values() ? left.value[first + k] : Scalar(0)};
  });
}

struct ProductRow {
  CsrView left, right;
  Truncation truncation{};

  GRAFT_BODY bool needs_values() const { return truncation.drop > 0; }

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& /*team*/, RowSum<Team>& sum, RowSum<Team>& /*intermediate*/) const {
    add_product_row(sum, left, row, right);
    if (!truncation.is_none()) sum.truncate(truncation.most, truncation.drop);
  }
};

// The row of left * middle never leaves the team's scratch.
struct TripleProductRow {
  CsrView left, middle, right;

  GRAFT_BODY bool needs_values() const { return false; }

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& /*team*/, RowSum<Team>& sum, RowSum<Team>& intermediate) const {
    add_product_row(intermediate, left, row, middle);
    if (intermediate.overflowed()) return;
    intermediate.pack();
    sum.begin();
    sum.add_rows(right, intermediate.size(), [&](Index k) {
      return RowTerm{intermediate.column(k), intermediate.value(k)};
    });
  }
};

// What is to become of the rows.
struct RowOutput {
  enum class Kind {
    sample,  // count[0] and count[1] grow by the entries that a row and its intermediate took room for
    count,   // count[row] is its length
    write,   // its columns, and its values if there is an array for them
    refill,  // its values, for the columns that are there
  };

  Kind kind = Kind::count;
  Index* count = nullptr;
  const Index* row_start = nullptr;
  Index* column = nullptr;
  Scalar* value = nullptr;
};

// For each of some rows.
template <class Recipe>
struct BuildRows {
  static constexpr bool kHasScratch = true;

  Recipe recipe;
  Places rows;
  RowRoom room;
  RowOutput output;
  Index* unfit;  // how many rows needed more room, and then those rows, in no set order; null if they are known

  template <class Team>
  GRAFT_BODY void operator()(Index i, const Team& team) const {
    const Index row = rows[i];
    RowSum<Team> sum(team, room, false);
    RowSum<Team> intermediate(team, room, true);
    recipe(row, team, sum, intermediate);
    const bool leads = team.lane() == 0;
    if (sum.overflowed() || intermediate.overflowed()) {
      if (leads && unfit != nullptr) unfit[1 + atomic_add(unfit, 1)] = row;
    } else if (output.kind == RowOutput::Kind::sample) {
      if (leads) atomic_add(output.count, sum.untruncated_size());
      if (leads) atomic_add(output.count + 1, intermediate.untruncated_size());
    } else if (output.kind == RowOutput::Kind::count) {
      if (leads) output.count[row] = sum.size();
    } else if (output.kind == RowOutput::Kind::refill) {
      for_entries(team, output.row_start, row, [&](Index e) { output.value[e] = sum.value_in(output.column[e]); });
    } else {
      const Index first = output.row_start[row];
      sum.write_sorted(output.column + first, output.value != nullptr ? output.value + first : nullptr);
    }
  }
};

// A choice of a matrix's rows. One that lies outside the matrix is empty.
struct RowChoice {
  CsrView matrix{};
  Places rows{};
  const Index* new_column = nullptr;  // for each column, in ascending order; null to keep them

  GRAFT_BODY Index length(Index i) const {
    const Index row = rows[i];
    return row >= 0 && row < matrix.rows ? matrix.row_start[row + 1] - matrix.row_start[row] : 0;
  }
};

// For each row of a matrix that has one choice's entries and then another's: its length, or else its entries.
struct JoinRows {
  RowChoice parts[2];
  RowOutput output;

  template <class Team>
  GRAFT_BODY void operator()(Index i, const Team& team) const {
    if (output.kind == RowOutput::Kind::count) {
      if (team.lane() == 0) output.count[i] = parts[0].length(i) + parts[1].length(i);
      return;
    }
    Index to = output.row_start[i];
    for (const RowChoice& part : parts) {
      const Index length = part.length(i);
      for (Index k = team.lane(); k < length; k += team.lanes()) {
        const Index from = part.matrix.row_start[part.rows[i]] + k;
        const Index column = part.matrix.column[from];
        output.column[to + k] = part.new_column != nullptr ? part.new_column[column] : column;
        output.value[to + k] = part.matrix.value[from];
      }
      to += length;
    }
  }
};

}  // namespace graft
