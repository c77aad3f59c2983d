// Kernels of a sparse product that writes out all its terms, sorts them, and adds those that meet.
#pragma once

#include "backend/kernels/team.hpp"

namespace graft {

// For each row of left * right. It is heavy if it has more than `limit` terms, and else light. It gets its own number
// in the list of its kind and -1 in the other, and `terms` counts those of heavy rows alone.
struct FindHeavyRows {
  CsrView left, right;
  std::int64_t limit;
  Index* light;
  Index* heavy;
  Index* terms;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& team) const {
    Index count = 0;
    for_entries(team, left.row_start, row,
                [&](Index e) { count += right.row_start[left.column[e] + 1] - right.row_start[left.column[e]]; });
    count = team.sum(count);
    if (team.lane() != 0) return;
    light[row] = count > limit ? -1 : row;
    heavy[row] = count > limit ? row : -1;
    terms[row] = count > limit ? count : 0;
  }
};

// For each row.
struct ScaleRows {
  const Index* row_start;
  const Scalar* factor;
  Scalar* value;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& team) const {
    for_entries(team, row_start, row, [&](Index e) { value[e] *= factor[row]; });
  }
};

// A run is a row's adjacent entries with one column. For each row: 1 at the start of each run, and else 0.
struct MarkRuns {
  CsrView terms;
  Index* mark;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& team) const {
    for_entries(team, terms.row_start, row, [&](Index e) {
      mark[e] = e == terms.row_start[row] || terms.column[e] != terms.column[e - 1] ? 1 : 0;
    });
  }
};

// For each term, and for the end of all, given the runs that begin before it.
struct ListRuns {
  Index terms;
  const Index* runs_before;
  Index* run_start;

  template <class Team>
  GRAFT_BODY void operator()(Index e, const Team& /*team*/) const {
    if (e == terms || runs_before[e + 1] > runs_before[e]) run_start[runs_before[e]] = e;
  }
};

// For each run.
struct SumRuns {
  CsrView terms;
  const Index* run_start;
  Index* column;
  Scalar* value;

  template <class Team>
  GRAFT_BODY void operator()(Index run, const Team& team) const {
    Scalar sum = 0;
    for_entries(team, run_start, run, [&](Index e) { sum += terms.value[e]; });
    sum = team.sum(sum);
    if (team.lane() != 0) return;
    column[run] = terms.column[run_start[run]];
    value[run] = sum;
  }
};

}  // namespace graft
