// Kernels that find rows whose scale is not that of their neighbours, such as a boundary condition's among those of a
// differential equation. A coarse equation is a sum of fine ones, in which the flux between two points must cancel. So
// such a row is scaled until it takes from its neighbours what they give to it.
#pragma once

#include "backend/kernels/amg_level.hpp"

namespace graft {

// A matrix with its ghosts' rows, and the weights of those too.
struct MutualLinks {
  CsrView a;
  const Scalar* weight;

  // The entry that mirrors this one, if either opposes its diagonal as a flux does; else zero.
  GRAFT_BODY Scalar back(Index row, Index e) const {
    const Index other = a.column[e];
    if (other == row || a.value[e] == Scalar(0)) return 0;
    const Scalar mirror = value_at(a, other, row);
    return real_part(weight[row] * a.value[e]) < 0 || real_part(weight[other] * mirror) < 0 ? mirror : Scalar(0);
  }

  // A complex matrix may be symmetric or Hermitian, so only sizes and signs count.
  GRAFT_BODY static bool differ(Scalar one, Scalar other) {
    return 2 * greatest(magnitude(one), magnitude(other)) > 3 * least(magnitude(one), magnitude(other)) ||
           real_part(one) * real_part(other) < 0;
  }
};

// A row may be scaled if more than this share of its mutual links differ from their mirrors.
constexpr Real kMismatchedShare = 0.6;

// For each row: that share.
struct FindMismatches {
  MutualLinks links;
  Real* share;
  Index* candidates;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& team) const {
    Real all = 0;
    Real mismatched = 0;
    for_entries(team, links.a.row_start, row, [&](Index e) {
      const Scalar back = links.back(row, e);
      if (back == Scalar(0)) return;
      all += magnitude(links.a.value[e]);
      if (MutualLinks::differ(links.a.value[e], back)) mismatched += magnitude(links.a.value[e]);
    });
    all = team.sum(all);
    mismatched = team.sum(mismatched);
    if (team.lane() != 0) return;
    share[row] = mismatched == all && all > 0 ? 1 : mismatched > 0 ? mismatched / all : 0;
    if (share[row] > kMismatchedShare) atomic_lower(candidates, -1);
  }
};

// For each row: its scale. Of two rows that differ, the one with the greater share gives way. In a convection every
// link differs from its mirror, and no row does.
struct ChooseRowScales {
  MutualLinks links;
  const Real* share;
  Scalar* scale;
  Index* scaled;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& team) const {
    Scalar given = 0;
    Scalar taken = 0;
    bool stays = !(share[row] > kMismatchedShare);
    for_entries(team, links.a.row_start, row, [&](Index e) {
      if (stays || links.a.column[e] == row) return;
      const Scalar back = links.back(row, e);
      given += back;
      taken += links.a.value[e];
      const bool is_mismatch = back != Scalar(0) && MutualLinks::differ(links.a.value[e], back);
      stays = is_mismatch && share[links.a.column[e]] >= share[row];
    });
    given = team.sum(given);
    taken = team.sum(taken);
    // A ghost cell that gives a value adds its neighbour's to its own, and keeps its sign.
    const Real part = real_part(links.weight[row] * taken);
    if (part > 0) taken = -taken;
    stays = team.vote(stays) != 0 || !(std::fabs(part) > Real(0.1));
    if (team.lane() != 0) return;
    const bool scales = !stays && given != Scalar(0) && MutualLinks::differ(given, taken);
    scale[row] = scales ? given / taken : Scalar(1);
    if (scales) atomic_lower(scaled, -1);
  }
};

// For each row.
struct ApplyRowScales {
  CsrView a;
  const Scalar* scale;
  Scalar* value;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& team) const {
    for_entries(team, a.row_start, row, [&](Index e) { value[e] = scale[row] * a.value[e]; });
  }
};

}  // namespace graft
