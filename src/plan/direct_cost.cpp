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

DirectTimes::DirectTimes(const DirectWork& work, const Machine& machine) {
  const double bytes = work.entries * sizeof(Scalar);
  const bool is_single =
      steps_saved_by_single(machine.sharers * work.flops, machine.sharers * work.entries, machine) > 0;
  // An ordering costs as much as reading so many bytes for each nonzero.
  analysis = machine.core_seconds({work.point_nonzeros * 2400 / work.threads + work.nonzeros * 300}) +
             machine.device_seconds({0, 0, 300});
  Cost factoring{15 * bytes, 2 * work.flops / (is_single ? machine.single_speedup : 1), 200 + work.separator / 2};
  factoring.link_bytes = work.nonzeros * sizeof(Scalar);
  factorisation = machine.device_seconds(factoring);
  Cost solving;
  solving.add({4 * bytes, 0, 25}, is_single ? 3 : 1).link_bytes = 2 * work.rows * sizeof(Scalar);
  solve = machine.device_seconds(solving);
}

DirectGain::DirectGain(const DirectWork& work, const Machine& machine) {
  const double bytes = work.entries * sizeof(Scalar);
  const DirectTimes own(work, machine);
  // The packages order on one core.
  const double ordering =
      machine.core_seconds({work.nonzeros * 500 + work.point_nonzeros * (work.is_supernodal ? 4000 : 800)});
  analysis = ordering - (work.is_analysed ? 0 : own.analysis);

  const double cores = std::pow(work.ranks, 0.75);
  const double flops_a_core = work.flops / (work.is_supernodal ? 2 * cores : 0.3);
  const double host_factoring = machine.core_seconds({4 * bytes / cores, flops_a_core});
  factorisation = host_factoring - own.factorisation;
  host_set_up = ordering + host_factoring;

  // The supernodal packages also spend as long on each row as on reading 600 bytes, however many ranks they have.
  const double host_bytes = 3 * bytes / std::sqrt(work.ranks) + (work.is_supernodal ? 600 * work.rows : 0);
  solve = machine.core_seconds({host_bytes}) - own.solve;
}

bool DirectGain::pays(const Outlook& outlook) const {
  const double each = factorisation + outlook.uses * solve;
  return solve > 0 && factorisation > 0 && outlook.repays(analysis + each, each, outlook.start_seconds);
}

bool DirectGain::pays_within_solve() const {
  constexpr double kApplications = 10;
  return solve > 0 && analysis + factorisation + kApplications * solve > 0;
}

double steps_saved_by_single(double flops, double entries, const Machine& machine) {
  // A probe and each solve take four to ten steps, and the factors may have to be made again.
  constexpr double kFewestSteps = 24;
  const double saved = flops / machine.device_flops_a_second * (1 - 1 / machine.single_speedup);
  const double step =
      machine.device_seconds({2 * entries * sizeof(Scalar) / machine.sharers, 4 * entries / machine.sharers, 25});
  return saved > kFewestSteps * step ? saved / step : 0;
}

// As much use is taken to follow as half of what there has been.
bool MissedDirectGain::note(double factorisations, double solves) {
  const double missed = (factorisations_ += factorisations) * gain_.factorisation + (solves_ += solves) * gain_.solve;
  return gain_.solve > 0 && missed / 2 > start_seconds_ + gain_.device_set_up();
}

bool MissedDirectGain::holds_on(const Machine& machine) {
  gain_ = {work_, machine};
  return note(0, 0);
}

}  // namespace graft
