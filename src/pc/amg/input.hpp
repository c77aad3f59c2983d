// A preconditioner's matrix and near-null space, as multigrid takes them.
#pragma once

#include <petscpc.h>

#include "petsc/boundary.hpp"
#include "precond/amg/steps.hpp"
#include "vec/shared/scope.hpp"

namespace graft {

// Vectors of this rank's rows, one after another.
struct HostModes {
  Index count = 0;
  Index block_size = 1;
  std::vector<Scalar> values;
};

// The motions of a rigid body with these nodes, for a row for each coordinate.
HostModes rigid_motions(PetscInt dimensions, PetscInt nodes, const PetscReal* coordinates);

// Whether MultigridInput takes the matrix without a conversion.
bool has_aij_arrays(Mat A);

// All its calls are collective, and those with Ranks belong within Ranks::together().
class MultigridInput {
 public:
  explicit MultigridInput(PC pc);

  // Changes with this rank's pattern or block size.
  std::uint64_t pattern_key() const;
  std::uint64_t values_key() const;

  struct Shape {
    Index block_size = 1;
    Index modes = 0;
    const HostModes* given = nullptr;  // or else they are a null space's
  };
  // Unless the `given` modes fit the matrix, it takes the matrix's near-null space or that of a DM's first field, as
  // GAMG does.
  Shape shape(Ranks& ranks, const HostModes& given, bool wants_modes) const;

  // These two bring them to the group's device.
  amg::Hints hints(const Shape& shape, Group& group) const;
  DistributedCsr matrix(Group& group, Index block_size, bool only_values) const;

 private:
  // Gives null unless the device has a copy for products, which then serves here too.
  const Format* multiplied_copy(Group& group) const;

  PC pc_;
  OwnedMat converted_;
  Mat inner_ = nullptr;
  Mat outer_ = nullptr;  // null on one rank
  const PetscInt* outer_columns_ = nullptr;
  bool is_multiplied_;  // on the device, so that its copy there serves here too
};

}  // namespace graft
