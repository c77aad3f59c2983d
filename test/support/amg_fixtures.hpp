// Problems for multigrid, and what a solve of one tells.
#pragma once

#include "adoption_fixtures.hpp"

namespace test {

struct Problem {
  Pattern pattern;
  Values values;
  std::vector<PetscReal> coordinates{};  // one for each row, if they are displacements
};

// Seven points on n x n x n, whose conductances are symmetric(i, j). `wall` is that of a face on the boundary.
using Conductance = std::function<double(PetscInt i, PetscInt j)>;
Problem conduction(PetscInt n, const Conductance& conductance, double wall = 1);
Problem diffusion(PetscInt n, std::uint64_t seed = 1);
// Weak but along one axis, whose neighbours are `stride` rows apart.
Problem layers(PetscInt n, PetscInt stride);
// Blocks whose coefficients spread over six orders of magnitude.
Problem jumps(PetscInt n, std::uint64_t seed = 1);
// Upwind, with a cell Peclet number of 4.
Problem convection(PetscInt n);
// Springs between all neighbours of a grid, clamped at one end.
Problem truss(PetscInt length, PetscInt width);

struct Outcome {
  [[nodiscard]] bool converged() const { return reason > 0 && residual <= 4 * tolerance; }

  KSPConvergedReason reason;
  PetscInt iterations;
  PetscReal residual, tolerance;  // the true one, relative to b
};
std::ostream& operator<<(std::ostream& out, const Outcome& outcome);

// It tests the true residual, and has a random right-hand side.
struct AmgSystem {
  AmgSystem(const Problem& problem, KSPType method, PCType preconditioner = PCGRAFTAMG, MatType type = MATAIJGRAFT,
            Split split = Split::uneven);

  [[nodiscard]] PC pc() const;
  void set_values(const Problem& problem) const;
  void give_coordinates(const Problem& problem) const;
  void give_rigid_motions(const Problem& problem) const;
  Outcome solve(PetscReal tolerance = solver_tolerance) const;
  // The solver's view, on every rank; and the number that follows `label` in it.
  [[nodiscard]] std::string view() const;
  [[nodiscard]] double figure(const std::string& label) const;
  [[nodiscard]] bool is_served() const { return contains(view(), "served by graftamg"); }

  OwnedMat A;
  OwnedVec x, b;
  OwnedKSP ksp;
};

// The types that graftamg stands in for, as far as this PETSc has them on the host.
std::vector<std::string> requests();

struct StandingIn : Adopting {
  [[nodiscard]] AmgSystem asking_for(const std::string& request, KSPType method = KSPCG) const {
    return {problem, method, request.c_str(), MATAIJ};
  }

  ScopedSetting serves{"-graft_amg", "1", "0"};
  ScopedSetting from_size{"-graft_amg_rows", "200", "200"};
  Problem problem = diffusion(11);
};

// The iterations that a solve takes, which must converge.
PetscInt iterations_of(const AmgSystem& system);

}  // namespace test
