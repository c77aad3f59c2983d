#include "plan/direct_cost.hpp"

#include <cmath>

#include "backend/scalar.hpp"

namespace graft {

DirectWork& DirectWork::operator+=(const DirectWork& block) {
  rows += block.rows;
  nonzeros += block.nonzeros;
  flops += block.flops;
  separator = greatest(separator, block.separator);
  is_supernodal = block.is_supernodal;
  return *this;
}

DirectGain::DirectGain(const DirectWork& work, const Machine& machine) {
  // On planes, solids and bands alike, the factors have about this many entries.
  const double bytes = std::sqrt(work.flops * work.rows) / 3 * sizeof(Scalar);

  // An ordering costs as much as reading so many bytes for each nonzero. The packages order on one core.
  const double ordering = machine.core_seconds({work.nonzeros * (work.is_supernodal ? 1600 : 500)});
  const double own_ordering = machine.core_seconds({work.nonzeros * (2400.0 / work.threads + 300)});
  analysis = ordering - (work.is_analysed ? 0 : own_ordering + machine.device_seconds({0, 0, 300}));

  const double cores = std::pow(work.ranks, 0.75);
  const double flops_a_core = work.flops / (work.is_supernodal ? 2 * cores : 0.3);
  Cost factoring{20 * bytes, 2 * work.flops, 200 + work.separator / 2};
  factoring.link_bytes = work.nonzeros * sizeof(Scalar);
  const double host_factoring = machine.core_seconds({4 * bytes / cores, flops_a_core});
  factorisation = host_factoring - machine.device_seconds(factoring);
  host_set_up = ordering + host_factoring;

  Cost solving{3 * bytes, 0, 50};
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

MissedDirectGain::MissedDirectGain(const DirectGain& gain, const Outlook& outlook)
    : gain_(gain), investment_(outlook.start_seconds + gain.device_set_up()) {}

}  // namespace graft
