// The cost model of direct solves.
#pragma once

#include "direct/estimate.hpp"
#include "plan/cost.hpp"

namespace graft {

// A factorisation, over all of its ranks.
struct DirectWork {
  // This is the work of a symmetric factorisation on one rank.
  static DirectWork of(const direct::Estimate& guess);
  // Adds another block of the same rank's.
  DirectWork& operator+=(const DirectWork& block);

  double rows = 0, nonzeros = 0;
  double point_nonzeros = 0;  // These are left once the unknowns with the same columns count as one.
  double flops = 0;
  double entries = 0;    // of one triangular factor
  double separator = 0;  // the rows of the largest one
  int ranks = 1;
  int threads = 1;              // that Graft's ordering has
  bool is_supernodal = true;    // The package that was asked for then works on dense blocks.
  bool needs_matching = false;  // The figures above are then far too high for the package.
  bool is_analysed = false;     // Graft has had this pattern before.
};

// These are the seconds that graftlu takes.
struct DirectTimes {
  DirectTimes(const DirectWork& work, const Machine& machine);

  double analysis, factorisation, solve;
};

// These are the seconds that the device saves, which may be negative.
struct DirectGain {
  DirectGain(const DirectWork& work, const Machine& machine);

  double first() const { return analysis + factorisation + solve; }
  double device_set_up() const { return host_set_up - analysis - factorisation; }
  // A factor may be used for any number of solves, so none of those may lose.
  bool pays(const Outlook& outlook) const;
  // This is for the inner solver of a solve that is on the device, which applies it several times.
  bool pays_within_solve() const;

  double analysis, factorisation, solve;
  double host_set_up;  // The host takes this long to analyse and to factor.
};

// Gives the steps of refinement that take as long as a factorisation in single precision saves, or 0 if they are too
// few to be worth it. The work is that of the whole device.
double steps_saved_by_single(double flops, double entries, const Machine& machine);

// Adds up what a factor that was left to the host goes on to lose there, as in a time loop.
class MissedDirectGain {
 public:
  MissedDirectGain(const DirectWork& work, const Machine& machine, const Outlook& outlook)
      : work_(work), gain_(work, machine), start_seconds_(outlook.start_seconds) {}

  // These two return whether it is time to move.
  bool note(double factorisations, double solves);
  bool holds_on(const Machine& machine);

 private:
  DirectWork work_;
  DirectGain gain_;
  double start_seconds_;
  double factorisations_ = 0, solves_ = 0;
};

}  // namespace graft
