// A leader's failures.
#include "sharing_fixtures.hpp"

namespace test {
namespace {

// On the leader of the last group that has several ranks.
bool is_victim(int size) { return rank() == (ranks() / size - 1) * size; }

TEST_CASE("A leader that runs out of memory, at any time, leaves the solve to the host",
          "[sharing][parallel][device]") {
  with_each_grouping([&](int size) {
    int on_device = 0;
    for (const PetscInt64 vectors : {1, 8, 14, 20, 30, 45, 60, 400}) {
      CAPTURE(vectors);
      const PetscInt64 limit = counters().device_bytes + vectors * 540 * scalar_bytes * size / ranks();
      const ScopedSetting short_of_memory = scoped_memory_limit(is_victim(size) ? limit : 0);
      check_adoption([&](StockSystem& s) {
        const ScopedOption raises("-ksp_error_if_not_converged", "1");
        OK(VecSet(s.x, 1));
        use(s, KSPGMRES, PCBJACOBI);
        OK(KSPSetInitialGuessNonzero(s.ksp, PETSC_TRUE));
        s.solve();
        OK(VecSet(s.x, 2));
        on_device += anywhere(cost_of([&] { s.solve(); }).kernel_launches > 0) ? 1 : 0;
      });
    }
    CHECK(on_device > 0);
    CHECK(on_device < 6);
  });
}

TEST_CASE_METHOD(Adopting, "GAMG takes over from a leader that runs out of memory",
                 "[sharing][parallel][device][redirects]") {
  const ScopedSetting serves("-graft_amg", "1", "0");
  const ScopedSetting from_size("-graft_amg_rows", "200", "200");
  const Problem problem = diffusion(12);
  with_each_grouping([&](int size) {
    // In the set-up, and after it.
    for (const bool is_set_up : {false, true}) {
      const AmgSystem system(problem, KSPGMRES, PCGAMG, MATAIJ, Split::even);
      if (is_set_up) OK(KSPSetUp(system.ksp));
      const ScopedSetting short_of_memory = scoped_memory_limit(is_victim(size) ? counters().device_bytes + 20000 : 0);
      iterations_of(system);
      CHECK(!system.is_served());
    }
  });
}

}  // namespace
}  // namespace test
