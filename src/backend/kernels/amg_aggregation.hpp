// Kernels of smoothed aggregation (Vaněk, Mandel and Brezina, 1996), with aggregates around an independent set of
// distance two (Bell, Dalton and Olson, 2012).
#pragma once

#include "backend/kernels/amg_classical.hpp"

namespace graft {

// A row of the matrix of nodes: for each block, the sum of its entries' squares, each over its two diagonal entries.
struct NodeRow {
  CsrView a;
  Index block;
  const Real* diagonal;

  GRAFT_BODY bool needs_values() const { return false; }

  template <class Team>
  GRAFT_BODY void operator()(Index node, const Team& team, RowSum<Team>& sum, RowSum<Team>& /*intermediate*/) const {
    sum.begin();
    for (Index row = node * block; row < (node + 1) * block; ++row) {
      const Index end = a.row_start[row + 1];
      for (Index first = a.row_start[row]; first < end && !sum.overflowed(); first += team.lanes()) {
        const Index e = first + team.lane();
        const Index column = e < end ? a.column[e] : 0;
        const Real square =
            e < end && sum.has_values() ? scaled_square(a.value[e], diagonal[row], diagonal[column]) : 0;
        for (Index c = 0; c < block; ++c) sum.add(e < end && column % block == c, column / block, square, kWholeTeam);
      }
    }
  }

  GRAFT_BODY static Real scaled_square(Scalar value, Real own, Real other) {
    return own > 0 && other > 0 ? magnitude(value) / own * (magnitude(value) / other) : 0;
  }
};

// Links between nodes, from a matrix of NodeRows or else from the entries themselves.
struct NodeGraph {
  CsrView matrix;
  const Real* diagonal;  // null for NodeRows
  Link* link;

  GRAFT_BODY Real square(Index node, Index e) const {
    if (matrix.column[e] == node) return 0;
    if (diagonal == nullptr) return real_part(matrix.value[e]);
    return NodeRow::scaled_square(matrix.value[e], diagonal[node], diagonal[matrix.column[e]]);
  }
};

// For each node: the square of its strongest link, or zero if it is to be isolated.
struct FindStrongest {
  NodeGraph graph;
  Real* strongest;

  template <class Team>
  GRAFT_BODY void operator()(Index node, const Team& team) const {
    constexpr Real kNegligible = 1e-12;
    Real most = 0;
    for_entries(team, graph.matrix.row_start, node, [&](Index e) { most = greatest(most, graph.square(node, e)); });
    most = team.max(most);
    const bool dense = graph.matrix.row_start[node + 1] - graph.matrix.row_start[node] > kDenseRow;
    if (team.lane() == 0) strongest[node] = most > kNegligible && !dense ? most : 0;
  }
};

// For each node: its links, and its priority. A link is strong if it is so for either end, next to that one's
// strongest.
struct FindStrongNodes {
  NodeGraph graph;
  const Real* strongest;
  Real threshold;
  std::int64_t first_node;
  Index* state;

  template <class Team>
  GRAFT_BODY void operator()(Index node, const Team& team) const {
    bool linked = false;
    for_entries(team, graph.matrix.row_start, node, [&](Index e) {
      const Real bar = least(strongest[node], strongest[graph.matrix.column[e]]);
      const bool strong = bar > 0 && graph.square(node, e) > threshold * threshold * bar;
      graph.link[e] = strong ? Link::strong : bar > 0 ? Link::weak : Link::foreign;
      linked = linked || strong;
    });
    linked = team.vote(linked) != 0;
    const auto priority = static_cast<Index>(hash_node(first_node + node) >> 34U) + 1;
    if (team.lane() == 0) state[node] = linked ? priority : Point::kIsolated;
  }
};

// A root has the state kMaxIndex, which beats all priorities, and a node near one has Point::kFine.
constexpr Index kRoot = kMaxIndex;

// For each node: the greatest of the values at it and at its strong neighbours. With `state`, that decides it.
struct SpreadPriorities {
  NodeGraph graph;
  const Index* from;
  Index* to;
  Index* state = nullptr;
  Index* undecided = nullptr;

  template <class Team>
  GRAFT_BODY void operator()(Index node, const Team& team) const {
    const Index own = state != nullptr ? state[node] : 1;
    if (own <= 0 || own == kRoot) return;
    Index most = from[node];
    for_entries(team, graph.matrix.row_start, node, [&](Index e) {
      if (graph.link[e] == Link::strong) most = greatest(most, from[graph.matrix.column[e]]);
    });
    most = team.max(most);
    if (team.lane() != 0) return;
    if (state == nullptr) {
      to[node] = most;
    } else if (most == own || most == kRoot) {
      state[node] = most == own ? kRoot : Point::kFine;
    } else {
      atomic_lower(undecided, -1);
    }
  }
};

// For each node without an aggregate: that of its strongest neighbour that has one.
struct JoinAggregates {
  NodeGraph graph;
  const Index* before;
  Index* after;

