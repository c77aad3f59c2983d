// For -graft_estimate: the time that an eigensolve on the host would have taken with a GPU. It would move after the
// same restart as in a real run, or not at all, and its linear solves have estimates of their own.
#pragma once

#include "slepc/problem.hpp"

namespace graft {

// Its calls are collective. It is made as the solve begins.
class Foresight {
 public:
  explicit Foresight(const SpectralProblem& problem);
  // Adds the predicted time, and returns what would keep the solve on the host.
  Blocker end(PetscInt restarts) const;

 private:
  CostEstimate estimate() const;

  const SpectralProblem* problem_;
  Blocker obstacle_;
  double own_seconds_before_;
  std::int64_t moves_before_;
};

}  // namespace graft
