// Moves the entries that a PetscSF names between ranks: packed on the device, and sent through pinned memory.
#pragma once

#include <petscsf.h>

#include "device/buffer.hpp"
#include "plugin/boundary.hpp"

namespace graft {

enum class Flow { roots_to_leaves, leaves_to_roots };

class Exchange {
 public:
  // Collective. The forest's leaves are consecutive, in the order of their roots' ranks.
  explicit Exchange(PetscSF forest);

  // Starts the copy to the host. Work given between this and finish() overlaps the messages.
  void begin(Flow flow, const Scalar* source);
  // Leaves take the roots' values; roots add the leaves'.
  void finish(Flow flow, Scalar* target);

 private:
  struct Side {
    std::vector<int> ranks;
    std::vector<Index> offsets;
    Pinned<Scalar> pinned;

    Index size() const { return offsets.back(); }
    std::size_t bytes() const { return static_cast<std::size_t>(size()) * sizeof(Scalar); }
  };

  void group_roots();
  void trade(const Side& sender, const Side& receiver);

  MPI_Comm comm_;
  int tag_ = 0;
  Side roots_, leaves_;
  std::vector<Index> root_of_;
  Buffer<Index> root_on_device_;
  Buffer<Index> group_target_, group_start_, group_source_;
  Buffer<Scalar> packed_;
  Fence staged_ = 0;
};

}  // namespace graft
