// The steps from a grid to what a level needs: its rows' scales, its interpolation, its smoother and its inverse.
#pragma once

#include "precond/amg/grid.hpp"

namespace graft::amg {

// What is known of a grid besides its matrix.
struct Hints {
  // For aggregation: vectors that the matrix nearly annihilates, and that coarse grids must therefore represent.
  Index modes = 0;         // none for one constant vector for each of a node's unknowns
  SharedValues near_null;  // by rows

  // For classical coarsening of a system, in which only like unknowns interpolate each other.
  Index unknowns = 1;
  SharedIndices unknown_of_row;  // null where they take turns
};

// These two are collective, and give the same however the rows are spread over ranks, short of rounding and ties.
// In both, the hints become the coarse grid's. For the first the grid has a node for each row, and `is_dropped` if it
// will not be smoothed. For the second, `largest` is the largest eigenvalue of the matrix with its rows weighted.
DistributedCsr classical_interpolation(const Grid& grid, const Settings& settings, Hints& hints, bool is_dropped);
DistributedCsr aggregated_interpolation(const Grid& grid, const Settings& settings, Real largest, Hints& hints);

// Collective, for the finest grid of a scalar equation. Multiplies its rows by the factors that it returns. Returns
// nothing, and leaves the grid as it is, if no row on any rank needs one.
std::optional<Buffer<Scalar>> even_out_rows(Grid& grid);

// Collective. An estimate from above of the largest eigenvalue of the matrix with its rows weighted, which is at
// most 1.
Real largest_eigenvalue(const Grid& grid);

// Each step's omega.
std::vector<Real> smoothing_steps(Smoother smoother, Index sweeps, Real largest);

// Collective, for a small grid that lies on one rank. A singular matrix gets a generalised inverse. Notes in the grid
// if one of its vectors floats.
DistributedCsr inverse(Grid& grid);

}  // namespace graft::amg
