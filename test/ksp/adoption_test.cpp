// Solves with stock matrices and vectors under -graft_adopt: their results and their traffic.
#include "adoption_fixtures.hpp"

#include <petscsnes.h>

namespace test {
namespace {

using Solver = std::pair<KSPType, PCType>;

std::function<void(StockSystem&)> solving_with(const Solver& solver) {
  return [=](StockSystem& s) {
    use(s, solver.first, solver.second);
    s.solve();
  };
}

TEST_CASE("An adopted solve gives stock's answer", "[adopt]") {
  const ScopedOption fields("-pc_fieldsplit_block_size", "2");
  const std::vector<Solver> solvers{{KSPCG, PCJACOBI},  {KSPGMRES, PCBJACOBI},    {KSPBCGS, PCSOR}, {KSPCG, PCGAMG},
                                    {KSPFGMRES, PCASM}, {KSPGMRES, PCFIELDSPLIT}, {KSPLSQR, PCNONE}};
  for (const Solver& solver : solvers) {
    CAPTURE(solver.first, solver.second);
    CHECK(was_adopted(check_adoption(solving_with(solver), MATAIJ, 2, Split::gap)));
  }
}

TEST_CASE("Two vectors cross in an adopted solve, and the matrix only if it changed",
          "[adopt][traffic][serial][device]") {
  const Adopting adopting;
  const ScopedSetting strict("-graft_strict", "1", "0");
  for (const PCType preconditioner : {PCNONE, PCJACOBI, PCILU, PCICC, PCSOR, PCBJACOBI, PCASM}) {
    CAPTURE(preconditioner);
    StockSystem s;
    OK(KSPCreate(PETSC_COMM_WORLD, s.ksp.out()));
    OK(KSPSetOperators(s.ksp, s.A, s.A));
    OK(PCSetType(s.pc(), preconditioner));
    OK(KSPSetFromOptions(s.ksp));
    OK(KSPSetUp(s.ksp));
    const GraftCounters first = cost_of([&] { s.solve(); });
    assemble(s.A);
    s.solve();
    const GraftCounters again = cost_of([&] { s.solve(); });
    CHECK(again.bytes_to_device == s.vector_bytes());
    CHECK(again.bytes_to_host < 2 * s.vector_bytes());  // inner products come back too
    CHECK(again.host_fallbacks == 0);
    if (std::string(preconditioner) != PCNONE) continue;

    OK(MatScale(s.A, 2));
    const GraftCounters changed = cost_of([&] { s.solve(); });
    CHECK(changed.bytes_to_device == s.vector_bytes() + s.pattern.nonzeros() * scalar_bytes);
    CHECK(changed.bytes_to_device < first.bytes_to_device);
  }
}

TEST_CASE("An iteration of a ghosted solve moves halos, and no whole vector", "[adopt][traffic][device]") {
  const Adopting adopting;
  const ScopedSetting strict("-graft_strict", "1", "0");
  for (const PCType preconditioner : {PCJACOBI, PCBJACOBI, PCSOR, PCASM}) {
    CAPTURE(preconditioner);
    StockSystem s(MATAIJ, 1, Split::even);
    use(s, KSPRICHARDSON, preconditioner);
    const auto bytes_of = [&](PetscInt iterations) {
      OK(KSPSetTolerances(s.ksp, 0, 0, 1e30, iterations));
      const GraftCounters cost = cost_of([&] { s.solve(); });
      CHECK(cost.kernel_launches >= iterations);
      return cost.bytes_to_device + cost.bytes_to_host;
    };
    bytes_of(1);
    const PetscInt64 few = bytes_of(2);
    CHECK(bytes_of(12) - few < 10 * s.vector_bytes());
  }
}

TEST_CASE("An adopted solve follows every change of its operator", "[adopt]") {
  for (const PCType preconditioner : thinned<PCType>({PCBJACOBI, PCSOR, PCJACOBI, PCGAMG})) {
    CAPTURE(preconditioner);
    check_adoption([&](StockSystem& s) {
      use(s, KSPGMRES, preconditioner);
      OK(KSPSetUp(s.ksp));
      s.solve();
      OK(MatShift(s.A, scalar(0.5)));
      OK(PCSetUp(s.pc()));
      OK(PCApply(s.pc(), s.b, s.x));
      OK(KSPSetInitialGuessNonzero(s.ksp, PETSC_TRUE));
      s.solve();

      OK(MatSetOption(s.A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
      if (rank() == 0) OK(MatSetValue(s.A, 0, s.layout.size - 1, scalar(0.1), INSERT_VALUES));
      if (rank() == 0) OK(MatSetValue(s.A, s.layout.size - 1, 0, scalar(0.1), INSERT_VALUES));
      assemble(s.A);
      s.solve();

      OwnedMat other;
      OK(MatDuplicate(s.A, MAT_COPY_VALUES, other.out()));
      OK(MatShift(other, scalar(0.5)));
      OK(KSPSetOperators(s.ksp, other, s.A));
      s.solve();
      OK(KSPSetOperators(s.ksp, other, other));
      OK(KSPSetReusePreconditioner(s.ksp, PETSC_TRUE));
      OK(MatScale(other, scalar(1.5)));
      s.solve();
    });
  }
}

TEST_CASE("Adoption keeps the meaning of KSP's other features", "[adopt]") {
  const std::vector<std::pair<const char*, const char*>> options{
      {"-ksp_guess_type", "fischer"}, {"-ksp_knoll", "1"}, {"-ksp_diagonal_scale", "1"}, {"-ksp_pc_side", "right"}};
  const ScopedOption restoring("-ksp_diagonal_scale_fix", "1");
  for (const auto& [name, value] : options) {
    CAPTURE(name);
    const ScopedOption option(name, value);
    check_adoption([](StockSystem& s) {
      use(s, KSPGMRES, PCJACOBI);
      s.solve();
      OK(VecShift(s.b, scalar(0.5)));
      s.solve();
    });
  }
  check_adoption([](StockSystem& s) {
    use(s, KSPGMRES, PCJACOBI);
    OK(KSPSolveTranspose(s.ksp, s.b, s.x));
    OK(KSPSolve(s.ksp, s.x, s.x));
  });
  CHECK(was_adopted(check_adoption(solving_with({KSPCHEBYSHEV, PCJACOBI}))));
}

TEST_CASE("A null space made on the host is removed in an adopted solve", "[adopt]") {
  const GraftCounters cost = check_adoption([](StockSystem& s) {
    set_values(s.A, s.pattern, [&](PetscInt i, PetscInt j) {
      return scalar(i == j ? static_cast<double>(s.pattern.entries[i].size()) - 1 : -1);
    });
    OwnedVec constant;
    Handle<MatNullSpace, MatNullSpaceDestroy> space;
    OK(MatCreateVecs(s.A, constant.out(), nullptr));
    OK(VecSet(constant, 1));
    OK(VecNormalize(constant, nullptr));
    OK(MatNullSpaceCreate(s.layout.comm, PETSC_FALSE, 1, constant.out(), space.out()));
    OK(MatSetNullSpace(s.A, space));
    OK(MatNullSpaceRemove(space, s.b));
    use(s, KSPCG, PCNONE);
    s.solve();
  });
  CHECK(was_adopted(cost));
  CHECK(cost.host_fallbacks == 0);
}

TEST_CASE("A solve that cannot gain is left alone, and moves no data", "[adopt]") {
  const ScopedOption inner("-sub_pc_type", "lu");
  for (const Solver& solver : {Solver{KSPPREONLY, PCJACOBI}, {KSPGMRES, PCREDUNDANT}, {KSPGMRES, PCBJACOBI}}) {
    CAPTURE(solver.first, solver.second);
    CHECK(moved_nothing(check_adoption(solving_with(solver))));
  }
  CHECK(moved_nothing(check_adoption([](StockSystem& s) {
    const ScopedSetting fewest("-graft_adopt_rows", "1000", "0");
    solving_with({KSPCG, PCJACOBI})(s);
  })));
}

TEST_CASE("A preconditioner that the program set up itself is adopted", "[adopt]") {
  for (const PCType preconditioner : {PCJACOBI, PCSOR, PCBJACOBI}) {
    CAPTURE(preconditioner);
    CHECK(was_adopted(check_adoption([&](StockSystem& s) {
      use(s, KSPGMRES, preconditioner);
      OK(PCSetUp(s.pc()));
      s.solve();
    })));
  }
}

TEST_CASE("Adoption begins and ends with a change of preconditioner", "[adopt][serial][device]") {
  check_adoption([](StockSystem& s) {
    use(s, KSPGMRES, PCJACOBI);
    for (const PCType type : {PCLU, PCNONE, PCLU, PCNONE}) {
      OK(PCSetType(s.pc(), type));
      const GraftCounters cost = cost_of([&] { s.solve(); });
      CHECK(cost.host_fallbacks == 0);
      CHECK((cost.kernel_launches > 0) == (option("-graft_adopt") == "1" && std::string(type) == PCNONE));
    }
  });
}

// A x + x^3 = b
struct Cubic {
  static PetscErrorCode residual(SNES /*snes*/, Vec x, Vec f, void* context) {
    OK(VecPointwiseMult(f, x, x));
    OK(VecPointwiseMult(f, f, x));
    return MatMultAdd(static_cast<Cubic*>(context)->linear, x, f, f);
  }

  static PetscErrorCode jacobian(SNES /*snes*/, Vec x, Mat J, Mat /*same*/, void* context) {
    OwnedVec slope;
    OK(VecDuplicate(x, slope.out()));
    OK(VecPointwiseMult(slope, x, x));
    OK(VecScale(slope, 3));
    OK(MatCopy(static_cast<Cubic*>(context)->linear, J, SAME_NONZERO_PATTERN));
    return MatDiagonalSet(J, slope, ADD_VALUES);
  }

  OwnedMat linear;
};

TEST_CASE("Newton's steps are adopted, and keep the preconditioner's structure", "[adopt]") {
  PetscLogEvent symbolic = 0;
  OK(PetscLogDefaultBegin());
  OK(MatInitializePackage());
  OK(PetscLogEventGetId("MatILUFactorSym", &symbolic));
  const auto analyses = [&] {
    PetscEventPerfInfo info{};
    OK(PetscLogEventGetPerfInfo(0, symbolic, &info));
    return info.count;
  };
  CHECK(was_adopted(check_adoption([&](StockSystem& s) {
    Cubic problem;
    Handle<SNES, SNESDestroy> snes;
    OK(MatDuplicate(s.A, MAT_COPY_VALUES, problem.linear.out()));
    OK(SNESCreate(s.layout.comm, snes.out()));
    OK(SNESSetFunction(snes, nullptr, Cubic::residual, &problem));
    OK(SNESSetJacobian(snes, s.A, s.A, Cubic::jacobian, &problem));
    OK(SNESSetTolerances(snes, 0, solver_tolerance, 0, 20, 100));
    use(s, KSPGMRES, PCBJACOBI);
    OK(SNESSetKSP(snes, s.ksp));
    const auto before = analyses();
    OK(SNESSolve(snes, s.b, s.x));
    PetscInt steps = 0;
    OK(SNESGetIterationNumber(snes, &steps));
    CHECK(steps > 1);
    CHECK(analyses() - before == 1);
  })));
}

}  // namespace
}  // namespace test
