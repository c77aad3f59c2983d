// Which ranks of a node could use the same GPUs. It is found without a word to any driver, which would take long.
#pragma once

#include <sched.h>

#include "petsc/options.hpp"

namespace graft {

// Ranks are *alike* if they are on one node and see the same GPUs.
struct Neighbours {
  // In PETSC_COMM_WORLD as it was at first: a solver server changes that on one rank.
  int rank = 0;
  int ranks = 1;
  int first_alike = 0;

  int rank_on_node = 0;
  int ranks_on_node = 1;
  cpu_set_t cores{};  // that the ranks alike may run on

  // These are the same on all ranks. A node may show more GPUs than it lets a rank use, so ranks may share one although
  // the last is 1.
  bool have_gpus = false;
  bool may_share = false;
  int ranks_a_gpu = 1;
};

// Collective over PETSC_COMM_WORLD.
Neighbours find_neighbours(const Options& options);

}  // namespace graft
