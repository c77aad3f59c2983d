#include "direct/scaled_matrix.hpp"

#include "device/teams.hpp"

namespace graft::direct {

DevicePattern::DevicePattern(Device& device, const SymmetricPattern& pattern)
    : csr{pattern.rows(), pattern.rows(), pattern.nonzeros(), shared(Buffer<Index>(device, pattern.row_start)),
          shared(Buffer<Index>(device, pattern.column))},
      source(device, pattern.source) {}

ScaledMatrix::ScaledMatrix(Device& device, const DevicePattern& pattern, Buffer<Scalar> given, Symmetry declared)
    : pattern_(pattern.csr),
      values_(std::move(given)),
      lanes_(lanes_for(pattern_.nonzeros / (3.0 * greatest(1, rows())))),
      row_scale_(device, rows()),
      column_scale_(device, rows()) {
  if (pattern.source.size() > 0) {
    Buffer<Scalar> placed(device, pattern_.nonzeros);
    for_items(device, pattern_.nonzeros, PlaceEntries{values_.data(), pattern.source.data(), placed.data()});
    values_ = std::move(placed);
  }
  if (declared != Symmetry::none)
    for_teams(device, rows(), lanes_, TransposeEntries{csr(), declared == Symmetry::hermitian, values_.data()});
  symmetry_ = GRAFT_COMPLEX == 0 && declared != Symmetry::none ? Symmetry::hermitian : find_symmetry(device);
  if (symmetry_ == Symmetry::none) {
    transposed_ = Buffer<Scalar>(device, pattern_.nonzeros);
    for_teams(device, rows(), lanes_, TransposeEntries{csr(), false, transposed_.data()});
  }
  equilibrate(device);
}

// A real matrix that is symmetric counts as Hermitian, also among complex numbers: it has an inertia.
Symmetry ScaledMatrix::find_symmetry(Device& device) const {
  const Buffer<Scalar> diagonal(device, rows());
  device.for_each(rows(), CsrDiagonal{csr(), diagonal.data()});
  const Buffer<Asymmetries> found = zeroed<Asymmetries>(device);
  for_teams(device, rows(), lanes_, MeasureAsymmetry{csr(), diagonal.data(), found.data()});
  const Asymmetries asymmetry = found.fetch(0);
  if (asymmetry.of_adjoint.exponent() < 0) return Symmetry::hermitian;
  return asymmetry.of_transpose.exponent() < 0 ? Symmetry::symmetric : Symmetry::none;
}

// The limit of this iteration does not depend on the units of the unknowns or of the equations. See Knight, "The
// Sinkhorn-Knopp algorithm: convergence and applications" (2008).
void ScaledMatrix::equilibrate(Device& device) {
  constexpr int kSteps = 6;
  const CsrView transpose = transposed_.size() > 0 ? pattern_.view(transposed_.data()) : csr();
  for (int step = 0; step < kSteps; ++step) {
    for_teams(device, rows(), lanes_,
              EquilibrateRows{csr(), step == 0 ? nullptr : column_scale_.data(), row_scale_.data()});
    for_teams(device, rows(), lanes_, EquilibrateRows{transpose, row_scale_.data(), column_scale_.data()});
  }
  for_items(device, rows(), RoundScales{row_scale_.data(), column_scale_.data(), sides() == 1});
}

ScaledView ScaledMatrix::view() const {
  return {csr(), transposed_.data(), symmetry_ == Symmetry::hermitian, {row_scale_.data(), column_scale_.data()}};
}

}  // namespace graft::direct
