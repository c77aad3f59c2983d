#include "slepc/problem.hpp"

#include "pc/describe.hpp"

namespace graft {

// A step makes its vector orthogonal to most of the basis, twice, and each time reads that twice. A core reads a small
// basis three times as fast, from its caches.
Workload SpectralProblem::work() const {
  constexpr double kCachedBytes = 4e6;
  Workload step = sizes_of(matrix, false);
  step.matrix_passes = 1;
  step.vectors += static_cast<double>(basis_size);
  const bool is_cached = step.vectors * step.rows * sizeof(Scalar) < kCachedBytes;
  step.vector_passes = (is_cached ? 1 : 3) * static_cast<double>(basis_size);
  return step;
}

double SpectralProblem::steps_of(PetscInt restarts) const {
  return static_cast<double>(restarts) * static_cast<double>(basis_size) / 2;
}

double SpectralProblem::likely_steps() const { return (works_by_blocks ? 25 : 5) * static_cast<double>(basis_size); }

// As many steps are taken to follow as have been made, if the limit leaves room for them. One by blocks cannot move
// once it has begun.
double SpectralProblem::steps_after(PetscInt restarts) const {
  return works_by_blocks ? 0 : steps_of(least(restarts, most_iterations - restarts));
}

}  // namespace graft
