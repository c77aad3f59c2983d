// A system of stock objects, to be solved with adoption and without.
#pragma once

#include "ksp_fixtures.hpp"
#include "scatter_fixtures.hpp"

namespace test {

// As behind the launcher, but at any size.
struct Adopting {
  ScopedSetting on{"-graft_adopt", "1", "0"};
  ScopedSetting any_size{"-graft_adopt_rows", "0", "-1"};
};

// Never of Graft's types. The vectors are ghosted.
struct StockSystem {
  explicit StockSystem(MatType type = MATAIJ, PetscInt block = 1, Split split = Split::uneven);
  void solve() const { OK(KSPSolve(ksp, b, x)); }
  [[nodiscard]] PetscInt iterations() const;
  [[nodiscard]] PC pc() const;
  [[nodiscard]] PetscInt64 vector_bytes() const { return layout.local() * scalar_bytes; }

  Pattern pattern;
  Layout layout;
  OwnedMat A;
  OwnedVec x, b;
  OwnedKSP ksp;
};

// Plays the scenario without adoption and with it, and compares the solutions and the iteration counts. Returns what
// the second run cost.
GraftCounters check_adoption(const std::function<void(StockSystem&)>& scenario, MatType type = MATAIJ,
                             PetscInt block = 1, Split split = Split::uneven);

// The same, for a scenario that returns what the program saw, which is compared too.
GraftCounters check_sights(const std::function<Scalars(StockSystem&)>& scenario, MatType type = MATAIJ,
                           PetscInt block = 1);

// Gives the system a solver.
void use(StockSystem& system, KSPType method, PCType preconditioner);

// Some ranks may have nothing to launch. The host back end leaves a solve alone on one thread, and must then launch
// nothing.
inline bool was_adopted(const GraftCounters& cost) {
  return anywhere(cost.kernel_launches > 0) != keeps_petsc_scatters();
}

inline bool moved_nothing(const GraftCounters& cost) {
  return cost.kernel_launches == 0 && cost.bytes_to_device == 0 && cost.bytes_to_host == 0;
}

}  // namespace test
