// The symbolic factorisation: each node of a dissection becomes a front.
#pragma once

#include "backend/kernels/fronts.hpp"
#include "direct/ordering/dissection.hpp"

namespace graft::direct {

// Fronts that follow each other.
struct FrontRange {
  Index begin, end;
};

// Says where each unknown is eliminated.
struct Placement {
  Dissection dissection;
  // This lists the unknowns in the order that those of one front are to have. If it is empty, they ascend.
  std::vector<Index> precedence{};
};

// The deepest fronts come first. So the fronts of one depth follow each other, as do the children of a range of them.
struct Fronts {
  Fronts(const SymmetricPattern& pattern, const Placement& placement, int threads);

  FrontRange children_of(FrontRange parents) const { return {first_child[parents.begin], first_child[parents.end]}; }
  // These count the entries of one side's panels, and the real or complex operations that make them.
  std::int64_t entries() const { return front.back().panel; }
  double flops() const;

  // One more than there are. The last has no size, and says where all arrays end. Contributions have no places yet.
  std::vector<Front> front;
  std::vector<FrontRange> levels;
  std::vector<Index> first_child;
  // FrontsView explains these.
  Uncleared<Index> unknown_at, position_of, position;
};

}  // namespace graft::direct
