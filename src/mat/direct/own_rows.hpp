// A rank's copy of its rows of a matrix. A factor keeps one, since the program may change or destroy the matrix.
#pragma once

#include <array>
#include <optional>

#include "petsc/boundary.hpp"
#include "sparse/host_csr.hpp"

namespace graft {

struct LocalRows;

// Its calls are collective, unless they say otherwise.
class OwnRows {
 public:
  // It takes AIJ, BAIJ, SBAIJ, and what PETSc can convert to AIJ. Returns whether the pattern is another than before.
  bool read(Mat A);
  // Does the same for the matrix that has all the ranks' blocks along its diagonal.
  bool read(MPI_Comm comm, const std::vector<HostCsr>& blocks);
  // Gives a matrix with these entries, and with what was known of their symmetry. It is AIJ, unless it is to keep the
  // type of a BAIJ or SBAIJ matrix.
  OwnedMat to_matrix(bool keeps_type) const;

  // These are not collective. The columns are global, and so is the hash.
  HostCsr csr() const;
  std::uint64_t pattern_hash() const { return hash_; }
  Real least_diagonal() const;

 private:
  bool read(const LocalRows& rows, PetscLayout layout, PetscInt first_column);

  Handle<PetscLayout, PetscLayoutDestroy> layout_;
  std::uint64_t hash_ = 0;
  Uncleared<HostIndex> row_start_, column_;
  Uncleared<Scalar> value_;
  PetscInt block_size_ = 0;  // This is 0 unless it was a BAIJ or SBAIJ matrix.
  bool is_upper_triangle_ = false;
  std::array<std::pair<MatOption, PetscBool3>, 3> known_{};
  mutable std::optional<Real> least_diagonal_;
};

}  // namespace graft
