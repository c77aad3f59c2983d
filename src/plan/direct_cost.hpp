// The cost model of direct solves.
#pragma once

#include "plan/cost.hpp"

namespace graft {

// A factorisation, over all of its ranks.
struct DirectWork {
  // Adds another block of the same rank's.
  DirectWork& operator+=(const DirectWork& block);

  double rows = 0, nonzeros = 0;
  double flops = 0;
  double separator = 0;  // the rows of the largest one
  int ranks = 1;
  int threads = 1;              // that Graft's ordering has
  bool is_supernodal = true;    // The package that was asked for then works on dense blocks.
  bool needs_matching = false;  // The figures above are then far too high for the package.
  bool is_analysed = false;     // Graft has had this pattern before.
};

// These are the seconds that the device saves, which may be negative.
struct DirectGain {
  DirectGain(const DirectWork& work, const Machine& machine);

  double first() const { return analysis + factorisation + solve; }
  // A factor may be used for any number of solves, so none of those may lose.
  bool pays(const Outlook& outlook) const;
  // This is for the inner solver of a solve that is on the device, which applies it several times.
  bool pays_within_solve() const;

  double analysis, factorisation, solve;
  double host_set_up;  // The host takes this long to analyse and to factor.
};

}  // namespace graft
