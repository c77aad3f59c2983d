// Kernels that measure a multigrid level and store it. A level's matrix has its own nodes' columns first, in the order
// of its rows, and then those of ghosts.
#pragma once

#include "backend/kernels/scatter.hpp"
#include "backend/kernels/single.hpp"
#include "backend/kernels/team.hpp"

namespace graft {

GRAFT_BODY bool is_finite(Real a) { return a - a == 0; }  // NOLINT(misc-redundant-expression)

// A result this far below the terms that it is the sum of has lost nearly all its digits.
constexpr Real kNoise = GRAFT_SINGLE != 0 ? 3e-6 : 3e-13;

// The energy of a coarse unknown, or of a pivot's vector, is a sum of terms as large as the finest diagonal entries
// under it. Below this share of those the vector floats: it is held so loosely that levels in single precision would
// misplace it.
constexpr Real kFloatingShare = 1e-8;

// Whether a row only fixes its unknown's value, as at a Dirichlet boundary.
GRAFT_BODY bool fixes_value(Scalar weight, Real diagonal) { return magnitude(weight) * diagonal > Real(0.9999); }

// Repeatable, and the same however the nodes are spread over ranks.
GRAFT_BODY std::uint64_t hash_node(std::int64_t global) {
  return mix_hash(mix_hash(0x5851F42D4C957F2DULL, static_cast<std::uint64_t>(global)), 1);
}

// Counts of rows, by what was found in them; and the range of their sizes.
struct Findings {
  Index not_finite, zero_diagonal, floating;
  // On the finest level, and of rows that do more than fix a value: the least binary exponent of a diagonal entry and
  // minus the greatest, each less kExponentBias. Both are zero if there is no such row.
  Index lowest, negated_highest;

  static constexpr Index kExponentBias = 1 << 12;
};

// For each row: the weight by which a smoother multiplies its residual, which is one over the sum of its magnitudes,
// with the phase that makes the diagonal positive. It is zero for an unknown that stands for nothing.
struct WeighRows {
  CsrView a;
  // The size of the finest level's diagonal entries that each row's was made from; null on that level. Below the share
  // of that, the row's is only their rounding.
  const Real* terms;
  Real null_share;
  Real* diagonal;
  Scalar* weight;
  Findings* findings;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& team) const {
    Real all = 0;
    Scalar own = 0;
    for_entries(team, a.row_start, row, [&](Index e) {
      all += magnitude(a.value[e]);
      if (a.column[e] == row) own = a.value[e];
    });
    all = team.sum(all);
    own = team.sum(own);
    if (team.lane() != 0) return;
    const Real size = magnitude(own);
    const bool counts = size > (terms != nullptr ? null_share * terms[row] : 0) && is_finite(1 / all);
    diagonal[row] = counts ? size : 0;
    weight[row] = counts ? conjugate(own) / Scalar(size) / Scalar(all) : Scalar(0);
    if (!is_finite(all)) atomic_add(&findings->not_finite, 1);
    if (terms == nullptr && !counts) atomic_add(&findings->zero_diagonal, 1);
    if (terms != nullptr && counts && size < kFloatingShare * terms[row]) atomic_add(&findings->floating, 1);
    if (terms != nullptr || !counts || fixes_value(weight[row], size) || !is_finite(all)) return;
    atomic_lower(&findings->lowest, std::ilogb(size) - Findings::kExponentBias);
    atomic_lower(&findings->negated_highest, -std::ilogb(size) - Findings::kExponentBias);
  }
};

// For each row of a restriction: WeighRows::terms on the coarser level.
struct RestrictTerms {
  CsrView r;
  const Real* fine;
  Real* coarse;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& team) const {
    Real sum = 0;
    for_entries(team, r.row_start, row,
                [&](Index e) { sum += real_part(r.value[e] * conjugate(r.value[e])) * fine[r.column[e]]; });
    sum = team.sum(sum);
    if (team.lane() == 0) coarse[row] = sum;
  }
};

// Counts of sampled rows.
struct Character {
  Index coupled;     // to others at all
  Index asymmetric;  // far from their columns
  Index mixed;       // with most weight off the diagonal that does not oppose it, as an M-matrix's would
};

// For each of some rows. Rows that only fix a value are no part of the picture.
struct SampleRows {
  CsrView a;
  Places rows;
  const Scalar* weight;
  const Real* diagonal;
  Character* character;

