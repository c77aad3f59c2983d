// Smoothers, which are all steps x += omega * weight * (b - A x) with the weights of a Grid.
#pragma once

#include "precond/amg/grid.hpp"

namespace graft::amg {

// Collective. An estimate from above of the largest eigenvalue of the matrix with its rows weighted, which is at
// most 1.
Real largest_eigenvalue(const Grid& grid);

// Each step's omega.
std::vector<Real> smoothing_steps(Smoother smoother, Index sweeps, Real largest);

}  // namespace graft::amg
