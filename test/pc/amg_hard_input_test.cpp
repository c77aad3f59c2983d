// Matrices that multigrid was not made for get an answer, or a reason.
#include <petsc/private/pcimpl.h>

#include "amg_fixtures.hpp"

namespace test {
namespace {

constexpr bool is_double = sizeof(PetscReal) == sizeof(double);

void with_each_coarsening(const std::function<void()>& check) {
  for (const char* coarsening : {"classical", "aggregation"}) {
    CAPTURE(coarsening);
    const ScopedOption type("-pc_graftamg_type", coarsening);
    check();
  }
}

Problem with_entry(const Problem& problem, PetscInt row, PetscInt column, PetscScalar value) {
  return {problem.pattern,
          [=](PetscInt i, PetscInt j) { return i == row && j == column ? value : problem.values(i, j); }};
}

TEST_CASE("A singular Neumann problem converges, also when its coarsest grid is one point", "[amg]") {
  with_each_coarsening([] {
    for (const char* coarse_rows : {"1", "200"}) {
      const ScopedOption depth("-pc_graftamg_coarse_rows", coarse_rows);
      const AmgSystem system(conduction(
                                 10, [](PetscInt, PetscInt) { return 0.7; }, 0),
                             KSPCG);
      Handle<MatNullSpace, MatNullSpaceDestroy> constants;
      OK(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, nullptr, constants.out()));
      OK(MatSetNullSpace(system.A, constants));
      OK(MatNullSpaceRemove(constants, system.b));
      CHECK(iterations_of(system) <= 18);
      OK(MatScale(system.A, 3));
      CHECK(iterations_of(system) <= 18);
    }
  });
}

TEST_CASE("Dirichlet rows may have any scale, with or without their columns", "[amg]") {
  const Problem plain = diffusion(11);
  const auto is_fixed = [](PetscInt i) { return i % 11 == 0 || i % 97 == 0; };
  const PetscReal extreme = is_double ? 1e100 : 1e12;
  with_each_coarsening([&] {
    for (const PetscReal scale : thinned<PetscReal>({1 / extreme, 1, extreme}, 2)) {
      for (const bool keeps_columns : {false, true}) {
        CAPTURE(scale, keeps_columns);
        const Values values = [&](PetscInt i, PetscInt j) {
          if (is_fixed(i)) return scalar(i == j ? scale : 0);
          return is_fixed(j) && !keeps_columns ? scalar(0) : plain.values(i, j);
        };
        const AmgSystem system({plain.pattern, values}, keeps_columns ? KSPGMRES : KSPCG);
        fill(system.b, [&](PetscInt i) { return scalar(is_fixed(i) ? std::min<PetscReal>(scale, 1) : 1); });
        CHECK(iterations_of(system) <= 14);
        // No single precision spans that range.
        if (is_double && scale != 1) CHECK(contains(system.view(), "full precision"));
      }
    }
  });
}

TEST_CASE("A diagonal matrix, one row and none are solved at once", "[amg]") {
  with_each_coarsening([] {
    for (const PetscInt rows : {1, 7, 900}) {
      CAPTURE(rows);
      Pattern pattern(rows, rows);
      for (PetscInt i = 0; i < rows; ++i) pattern.add(i, i);
      const Values values = [](PetscInt i, PetscInt) { return scalar(static_cast<double>(i % 5) - 1.5, 1); };
      CHECK(iterations_of(AmgSystem({pattern, values}, KSPGMRES)) == 1);
    }
    CHECK(AmgSystem({Pattern(0, 0), random_values(1)}, KSPCG).solve().reason > 0);
  });
}

TEST_CASE("Aggregates with fewer rows than the null space has vectors lose the modes that they cannot hold", "[amg]") {
  // Nodes on a line have no rotation about it.
  Problem wire = truss(300, 1);
  const Values springs = wire.values;
  wire.values = [=](PetscInt i, PetscInt j) {
    return i % 3 == j % 3 ? springs(i - i % 3 + 2, j - j % 3 + 2) + scalar(i == j ? 1e-3 : 0) : scalar(0);
  };
  const AmgSystem system(wire, KSPCG);
  system.give_coordinates(wire);
  CHECK(iterations_of(system) <= 20);
  CHECK(system.figure("levels=") > 2);
}

TEST_CASE("A dense row does not fill the coarse matrices", "[amg]") {
  for (const PetscInt n : thinned<PetscInt>({12, 21})) {
    const Problem grid = diffusion(n);
    const PetscInt hub = grid.pattern.rows;
    Pattern pattern(hub + 1, hub + 1);
    std::copy(grid.pattern.entries.begin(), grid.pattern.entries.end(), pattern.entries.begin());
    for (PetscInt i = 0; i <= hub; ++i) {
      pattern.add(i, hub);
      pattern.add(hub, i);
    }
    const Values values = [&](PetscInt i, PetscInt j) {
      if (i < hub && j < hub) return grid.values(i, j) + scalar(i == j ? 0.5 : 0);
      return scalar(i == j ? 0.5 * static_cast<double>(hub) : -0.5);
    };
    with_each_coarsening([&] {
      const AmgSystem system({pattern, values}, KSPCG);
      CHECK(iterations_of(system) <= 16);
      CHECK(system.figure("operator = ") < 2.5);
    });
  }
}

TEST_CASE("A random graph's coarse matrices stay sparse", "[amg][serial]") {
  Random random(6);
  const Pattern graph = banded(12000, 12000, 3, random);
  const Values laplacian = [&](PetscInt i, PetscInt j) {
    return scalar(i == j ? static_cast<double>(graph.entries[i].size()) - 0.99 : -1);
  };
  with_each_coarsening([&] {
    const AmgSystem system({graph, laplacian}, KSPCG);
    CHECK(iterations_of(system) <= 16);
    CHECK(system.figure("operator = ") < 3);
  });
}

TEST_CASE("An indefinite matrix is solved by GMRES, and CG says what it is", "[amg]") {
  const Problem plain = diffusion(10);
  const Problem shifted{plain.pattern,
                        [&](PetscInt i, PetscInt j) { return plain.values(i, j) - scalar(i == j ? 0.6 : 0); }};
  with_each_coarsening([&] {
    CHECK(iterations_of(AmgSystem(shifted, KSPGMRES)) <= 60);
    const KSPConvergedReason reason = AmgSystem(shifted, KSPCG).solve().reason;
    CHECK((reason == KSP_DIVERGED_INDEFINITE_MAT || reason == KSP_DIVERGED_INDEFINITE_PC));
  });
}

TEST_CASE("A zero or a NaN is a failed reason on every rank, and the next solve works", "[amg]") {
  const Problem sound = diffusion(8);
  const AmgSystem system(sound, KSPCG);
  for (const auto& [value, cause] : {std::pair(scalar(0), "1 row of the matrix has a zero on the diagonal"),
                                     {scalar(0), "zero"},
                                     {scalar(not_a_number), "NaN"}}) {
    if (PetscDefined(USE_DEBUG) != 0 && value != scalar(0)) continue;  // it refuses to store one
    system.set_values(with_entry(sound, 400, 400, value));
    CHECK(system.solve().reason == KSP_DIVERGED_PC_FAILED);
    PCFailedReason reason = PC_NOERROR;
    OK(PCGetFailedReason(system.pc(), &reason));
    CHECK(reason == PC_SETUP_ERROR);
    CHECK(contains(system.view(), cause));
    system.set_values(sound);
    CHECK(iterations_of(system) <= 12);
  }
  system.set_values(with_entry(sound, 3, 3, 0));
  OK(PCSetErrorIfFailure(system.pc(), PETSC_TRUE));
  CHECK(fails_with(PCSetUp(system.pc()), "zero on the diagonal"));
}

TEST_CASE("Memory that runs out on one rank is an error on all, and a later set-up works", "[amg][device]") {
  const Problem problem = diffusion(14);
  const AmgSystem system(problem, KSPCG, PCGRAFTAMG, MATAIJ, Split::even);
  const PetscInt64 matrix_bytes = problem.pattern.nonzeros() * (scalar_bytes + 4) / ranks();
  for (const double share : {0.5, 1.5, 2.2}) {
    const PetscInt64 limit =
        counters().device_bytes + static_cast<PetscInt64>(share * static_cast<double>(matrix_bytes));
    const ScopedSetting short_of_memory = scoped_memory_limit(rank() == ranks() - 1 ? limit : 0);
    CHECK(fails_with(PCSetUp(system.pc()), PETSC_ERR_MEM, "out of device memory"));
  }
  CHECK(iterations_of(system) <= 14);
}

TEST_CASE("A fault on one rank, anywhere in a set-up or a cycle, is an error on all", "[amg][faults]") {
  const ScopedOption deep("-pc_graftamg_coarse_rows", "8");
  const Problem problem = truss(6, 3);
  with_each_coarsening([&] {
    const AmgSystem system(problem, KSPCG, PCGRAFTAMG, MATAIJ, Split::even);
    const PetscInt64 held = counters().device_bytes;
    PetscInt first = 1;
    for (bool failed = true; failed; first += first < 20 ? 3 : 29) {
      CAPTURE(first);
      OK(PCReset(system.pc()));
      OK(PCSetOperators(system.pc(), system.A, system.A));
      const ScopedSetting fault("-graft_fault", std::to_string(rank() == 0 ? first : 0), "0");
      PetscErrorCode code = PCSetUp(system.pc());
      // PCApply would leave its argument locked.
      if (code == 0) code = system.pc()->ops->applytranspose(system.pc(), system.b, system.x);
      failed = anywhere(code != 0);
      if (failed) CHECK(fails_with(code, code == PETSC_ERR_MEM ? "bytes were asked for" : "as -graft_fault asked"));
    }
    CHECK(first > 200);
    OK(PCReset(system.pc()));
    CHECK(counters().device_bytes == held);
  });
}

}  // namespace
}  // namespace test
