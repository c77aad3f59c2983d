// Smoothers, which are all steps x += omega * weight * (b - A x) with the weights of a Grid.
#include "precond/amg/steps.hpp"

#include "device/teams.hpp"
#include "precond/amg/stored_matrix.hpp"

namespace graft::amg {
namespace {

// Of a symmetric tridiagonal matrix with eigenvalues below 1, by bisection on the signs of its pivots.
Real largest_of(const std::vector<Real>& diagonal, const std::vector<Real>& squares_beside) {
  Real low = 0;
  Real high = 1;
  for (int halvings = 0; halvings < 12; ++halvings) {
    const Real middle = (low + high) / 2;
    Real pivot = middle - diagonal[0];
    for (std::size_t k = 1; k < diagonal.size() && pivot > 0; ++k) {
      pivot = middle - diagonal[k] - squares_beside[k - 1] / pivot;
    }
    (pivot > 0 ? high : low) = middle;
  }
  return high;
}

}  // namespace

// From the coefficients of a few steps of conjugate gradients.
Real largest_eigenvalue(const Grid& grid) {
  constexpr int kSteps = 8;
  constexpr Real kSafety = 1.1;
  Device& device = grid.device();
  const Index rows = grid.rows();
  const StoredMatrix a(grid.a, false);
  const Buffer<Scalar> r(device, static_cast<std::size_t>(rows));
  const Buffer<Scalar> z(device, r.size());
  const Buffer<Scalar> p(device, grid.weight.size());
  const auto dot = [&](const Buffer<Scalar>& x, const Buffer<Scalar>& y) {
    Program program{rows, 0, 0, 1, {}, {}, {{x.data(), y.data(), ReductionKind::dot}}};
    Scalar own = 0;
    if (rows > 0) device.run(program, &own);
    return grid.nodes().ranks().sum(real_part(own));
  };
  // y = base + omega * weight * b
  const auto combine = [&](const Buffer<Scalar>& y, const Scalar* base, Real omega, const Scalar* weight, Scalar* b) {
    a.update_rows({nullptr, 1, b, nullptr, y.data(), base, omega, weight});
  };
  for_items(
      device, rows,
      RandomResidual{grid.nodes().first() * grid.block_size(), grid.weight.data(), grid.diagonal->data(), r.data()});
  std::vector<Real> diagonal;
  std::vector<Real> squares_beside;
  Real first_rz = 0;
  Real last_rz = 0;
  Real last_alpha = 1;
  for (int step = 0; step < kSteps; ++step) {
    combine(z, nullptr, 1, grid.weight.data(), r.data());
    const Real rz = dot(r, z);
    if (step == 0) first_rz = rz;
    if (step > 0 && std::fabs(rz) < kNoise * std::fabs(first_rz)) break;
    const Real beta = step > 0 ? rz / last_rz : 0;
    step > 0 ? combine(p, z.data(), beta, nullptr, p.data()) : combine(p, nullptr, 1, nullptr, z.data());
    grid.nodes().fill(p.data(), grid.block_size());
    a.update_rows({p.data(), 1, nullptr, z.data()});
    const Real alpha = rz / dot(p, z);
    if (!(alpha > 0 && beta >= 0 && is_finite(alpha))) return 1;  // it is not definite
    combine(r, r.data(), -alpha, nullptr, z.data());
    diagonal.push_back(1 / alpha + beta / last_alpha);
    if (step > 0) squares_beside.push_back(beta / (last_alpha * last_alpha));
    last_rz = rz;
    last_alpha = alpha;
  }
  return least<Real>(1, kSafety * largest_of(diagonal, squares_beside));
}

std::vector<Real> smoothing_steps(Smoother smoother, Index sweeps, Real largest) {
  std::vector<Real> omega(static_cast<std::size_t>(sweeps), 1);
  if (smoother == Smoother::l1_jacobi) return omega;
  // More steps can take on more of the spectrum.
  const Real lowest = largest / static_cast<Real>(2 + 2 * sweeps * sweeps);
  for (Index k = 0; k < sweeps; ++k) {
    const Real angle = static_cast<Real>(M_PI) * static_cast<Real>(2 * k + 1) / static_cast<Real>(2 * sweeps);
    omega[k] = 2 / (largest + lowest + (largest - lowest) * std::cos(angle));
  }
  return omega;
}

}  // namespace graft::amg
