#include "plan/direct_cost.hpp"

#include <cmath>

namespace graft {

DirectWork DirectWork::of(const direct::Estimate& guess) {
  DirectWork work{guess.rows, guess.nonzeros};
  work.point_nonzeros = work.nonzeros / std::pow(guess.unknowns_a_point, 2);
  work.flops = guess.flops;
  // This holds within a third on planes, solids and bands alike.
  work.entries = 0.6 * std::sqrt(work.flops * work.rows);
  work.separator = guess.separator;
  return work;
}

DirectWork& DirectWork::operator+=(const DirectWork& block) {
  rows += block.rows;
  nonzeros += block.nonzeros;
  point_nonzeros += block.point_nonzeros;
  flops += block.flops;
  entries += block.entries;
  separator = greatest(separator, block.separator);
  is_supernodal = block.is_supernodal;
  return *this;
}

DirectGain::DirectGain(const DirectWork& work, const Machine& machine) {
  const double bytes = work.entries * sizeof(Scalar);

  // An ordering costs as much as reading so many bytes for each nonzero. The packages order on one core.
  const double ordering =
      machine.core_seconds({work.nonzeros * 500 + work.point_nonzeros * (work.is_supernodal ? 4000 : 800)});
  const double own_ordering = machine.core_seconds({work.point_nonzeros * 2400 / work.threads + work.nonzeros * 300});
  analysis = ordering - (work.is_analysed ? 0 : own_ordering + machine.device_seconds({0, 0, 300}));

  const double cores = std::pow(work.ranks, 0.75);
  const double flops_a_core = work.flops / (work.is_supernodal ? 2 * cores : 0.3);
  Cost factoring{15 * bytes, 2 * work.flops, 200 + work.separator / 2};
  factoring.link_bytes = work.nonzeros * sizeof(Scalar);
  const double host_factoring = machine.core_seconds({4 * bytes / cores, flops_a_core});
  factorisation = host_factoring - machine.device_seconds(factoring);
  host_set_up = ordering + host_factoring;

  Cost solving{4 * bytes, 0, 25};
  solving.link_bytes = 2 * work.rows * sizeof(Scalar);
  // The supernodal packages also spend as long on each row as on reading 600 bytes, however many ranks they have.
  const double host_bytes = 3 * bytes / std::sqrt(work.ranks) + (work.is_supernodal ? 600 * work.rows : 0);
  solve = machine.core_seconds({host_bytes}) - machine.device_seconds(solving);
}

bool DirectGain::pays(const Outlook& outlook) const {
  return solve > 0 && factorisation > 0 && outlook.repays(first(), factorisation + solve, outlook.start_seconds);
}

bool DirectGain::pays_within_solve() const {
  constexpr double kApplications = 10;
  return solve > 0 && analysis + factorisation + kApplications * solve > 0;
}

double steps_saved_by_single(double flops, double entries, const Machine& machine) {
  // A probe and each solve take four to ten steps, and the factors may have to be made again.
  constexpr double kFewestSteps = 24;
  const double saved = flops / machine.device_flops_a_second * (1 - 1 / machine.single_speedup);
  const double step = machine.device_seconds({2 * entries * sizeof(Scalar), 4 * entries, 25});
  return saved > kFewestSteps * step ? saved / step : 0;
}

MissedDirectGain::MissedDirectGain(const DirectGain& gain, const Outlook& outlook)
    : gain_(gain), investment_(outlook.start_seconds + gain.device_set_up()) {}

}  // namespace graft
