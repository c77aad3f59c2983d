// Where a solve is to run. These functions are pure: each rank makes its own plan, and then the ranks agree.
#pragma once

#include <array>

#include "plan/tree.hpp"

namespace graft {

// What a solver's earlier solves have left.
struct History {
  Blocker refusal{};  // The device has failed it lately.
  bool was_adopted = false;
  bool has_device_factors = false;  // on this rank
  Outlook outlook{};
};

struct Plan {
  // Factors that are on the device would make a solve on the host move its vectors in every iteration.
  Blocker blocker() const { return first_of({obstacle, has_device_factors ? Blocker() : drawback}); }

  Blocker obstacle{}, drawback{};
  Blocker host_product{};
  Blocker host_part{};  // This keeps a field, or another part, on the host while the rest moves.
  bool has_device_factors = false;
  double block_types = 0;
  Workload work{};
  Outlook outlook{};
};

// Finds a blocker that all ranks find alike, so that a solve which is plainly stock's costs no message.
Blocker screen(const Outline& outline, const Machine& machine, const History& history);
// Plans a solve that has passed that.
Plan plan(const SolverTree& tree, const Machine& machine, const History& history);

// Finds the first blocker of a preconditioner, or of any of its inner solvers.
Blocker blocker_of_any(const SolverNode& node);
// Does the same, but lets a field split keep all but one of its fields on the host.
Blocker blocker_of_most(const SolverNode& node);
PcWork work_of(const SolverNode& node);

// The ranks agree by taking the greatest of each of these numbers.
class Ballot {
 public:
  static constexpr std::array kBlockers{&Plan::obstacle, &Plan::drawback, &Plan::host_product, &Plan::host_part};

  Ballot(Plan own, int rank);
  // These two are for after that. The first gives the rank that must tell the others of that blocker, or -1.
  int teller_of(std::size_t blocker) const;
  void apply_to(Plan& plan) const;

  std::array<double, 2 * kBlockers.size() + 19> numbers{};
};

}  // namespace graft
