// Direct solves, by Graft and by the packages that it stands in for.
#pragma once

#include "application_fixtures.hpp"

namespace test {

// As behind the launcher, but at any size.
struct ServingDirect : Adopting {
  ScopedSetting serves{"-graft_direct", "1", "0"};
};

// It takes effect once solves are adopted.
struct AllowingDirect {
  ScopedSetting serves{"-graft_direct", "1", "0"};
};

// Those that this PETSc has for the matrix, MUMPS first.
std::vector<std::string> packages_for(Mat A, MatFactorType type);
bool has_package(const char* name, MatFactorType type, MatType matrix);
bool has_parallel_lu();

// Gives the vectors that an iteration may move, if it has a whole direct solver solve so many. With several devices,
// those go to the first one and back.
double allowed_for_whole(double solves);

// A few times what rounding leaves of the solution of a system with a modest condition.
constexpr double direct_tolerance = 1e4 * PETSC_MACHINE_EPSILON;

inline void append(Scalars& to, const Scalars& more) { to.insert(to.end(), more.begin(), more.end()); }

// Symmetric and positive definite, on a small solid grid.
OwnedMat solid_diffusion(std::uint64_t seed, MatType type = MATAIJ, Split split = Split::uneven);
void set_solid_diffusion(Mat A, std::uint64_t seed);
// Its rows sum to 0 exactly.
OwnedMat floating_solid();

// Solves with preonly and the options that are set, unless they name another method.
struct DirectSolve {
  DirectSolve(Mat A, MatFactorType type, const std::string& package, Mat P = nullptr);

  // The right-hand side is the product of the matrix, or of its transpose, with random values.
  Scalars solve(bool transposed = false) const;
  // Makes the factor if need be, as a program does to set the package's controls.
  [[nodiscard]] Mat factor() const;
  [[nodiscard]] KSPConvergedReason reason() const;
  [[nodiscard]] bool is_served() const;

  OwnedKSP ksp;
  PC pc = nullptr;
  OwnedVec x, b;
};

// Plays the scenario with the package, and then with graftlu in its place, and compares what it returns. Gives whether
// graftlu served at the end.
bool check_request(const std::function<OwnedMat()>& make, MatFactorType type, const std::string& package,
                   const std::function<Scalars(const DirectSolve&, Mat)>& scenario);
inline Scalars solve_once(const DirectSolve& solver, Mat /*A*/) { return solver.solve(); }

}  // namespace test
