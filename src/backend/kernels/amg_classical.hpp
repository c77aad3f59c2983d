// Kernels of classical coarsening: PMIS (De Sterck, Yang and Heys, 2006), and extended+i interpolation in its form as
// a matrix product (Li, Sjögreen and Yang, 2021).
#pragma once

#include "backend/kernels/amg_level.hpp"
#include "backend/kernels/sparse_product.hpp"

namespace graft {

// What an entry is to its row. A foreign one couples two different unknowns of a system, and plays no part.
enum class Link : std::uint8_t { weak, strong, foreign };

// A point's state is one of these, or its priority, which is positive, while it is undecided.
struct Point {
  static constexpr Index kFine = -1;
  static constexpr Index kCoarse = -2;
  static constexpr Index kIsolated = -3;  // its error is the smoother's alone, and counts as zero for its neighbours
};

// No coarse grid represents a row with more entries than this, since it would fill all coarser matrices.
constexpr Index kDenseRow = 1 << 13;

// For each row: its links, and whether it is isolated; and for each column, how many of the first `counted` rows depend
// on it strongly.
struct FindStrongLinks {
  CsrView a;
  const Scalar* weight;
  const Index* unknown;  // of each column; null for a single equation
  Real threshold, max_row_sum;
  Index counted;
  Link* link;
  Index* state;
  Index* dependents;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& team) const {
    const auto is_foreign = [&](Index e) { return unknown != nullptr && unknown[a.column[e]] != unknown[row]; };
    const auto scaled = [&](Index e) { return real_part(weight[row] * a.value[e]); };
    Real strongest = 0;
    Real sum = 0;
    Real diagonal = 0;
    for_entries(team, a.row_start, row, [&](Index e) {
      if (is_foreign(e)) return;
      sum += scaled(e);
      if (a.column[e] == row) diagonal = scaled(e);
      strongest = greatest(strongest, -scaled(e));
    });
    strongest = team.max(strongest);
    sum = team.sum(sum);
    diagonal = team.sum(diagonal);
    const bool isolated = !(strongest > 0) || (max_row_sum < 1 && std::fabs(sum) > max_row_sum * diagonal) ||
                          a.row_start[row + 1] - a.row_start[row] > kDenseRow;
    for_entries(team, a.row_start, row, [&](Index e) {
      const bool strong = !isolated && a.column[e] != row && -scaled(e) > threshold * strongest;
      link[e] = is_foreign(e) ? Link::foreign : strong ? Link::strong : Link::weak;
      if (link[e] == Link::strong && row < counted) atomic_add(dependents + a.column[e], 1);
    });
    if (team.lane() == 0) state[row] = isolated ? Point::kIsolated : 0;
  }
};

// For each point. Those on which most depend come first, and one on which none does is of no use as a coarse point.
//
// A grid that is to be dropped gives its diagonal and its terms. A point with far less energy than its terms stands for
// a whole heavy piece, which the finer grid's smoother cannot move. So it stays.
struct RankPoints {
  std::int64_t first_point;
  const Index* dependents;
  const Real *diagonal, *terms;
  Index* state;

  template <class Team>
  GRAFT_BODY void operator()(Index point, const Team& /*team*/) const {
    constexpr unsigned kRandomBits = 21;
    constexpr Real kLoose = 0.05;
    if (terms != nullptr && diagonal[point] > 0 && diagonal[point] < kLoose * terms[point])
      state[point] = Point::kCoarse;
    if (state[point] < 0) return;
    const auto random = static_cast<Index>(hash_node(first_point + point) >> (64 - kRandomBits));
    state[point] = dependents[point] == 0 ? Point::kFine : least(dependents[point], 1023) << kRandomBits | random;
  }
};

// For each undecided point: it becomes coarse if none has beaten it, and else fine if it depends on a coarse one.
// `undecided` falls from zero if any is left.
struct FollowCoarsePoints {
  CsrView a;
  const Link* link;
  const Index* before;
  const Index* beaten;
  Index* after;
  Index* undecided;

  template <class Team>
  GRAFT_BODY void operator()(Index point, const Team& team) const {
    const auto wins = [&](Index p) { return before[p] == Point::kCoarse || (before[p] > 0 && beaten[p] == 0); };
    Index state = wins(point) ? Point::kCoarse : before[point];
    if (state > 0) {
      bool follows = false;
      for_entries(team, a.row_start, point,
                  [&](Index e) { follows = follows || (link[e] == Link::strong && wins(a.column[e])); });
      if (team.vote(follows) != 0) state = Point::kFine;
    }
    if (team.lane() != 0) return;
    after[point] = state;
    if (state > 0) atomic_lower(undecided, -1);
  }
};

// For each undecided point: of the two ends of each strong link to another, marks the one of lower priority.
struct ComparePoints {
  CsrView a;
  const Link* link;
  const Index* state;
  Index* beaten;

