// Device and host memory: eviction at the limit, and growth with time and with size.
#include <malloc.h>

#include "ksp_fixtures.hpp"

namespace test {
namespace {

TEST_CASE("At the memory limit, idle matrices make room and come back", "[memory][serial][device]") {
  const Pattern pattern = stencil(10, 9, 8, true);
  const GraftCounters before = counters();
  std::vector<MatPair> all;
  all.push_back(make_mats(pattern, random_values(0), Split::serial));
  CHECK(mult_agrees(all[0]));
  const PetscInt64 one = (counters() - before).device_bytes;
  // Building a format takes about three times what it keeps.
  const PetscInt64 limit = before.device_bytes + 4 * one;
  const ScopedSetting cap = scoped_memory_limit(limit);
  for (std::uint64_t seed = 1; seed < 6; ++seed) all.push_back(make_mats(pattern, random_values(seed), Split::serial));
  for (int round = 0; round < 2; ++round) {
    for (const MatPair& A : all) {
      CHECK(both_ways_agree(A));
      BOTH(MatScale, A, 0.5);
      CHECK(counters().device_bytes <= limit);
    }
  }
}

TEST_CASE("At the memory limit, a vector that the host also has makes room", "[memory][serial][device]") {
  constexpr PetscInt n = 4096;
  Random random(1);
  const VecPair sum = make_vecs(Layout(n, Split::serial), random);
  std::vector<VecPair> terms;
  terms.reserve(8);
  while (terms.size() < 8) terms.push_back(make_vecs(Layout(n, Split::serial), random));
  const ScopedSetting cap = scoped_memory_limit(counters().device_bytes + 3 * n * scalar_bytes);
  for (int step = 0; step < 40; ++step) BOTH(VecAXPY, sum, random.value(), random.pick(terms));
  CHECK(agree(sum, 40));
  for (const VecPair& term : terms) CHECK(agree(term, exactly));
}

TEST_CASE("An array that the application holds is not evicted", "[memory][serial][device]") {
  constexpr PetscInt n = 4096;
  Random random(2);
  const VecPair held = make_vecs(Layout(n, Split::serial), random);
  const VecPair other = make_vecs(Layout(n, Split::serial), random);
  const PetscScalar* array = nullptr;
  OK(GraftVecGetDeviceArrayRead(held.graft, &array));
  const ScopedSetting cap = scoped_memory_limit(counters().device_bytes + 100);
  CHECK(fails_with(VecScale(other.graft, 2), PETSC_ERR_MEM, "-graft_memory_limit"));
  OK(GraftVecRestoreDeviceArrayRead(held.graft, &array));
}

// Returns the device memory that the solver held.
PetscInt64 create_solve_destroy(const Pattern& pattern, PCType preconditioner) {
  const PetscInt64 before = counters().device_bytes;
  const OwnedMat A = make_mat(pattern, diffusion_values(1), MATAIJGRAFT, Split::even);
  OwnedVec x;
  OwnedVec b;
  OK(MatCreateVecs(A, x.out(), b.out()));
  OK(VecSet(b, 1));
  const OwnedKSP ksp = make_ksp(A, KSPBCGS, preconditioner);
  OK(KSPSetTolerances(ksp, 0, 0, 1e5, 2));
  OK(KSPSolve(ksp, b, x));
  return counters().device_bytes - before;
}

TEST_CASE("At ten times the size, set-up takes about ten times the memory and traffic", "[memory][serial][device]") {
  for (const PCType preconditioner : {PCJACOBI, PCBJACOBI}) {
    CAPTURE(preconditioner);
    std::array<double, 2> held{};
    std::array<double, 2> moved{};
    for (const int large : {0, 1}) {
      const Pattern pattern = stencil(16, 12, large == 1 ? 60 : 6);
      const GraftCounters cost =
          cost_of([&] { held.at(large) = static_cast<double>(create_solve_destroy(pattern, preconditioner)); });
      moved.at(large) = static_cast<double>(cost.bytes_to_device + cost.bytes_to_host);
    }
    CHECK(std::abs(held[1] / held[0] - 10) < 3);
    CHECK(std::abs(moved[1] / moved[0] - 10) < 3);
  }
}

// Hidden, since one run of it is enough.
TEST_CASE("10,000 rounds of create, solve and destroy keep memory flat", "[.alone]") {
  const auto heap_bytes = [] {
    const struct mallinfo2 heap = mallinfo2();
    return static_cast<PetscInt64>(heap.uordblks + heap.hblkhd);
  };
  const std::vector<Pattern> patterns = {stencil(3, 3, 2), stencil(4, 2, 2), stencil(5, 3, 1)};
  const auto rounds = [&](std::size_t count) {
    for (std::size_t r = 0; r < count; ++r) create_solve_destroy(patterns[r % 3], r % 4 == 0 ? PCBJACOBI : PCJACOBI);
  };
  rounds(240);
  const PetscInt64 heap = heap_bytes();
  const GraftCounters cost = cost_of([&] { rounds(10000); });
  CHECK(cost.kernel_launches >= 10000);
  CHECK(cost.device_bytes == 0);
  CHECK(cost.peak_device_bytes == 0);
  CHECK(heap_bytes() - heap < 64000);  // The smallest allocation, lost in each round, would be five times that.
}

}  // namespace
}  // namespace test
