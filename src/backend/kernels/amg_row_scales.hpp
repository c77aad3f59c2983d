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

  // A row's largest entry off the diagonal, or -1 if it has none but zeros.
  GRAFT_BODY Index strongest(Index row) const {
    Index found = -1;
    for (Index e = a.row_start[row]; e < a.row_start[row + 1]; ++e) {
      if (a.column[e] != row && magnitude(a.value[e]) > (found >= 0 ? magnitude(a.value[found]) : 0)) found = e;
    }
    return found;
  }

  // A complex matrix may be symmetric or Hermitian, so only sizes and signs count.
  GRAFT_BODY static bool differ_in_size(Scalar one, Scalar other, Real factor = 1.5) {
    return greatest(magnitude(one), magnitude(other)) > factor * least(magnitude(one), magnitude(other));
  }
  GRAFT_BODY static bool differ(Scalar one, Scalar other) {
    return differ_in_size(one, other) || real_part(one) * real_part(other) < 0;
  }
};

// A row may be scaled if more than the first share of its mutual links differ from their mirrors. The second marks one
// that depends on others and has no mutual link, as the ghost cell of a periodic boundary.
constexpr Real kMismatchedShare = 0.6;
constexpr Real kOneWay = 2;

// For each row: that share.
struct FindMismatches {
  MutualLinks links;
  Real* share;
  Index* candidates;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& team) const {
    Real all = 0;
    Real mismatched = 0;
    bool depends = false;
    for_entries(team, links.a.row_start, row, [&](Index e) {
      depends = depends || real_part(links.weight[row] * links.a.value[e]) < 0;
      const Scalar back = links.back(row, e);
      if (back == Scalar(0)) return;
      all += magnitude(links.a.value[e]);
      if (MutualLinks::differ(links.a.value[e], back)) mismatched += magnitude(links.a.value[e]);
    });
    all = team.sum(all);
    mismatched = team.sum(mismatched);
    depends = team.vote(depends) != 0;
    if (team.lane() != 0) return;
    share[row] = all > 0 ? mismatched / all : depends ? kOneWay : 0;
    if (share[row] > kMismatchedShare) atomic_lower(candidates, -1);
  }
};

// For each row: its scale.
struct ChooseRowScales {
  MutualLinks links;
  const Real* share;
  Scalar* scale;
  Index* scaled;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& /*team*/) const {
    scale[row] = share[row] == kOneWay ? like_its_source(row) : share[row] > kMismatchedShare ? balancing(row) : 1;
    if (scale[row] != Scalar(1)) atomic_lower(scaled, -1);
  }

  // Of two rows that differ, the one with the greater share gives way. In a convection every link differs from its
  // mirror, and no row does.
  GRAFT_BODY Scalar balancing(Index row) const {
    Scalar given = 0;
    Scalar taken = 0;
    for (Index e = links.a.row_start[row]; e < links.a.row_start[row + 1]; ++e) {
      const Index other = links.a.column[e];
      const Scalar back = links.back(row, e);
      if (other != row) taken += links.a.value[e];
      if (back == Scalar(0)) continue;
      // A link along the boundary, between two rows that have one scale.
      if (share[other] > kMismatchedShare && !MutualLinks::differ_in_size(links.a.value[e], back)) continue;
      if (MutualLinks::differ(links.a.value[e], back) && share[other] >= share[row]) return 1;
      given += back;
    }
    // A ghost cell that gives a value adds its neighbour's to its own, and keeps its sign.
    const Real part = real_part(links.weight[row] * taken);
    if (part > 0) taken = -taken;
    const bool scales = std::fabs(part) > Real(0.1) && given != Scalar(0) && MutualLinks::differ(given, taken);
    return scales ? given / taken : Scalar(1);
  }

  // With no mirror to go by, its strongest link becomes as that of the row which it depends on.
  GRAFT_BODY Scalar like_its_source(Index row) const {
    const Index own = links.strongest(row);
    const Index source = own >= 0 ? links.a.column[own] : row;
    const Index model = share[source] > kMismatchedShare ? -1 : links.strongest(source);
    if (model < 0 || !MutualLinks::differ_in_size(links.a.value[own], links.a.value[model], 4)) return 1;
    const Scalar factor = links.a.value[model] / links.a.value[own];
    return real_part(factor * links.weight[source] / links.weight[row]) > 0 ? factor : -factor;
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