  template <class Team>
  GRAFT_BODY void operator()(Index node, const Team& team) const {
    const Index first = graph.matrix.row_start[node];
    std::uint64_t best = Offer::kNone;
    if (before[node] < 0) {
      for_entries(team, graph.matrix.row_start, node, [&](Index e) {
        if (graph.link[e] != Link::strong || before[graph.matrix.column[e]] < 0) return;
        best = greatest(best, Offer::of(graph.square(node, e), e - first));
      });
    }
    best = team.max(best);
    if (team.lane() == 0)
      after[node] = before[best == Offer::kNone ? node : graph.matrix.column[first + Offer::place(best)]];
  }
};

// For each row: its length, or else its entries, in the matrix that has the near-null vectors in the columns of each
// row's aggregate. With `factors`, they are made orthonormal there.
struct ListModes {
  const Index* aggregate;
  Index block, modes;
  const Scalar* weight;
  const Real* diagonal;
  const Scalar* near_null;  // by rows; null for one constant vector for each of a node's unknowns
  const Scalar* factors;
  RowOutput output;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& /*team*/) const {
    const Index own = diagonal[row] == 0 || fixes_value(weight[row], diagonal[row]) ? -1 : aggregate[row / block];
    if (output.kind == RowOutput::Kind::count) output.count[row] = own >= 0 ? modes : 0;
    if (output.kind == RowOutput::Kind::count || own < 0) return;
    Scalar* value = output.value + output.row_start[row];
    for (Index m = 0; m < modes; ++m) {
      output.column[output.row_start[row] + m] = own * modes + m;
      Scalar entry = near_null != nullptr ? near_null[std::int64_t{row} * modes + m] : Scalar(row % block == m ? 1 : 0);
      if (factors != nullptr) {
        const Scalar* r = factors + std::int64_t{own} * modes * modes;
        for (Index k = 0; k < m; ++k) entry -= value[k] * r[k * modes + m];
        entry = r[m * modes + m] != Scalar(0) ? entry / r[m * modes + m] : Scalar(0);
      }
      value[m] = entry;
    }
  }
};

// For each aggregate: the Cholesky factor R of its modes' Gram matrix, by rows. A mode that those before it span there,
// as in an aggregate with too few rows, gets a row of zeros.
struct FactorModes {
  CsrView gram;
  Index modes;
  Scalar* factors;

  template <class Team>
  GRAFT_BODY void operator()(Index aggregate, const Team& /*team*/) const {
    Scalar* r = factors + std::int64_t{aggregate} * modes * modes;
    const Index first = aggregate * modes;
    for (Index i = 0; i < modes; ++i) {
      Real pivot = 0;
      for (Index j = 0; j < modes; ++j) {
        const Scalar whole = j >= i ? value_at(gram, first + i, first + j) : Scalar(0);
        Scalar rest = whole;
        for (Index k = 0; k < i && j >= i; ++k) rest -= conjugate(r[k * modes + i]) * r[k * modes + j];
        if (j == i && real_part(rest) > 10 * kNoise * real_part(whole)) pivot = std::sqrt(real_part(rest));
        r[i * modes + j] = pivot > 0 ? rest / Scalar(pivot) : Scalar(0);
      }
    }
  }
};

// A row of (I - omega W A) T. With `link`, a weak neighbour counts as the row's own point, as far as the one near-null
// vector tells, so that the row reaches along strong links alone.
struct SmoothedInterpolationRow {
  CsrView a, tentative;
  const Scalar* weight;
  Real omega;
  const Link* link;
  const Scalar* near_null;
  Index longest;  // a longer row, such as that of a graph's hub, stays as it is

  GRAFT_BODY bool needs_values() const { return false; }

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& team, RowSum<Team>& sum, RowSum<Team>& /*intermediate*/) const {
    sum.begin();
    const Index first = a.row_start[row];
    const Index length = a.row_start[row + 1] - first;
    if (tentative.row_start[row] == tentative.row_start[row + 1]) return;
    Scalar own = 0;
    sum.add_rows(tentative, length <= longest ? length : 0, [&](Index k) {
      const Index other = a.column[first + k];
      const Scalar value = Scalar(-omega) * weight[row] * a.value[first + k];
      const bool lumped = link != nullptr && link[first + k] == Link::weak;
      if (other != row && !lumped) return value != Scalar(0) ? RowTerm{other, value} : RowTerm{};
      const bool even = other == row || near_null == nullptr || near_null[row] == Scalar(0);
      own += even ? value : value * near_null[other] / near_null[row];
      return RowTerm{};
    });
    own = Scalar(1) + team.sum(own);
    sum.add_rows(tentative, 1, [&](Index /*k*/) { return RowTerm{row, own}; });
  }
};

}  // namespace graft
