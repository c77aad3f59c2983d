// The benchmark's matrices, generated straight into CSR arrays. Grids are in natural order. Values come from a hash,
// except in poisson7, so that compressing them gains nothing. All but powerlaw and the last two lines are positive
// definite and symmetric to the last bit.
//
//   poisson7, diffusion7, hex27   7-point stencils with constant and random coefficients, and a 27-point one
//   block3                        the last, of 3x3 blocks
//   irregular                     a random 13% of each 5x5x5 neighbourhood
//   powerlaw                      rows of 3 to 116,000 entries, whose random columns crowd toward the first
//   layers, jumps                 7 points: a thousand times stronger along one axis; on 9^3 blocks that differ by 1e6
//   tets, elasticity              linear tetrahedra on a shaken lattice, in Cuthill-McKee order; with 3x3 blocks
//   plane5, plane5x2              5 points on a plane, of scalars and of 2x2 blocks
//   triangles                     linear triangles on a shaken lattice
//   waves, stokes, oseen          quadratic elements: Helmholtz in a box; Taylor-Hood on a plane, and in a box
#pragma once

#include <petscsys.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace bench {

// Left uninitialised, so that the generating threads share the cost of touching fresh pages.
template <class T>
using Array = std::unique_ptr<T[]>;  // NOLINT(modernize-avoid-c-arrays)

// This rank's rows of a square matrix, with sorted global columns.
struct Csr {
  PetscInt size = 0;
  PetscInt first_row = 0;
  PetscInt rows = 0;
  PetscInt block_size = 1;
  Array<PetscInt> offsets;
  Array<PetscInt> columns;
  Array<PetscScalar> values;
  std::vector<PetscScalar> coordinates;  // one for each row, if they are displacements

  [[nodiscard]] PetscInt nonzeros() const { return offsets[rows]; }
  [[nodiscard]] PetscInt row_length(PetscInt row) const { return offsets[row + 1] - offsets[row]; }
};

// `name` is a family on an n³ or n² grid, with "-nonsym" for its nonsymmetric form, or the path of a METIS ".graph"
// file. The seed changes a grid's values and never its pattern. The matrix does not depend on the number of ranks.
Csr make_workload(const std::string& name, PetscInt n, std::uint64_t seed = 0);

// This rank's part of a fixed vector with entries in [-1, 1).
std::vector<PetscScalar> random_entries(const Csr& layout);

}  // namespace bench
