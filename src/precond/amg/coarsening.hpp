// The two ways from a grid to an interpolation. Both are collective, and give the same however the rows are spread over
// ranks, short of rounding and ties.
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

// In both, the hints become the coarse grid's. For the first the grid has a node for each row, and `is_dropped` if it
// will not be smoothed. For the second, `largest` is the largest eigenvalue of the matrix with its rows weighted.
DistributedCsr classical_interpolation(const Grid& grid, const Settings& settings, Hints& hints, bool is_dropped);
DistributedCsr aggregated_interpolation(const Grid& grid, const Settings& settings, Real largest, Hints& hints);

}  // namespace graft::amg
