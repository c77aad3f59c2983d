// The ranks of this one's node, and the GPUs that they see.
#pragma once

#include <sched.h>

#include "petsc/options.hpp"
#include "plan/placement.hpp"

namespace graft {

struct Neighbours {
  // Gives this rank's, where runs of so many ranks share, or all that have the same GPU if that is 0. Its leader is a
  // rank of PETSC_COMM_WORLD.
  Seat seat(int ranks_a_group) const;

  // In PETSC_COMM_WORLD as it was at first: a solver server changes that on one rank.
  int rank = 0;
  int ranks = 1;

  // These also count the ranks that are not in PETSC_COMM_WORLD.
  int rank_on_node = 0;
  int ranks_on_node = 1;

  // These are about those that are.
  std::vector<int> on_node{0};
  std::vector<GpuView> views{{}};
  std::size_t own = 0;  // in these lists
  cpu_set_t cores{};    // that they may run on
  // What the driver's users call each GPU in this rank's view.
  std::vector<std::string> gpu_words{};

  // These are the same on all ranks. The first is true of pretended GPUs too, and the second only of real ones.
  bool any_sees_gpu = false;
  bool have_gpus = false;
  bool are_isolated = false;  // Some ranks of a node cannot open each other's GPUs.
  // Ranks may come to share a GPU although the last is 1, if another does not work.
  bool may_share = false;
  int ranks_a_gpu = 1;
};

// Collective over PETSC_COMM_WORLD. It names the first node that has no GPU, if others have.
Neighbours find_neighbours(const Options& options);

std::string name_of_node();

}  // namespace graft
