// The values for which a multigrid was set up, kept on the device in full precision. The program may change its matrix
// afterwards and freeze the preconditioner, and a method that takes over must be built from these.
#pragma once

#include <array>

#include "comm/group.hpp"
#include "sparse/distributed.hpp"

namespace graft {

class Snapshot {
 public:
  // Of that matrix as it is now. Ranks that leave their rows to the leader of a group have none in `rows`.
  Snapshot(Mat of, DistributedCsr rows, const Group& group);

  // On this rank. The first is false if the program may have written to the matrix's arrays.
  bool is_of(Mat A) const;
  bool is_same(const Snapshot& other) const { return version_ == other.version_; }

  // Collective. A new matrix with those values, and with the layout, the symmetry and the null spaces of `like`.
  OwnedMat matrix(Mat like) const;

 private:
  using Version = std::array<std::int64_t, 4>;
  static Version version_of(Mat A);

  Version version_;
  DistributedCsr rows_;
  const Group* group_;
};

}  // namespace graft
