// Finite element matrices for direct solvers. Each is a family of workloads.cpp, and a seed varies its values.
#pragma once

#include <petscsys.h>

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

namespace bench {

using Entry = std::function<void(PetscInt column, double value)>;

// Laplace's equation by linear triangles on a shaken lattice of n x n points, whose cells are cut one way or the other
// at random. It is held along one side.
struct Triangles {
  double visit(PetscInt row, const Entry& entry) const;

  PetscInt n;
  std::uint64_t seed;
};

// Quadratic elements on a box of n cells a side, which is held on the sides through its first corner. A node's unknowns
// follow each other.
class Quadratics {
 public:
  // The flows have linear pressures, after Taylor and Hood, whose block is empty.
  enum class Equation { helmholtz, stokes, oseen };

  Quadratics(Equation equation, int dimensions, PetscInt n, std::uint64_t seed);

  [[nodiscard]] PetscInt rows() const { return first_row_.back(); }
  double visit(PetscInt row, const Entry& entry) const;

 private:
  using Node = std::array<int, 3>;  // in half cells

  [[nodiscard]] Node node_at(std::size_t place) const;
  [[nodiscard]] int fields_at(const Node& node) const;
  [[nodiscard]] bool has_pressure(const Node& node) const;
  [[nodiscard]] double coupling(const Node& test, const Node& trial) const;
  [[nodiscard]] double divergence(const Node& pressure, const Node& velocity, int direction) const;

  Equation equation_;
  int dimensions_, n_, side_;
  double variation_;
  std::vector<PetscInt> first_row_;  // of each node
};

}  // namespace bench