  template <class Team>
  GRAFT_BODY void operator()(Index point, const Team& team) const {
    const Index own = state[point];
    if (own <= 0) return;
    for_entries(team, a.row_start, point, [&](Index e) {
      const Index other = link[e] == Link::strong ? state[a.column[e]] : 0;
      if (other > 0 && other != own) beaten[other > own ? point : a.column[e]] = 1;
    });
  }
};

// For each node. Before a scan: 1 if it has the state, else 0. After it: -1 in the place of the others' numbers.
struct NumberChosen {
  const Index* state;
  Index chosen;
  bool scanned;
  Index* number;

  template <class Team>
  GRAFT_BODY void operator()(Index node, const Team& /*team*/) const {
    if (state[node] != chosen) number[node] = scanned ? -1 : 0;
    if (state[node] == chosen && !scanned) number[node] = 1;
  }
};

// For each point: passes its unknown on to its coarse point.
struct InheritUnknowns {
  const Index* coarse;
  const Index* fine_unknown;  // null where they take turns
  Index unknowns;
  Index* unknown;

  template <class Team>
  GRAFT_BODY void operator()(Index point, const Team& /*team*/) const {
    const Index to = coarse != nullptr ? coarse[point] : point;
    if (to >= 0) unknown[to] = fine_unknown != nullptr ? fine_unknown[point] : point % unknowns;
  }
};

// For each row: its length, or else its entries, in the matrix of direct links. A coarse point has a 1 for itself, and
// a fine one its strong links to coarse points, whose sum goes to `total`. The columns are in no set order.
struct ListDirectLinks {
  CsrView a;
  const Scalar* weight;
  const Link* link;
  const Index* coarse;  // each column's coarse point, or -1
  RowOutput output;
  Real* total;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& team) const {
    const bool writes = output.kind == RowOutput::Kind::write;
    const bool is_coarse = coarse[row] >= 0;
    const Index end = a.row_start[row + 1];
    Index count = 0;
    Real sum = 0;
    const auto list = [&](Index column, Real value) {
      const unsigned present = team.vote(column >= 0);
      if (writes && column >= 0) {
        const Index to = output.row_start[row] + count + count_bits(present & ((1U << team.lane()) - 1));
        output.column[to] = column;
        output.value[to] = value;
        sum += value;
      }
      count += count_bits(present);
    };
    if (is_coarse) list(team.lane() == 0 ? coarse[row] : -1, 1);
    for (Index first = a.row_start[row]; first < end && !is_coarse; first += team.lanes()) {
      const Index e = first + team.lane();
      const Index column = e < end && link[e] == Link::strong ? coarse[a.column[e]] : -1;
      list(column, writes && column >= 0 ? real_part(weight[row] * a.value[e]) : 0);
    }
    sum = team.sum(sum);
    if (team.lane() == 0 && writes) total[row] = sum;
    if (team.lane() == 0 && !writes) output.count[row] = count;
  }
};

// A fine point's link to another is shared out over that one's direct links and its link back. The weights are real, so
// that the restriction suits Hermitian and complex symmetric matrices alike.
struct ExtendedInterpolationRow {
  CsrView a, direct;
  const Scalar* weight;
  const Link* link;
  const Index* state;
  const Real* total;
  Truncation truncation;

  GRAFT_BODY bool needs_values() const { return truncation.drop > 0; }

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& team, RowSum<Team>& sum, RowSum<Team>& /*intermediate*/) const {
    sum.begin();
    if (state[row] == Point::kCoarse) sum.add_rows(direct, 1, [&](Index /*k*/) { return RowTerm{row, 1}; });
    if (state[row] != Point::kFine) return;
    const Index first = a.row_start[row];
    Real diagonal = 0;
    sum.add_rows(direct, a.row_start[row + 1] - first, [&](Index k) {
      const Index other = a.column[first + k];
      if (link[first + k] == Link::foreign || state[other] == Point::kIsolated) return RowTerm{};
      const Real value = real_part(weight[row] * a.value[first + k]);
      const bool strong = link[first + k] == Link::strong;
      if (strong && state[other] == Point::kCoarse) return RowTerm{other, value};
      if (!strong || !(total[other] < 0)) {
        diagonal += value;
        return RowTerm{};
      }
      if (!sum.has_values()) return RowTerm{other, 0};
      const Real back = least<Real>(0, real_part(weight[other] * value_at(a, other, row)));
      const Real share = value / (total[other] + back);
      diagonal += share * back;
      return RowTerm{other, share};
    });
    diagonal = team.sum(diagonal);
    // The row's magnitudes sum to one.
    sum.scale(diagonal > Real(1e-4) ? -1 / diagonal : 0);
    sum.truncate(truncation.most, truncation.drop);
  }
};

}  // namespace graft
