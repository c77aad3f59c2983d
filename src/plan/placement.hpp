// Which GPU each rank of a node uses. All ranks of the node find the same, so none need wait for another to start.
#pragma once

#include <vector>

namespace graft {

// What a rank sees. GPUs have the same numbers on all ranks of a node, whatever their drivers call them.
struct GpuView {
  std::vector<int> gpus;  // in the order of the rank's driver
  int place = 0;          // of the rank among all on its node
};

struct Seat {
  int gpu = -1;
  int leader = 0;                // the first in the list of the ranks that it shares with
  bool is_first_on_gpu = false;  // of all that have it
  // These are places in its view. It tries the first list by itself: its own GPU, and then those that no rank has. It
  // turns to the second only if no leader can serve it.
  std::vector<int> own_choices{}, last_choices{};
};

// The list has the ranks of a node that use PETSc, and `ranks_on_node` counts the others too. Runs of `ranks_a_group`
// share a leader; or if that is 0, all that have the same GPU do.
std::vector<Seat> place_ranks(const std::vector<GpuView>& ranks, int ranks_on_node, int ranks_a_group);

// Gives the leaders that the groups of a node have in the end, from the GPUs that they have started, or -1 for one that
// has none. That one joins the last before it that has. Those with the same GPU join if they are to `merge`.
std::vector<int> regroup(const std::vector<int>& started, bool merge);

}  // namespace graft