  template <class Team>
  GRAFT_BODY void operator()(Index i, const Team& team) const {
    const Index row = rows[i];
    Real all = 0;
    Real skew = 0;
    Real opposed = 0;
    for_entries(team, a.row_start, row, [&](Index e) {
      const Index column = a.column[e];
      if (column == row || column >= a.rows || fixes_value(weight[column], diagonal[column])) return;
      all += magnitude(weight[row] * a.value[e]);
      skew += magnitude(weight[row] * (a.value[e] - conjugate(value_at(a, column, row))));
      opposed += greatest<Real>(0, -real_part(weight[row] * a.value[e]));
    });
    all = team.sum(all);
    skew = team.sum(skew);
    opposed = team.sum(opposed);
    if (team.lane() != 0 || !(all > 0)) return;
    atomic_add(&character->coupled, 1);
    if (skew > all / 4) atomic_add(&character->asymmetric, 1);
    if (opposed < all / 2) atomic_add(&character->mixed, 1);
  }
};

// For each row: its slack, which is the share of its magnitudes that does not cancel for a constant vector. A time step
// that is short gives much.
struct MeasureSlack {
  CsrView a;
  const Scalar* weight;
  float* slack;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& team) const {
    Scalar sum = 0;
    for_entries(team, a.row_start, row, [&](Index e) { sum += a.value[e]; });
    sum = team.sum(sum);
    if (team.lane() == 0) slack[row] = static_cast<float>(real_part(weight[row] * sum));
  }
};

// Counts of rows that the interpolation no longer suits.
struct Changes {
  Index unbalanced;  // the proportions of their couplings differ much from the last ones
  Index tightened;   // they have lost most of the slack that they had when it was made
};

// For each row.
template <class Old>
struct CountChangedRows {
  CsrView a;
  const Old* old;
  const float* first_slack;
  Real negligible_slack;
  Changes* changes;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& team) const {
    Real all = 0;
    Real old_all = 0;
    Scalar sum = 0;
    for_entries(team, a.row_start, row, [&](Index e) {
      all += magnitude(a.value[e]);
      old_all += magnitude(widened(old[e]));
      sum += a.value[e];
    });
    all = team.sum(all);
    old_all = team.sum(old_all);
    sum = team.sum(sum);
    bool differs = false;
    for_entries(team, a.row_start, row, [&](Index e) {
      const Real now = magnitude(a.value[e]) / all;
      const Real before = magnitude(widened(old[e])) / old_all;
      differs = differs || greatest(now, before) > greatest<Real>(0.05, 10 * least(now, before));
    });
    differs = team.vote(differs) != 0;
    if (team.lane() != 0) return;
    if (differs) atomic_add(&changes->unbalanced, 1);
    if (first_slack[row] > 4 * magnitude(sum) / all + negligible_slack) atomic_add(&changes->tightened, 1);
  }
};

// For each row: a start for an estimate of eigenvalues, of the size that the weight makes even.
struct RandomResidual {
  std::int64_t first_row;
  const Scalar* weight;
  const Real* diagonal;
  Scalar* residual;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& /*team*/) const {
    const Real size = magnitude(weight[row]);
    const Real random = static_cast<Real>(hash_node(first_row + row) >> 44U) / (1U << 19U) - 1;
    residual[row] = size > 0 && !fixes_value(weight[row], diagonal[row]) ? random / std::sqrt(size) : 0;
  }
};

// For each row: if it only fixes a value, the weight with which the smoother's first step solves it.
struct SolveFixedRows {
  Real omega;
  const Real* diagonal;
  Scalar* weight;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& /*team*/) const {
    if (fixes_value(weight[row], diagonal[row])) weight[row] = weight[row] / Scalar(omega);
  }
};

// For each run of values: lowers ends[0] to their least binary exponent, and ends[1] to minus their greatest.
struct FindExponents {
  static constexpr Index kRun = 512;

  const Scalar* value;
  Index count;
  Index* ends;

  template <class Team>
  GRAFT_BODY void operator()(Index run, const Team& team) const {
    Real negated_low = -infinity();
    Real high = 0;
    for (Index k = team.lane(); k < least(kRun, count - run * kRun); k += team.lanes()) {
      const Real size = magnitude(value[run * kRun + k]);
      if (size > 0) negated_low = greatest(negated_low, -size);
      high = greatest(high, size);
    }
    negated_low = team.max(negated_low);
    high = team.max(high);
    if (team.lane() != 0 || high == 0 || !is_finite(high)) return;
    atomic_lower(ends, std::ilogb(-negated_low));
    atomic_lower(ends + 1, -std::ilogb(high));
  }
};

// For each value. Only one of the two targets is given.
struct ConvertValues {
  Real factor;
  const Scalar* full;
  Single* to_single;
  const Single* single = nullptr;
  Scalar* to_full = nullptr;

  template <class Team>
  GRAFT_BODY void operator()(Index i, const Team& /*team*/) const {
    if (to_single != nullptr) to_single[i] = narrowed(full[i] * Scalar(factor));
    if (to_full != nullptr) to_full[i] = widened(single[i]) * Scalar(factor);
  }
};

}  // namespace graft
