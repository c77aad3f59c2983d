// A system of stock objects, to be solved with adoption and without.
#pragma once

#include "ksp_fixtures.hpp"

namespace test {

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

// Gives the system a solver.
void use(StockSystem& system, KSPType method, PCType preconditioner);

// Some ranks may have nothing to launch.
inline bool used_device(const GraftCounters& cost) { return anywhere(cost.kernel_launches > 0); }

}  // namespace test
