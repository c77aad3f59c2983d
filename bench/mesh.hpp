// Linear tetrahedra on a shaken body-centred lattice, clamped on one face, in Cuthill-McKee order.
#pragma once

#include <petscsys.h>

#include <array>
#include <cstdint>
#include <vector>

namespace bench {

class Mesh {
 public:
  using Point = std::array<double, 3>;

  // With n cells a side. One unknown at a node makes it Laplace's equation, and three elasticity. A seed
  // other than 0 varies the material from one tetrahedron to the next.
  Mesh(PetscInt n, PetscInt unknowns, std::uint64_t seed);

  [[nodiscard]] PetscInt nodes() const { return static_cast<PetscInt>(sites_.size()); }
  [[nodiscard]] Point position(PetscInt node) const { return position(sites_[node]); }

  // As a family of workloads.cpp.
  template <class Entry>
  double visit(PetscInt row, Entry entry) const {
    for (const auto& [column, value] : entries(row)) entry(column, value);
    return 0;
  }

 private:
  // In half cells: all even at a cell's corner, and all odd at its centre.
  using Site = std::array<int, 3>;

  [[nodiscard]] std::size_t place(const Site& site) const;
  [[nodiscard]] Point position(const Site& site) const;
  // Calls visit(vertices) for each tetrahedron at the site, which is their first.
  template <class Visit>
  void for_tetrahedra(const Site& site, Visit visit) const;
  [[nodiscard]] std::vector<std::pair<PetscInt, double>> entries(PetscInt row) const;

  int n_;
  PetscInt unknowns_;
  std::uint64_t seed_;
  std::vector<Site> sites_;
  std::vector<PetscInt> node_at_;  // -1 where there is none
};

}  // namespace bench
