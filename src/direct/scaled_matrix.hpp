// The values that a direct solver has factored, which it keeps to check its solutions against.
#pragma once

#include "backend/kernels/direct_matrix.hpp"
#include "direct/pattern.hpp"
#include "sparse/csr.hpp"

namespace graft::direct {

enum class Symmetry { none, symmetric, hermitian };

// A SymmetricPattern on the device.
struct DevicePattern {
  DevicePattern(Device& device, const SymmetricPattern& pattern);

  CsrPattern csr;
  Buffer<Index> source;
};

class ScaledMatrix {
 public:
  // `given` has the values of the matrix that the pattern was made from. If a symmetry is declared, those below the
  // diagonal are ignored. Otherwise it is looked for, to within rounding.
  ScaledMatrix(Device& device, const DevicePattern& pattern, Buffer<Scalar> given, Symmetry declared);

  Symmetry symmetry() const { return symmetry_; }
  int sides() const { return symmetry_ == Symmetry::none ? 2 : 1; }
  Index rows() const { return pattern_.rows; }
  ScaledView view() const;
  // How many lanes suit a row.
  int lanes() const { return lanes_; }

 private:
  Symmetry find_symmetry(Device& device) const;
  void equilibrate(Device& device);
  CsrView csr() const { return pattern_.view(values_.data()); }

  CsrPattern pattern_;
  Buffer<Scalar> values_;
  int lanes_;
  Symmetry symmetry_;
  Buffer<Scalar> transposed_;
  Buffer<Real> row_scale_, column_scale_;
};

}  // namespace graft::direct
