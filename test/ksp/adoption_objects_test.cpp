// An adopted solve works on the program's own matrix, so whatever the program holds or changes stays part of it.
#include <petsc/private/petscimpl.h>

#include "adoption_fixtures.hpp"

namespace test {
namespace {

Mat diagonal_block(const StockSystem& s) { return blocks_of(s.A)[0]; }

KSP block_solver(const StockSystem& s) {
  KSP* solvers = nullptr;
  OK(PCBJacobiGetSubKSP(s.pc(), nullptr, nullptr, &solvers));
  return solvers[0];
}

Scalars applied(Mat shape, const std::function<PetscErrorCode(Vec, Vec)>& apply) {
  OwnedVec x;
  OwnedVec y;
  OK(MatCreateVecs(shape, x.out(), y.out()));
  fill(x, [](PetscInt i) { return scalar(1.0 + static_cast<double>(i % 3)); });
  OK(apply(x, y));
  return local_values(y);
}

TEST_CASE("An inner solver that the program kept follows the matrix", "[adopt]") {
  CHECK(was_adopted(check_sights([](StockSystem& s) {
    use(s, KSPFGMRES, PCKSP);
    s.solve();
    KSP inner = nullptr;
    OK(PCKSPGetKSP(s.pc(), &inner));
    OK(KSPSetTolerances(inner, solver_tolerance, 0, 1e5, 1000));
    OK(MatScale(s.A, 2));
    OK(KSPSolve(inner, s.b, s.x));
    return local_values(s.x);
  })));
}

TEST_CASE("A factor that was fetched before a solve, or after it, stays the preconditioner's", "[adopt]") {
  for (const bool before : {true, false}) {
    CAPTURE(before);
    CHECK(was_adopted(check_sights([&](StockSystem& s) {
      use(s, KSPGMRES, PCBJACOBI);
      OK(KSPSetUp(s.ksp));
      before ? OK(KSPSetUpOnBlocks(s.ksp)) : s.solve();
      PC inner = nullptr;
      Mat factor = nullptr;
      OK(KSPGetPC(block_solver(s), &inner));
      OK(PCFactorGetMatrix(inner, &factor));
      OK(MatShift(s.A, 1));
      s.solve();
      CHECK(type_of(factor) == MATSEQAIJ);
      return applied(diagonal_block(s), [&](Vec b, Vec x) { return MatSolve(factor, b, x); });
    })));
  }
}

PetscErrorCode doubled_diagonal(Mat A, Vec d) {
  OK(MatGetRowMaxAbs(A, d, nullptr));
  return VecScale(d, 2);
}

int transposes = 0;

PetscErrorCode symmetric_transpose(Mat A, Vec x, Vec y) {
  ++transposes;
  return MatMult(A, x, y);
}

TEST_CASE("Operations that the program has put in a matrix are called", "[adopt]") {
  CHECK(was_adopted(check_sights([](StockSystem& s) {
    OK(MatSetOperation(s.A, MATOP_GET_DIAGONAL, reinterpret_cast<void (*)()>(doubled_diagonal)));
    OK(MatSetOperation(s.A, MATOP_MULT_TRANSPOSE, reinterpret_cast<void (*)()>(symmetric_transpose)));
    transposes = 0;
    use(s, KSPBICG, PCJACOBI);
    s.solve();
    CHECK(transposes >= s.iterations());
    return applied(s.A, [&](Vec x, Vec y) { return PCApply(s.pc(), x, y); });
  })));
}

TEST_CASE("A block size that is set after a solve reaches the next", "[adopt]") {
  CHECK(was_adopted(check_sights([](StockSystem& s) {
    use(s, KSPGMRES, PCJACOBI);
    s.solve();
    OK(MatSetBlockSize(s.A, 2));
    use(s, KSPGMRES, PCPBJACOBI);
    s.solve();
    return applied(s.A, [&](Vec x, Vec y) { return PCApply(s.pc(), x, y); });
  })));
}

TEST_CASE("Blocks that are factored in place are the program's", "[adopt]") {
  const ScopedOption in_place("-sub_pc_factor_in_place", "1");
  check_sights([](StockSystem& s) {
    OwnedMat copy;
    OK(MatDuplicate(s.A, MAT_COPY_VALUES, copy.out()));
    use(s, KSPGMRES, PCBJACOBI);
    OK(KSPSetOperators(s.ksp, s.A, copy));
    s.solve();
    s.solve();
    Mat block = blocks_of(copy)[0];
    return applied(block, [&](Vec b, Vec x) { return MatSolve(block, b, x); });
  });
}

// A debugging PETSc objects to that.
TEST_CASE("One rank may change its block and raise the state by itself", "[adopt][optimised]") {
  CHECK(was_adopted(check_adoption([](StockSystem& s) {
    use(s, KSPGMRES, PCBJACOBI);
    s.solve();
    if (rank() == ranks() - 1) {
      OK(MatShift(diagonal_block(s), 1));
      OK(PetscObjectStateIncrease(s.A.object()));
    }
    s.solve();
  })));
}

TEST_CASE("A method that keeps directions goes from adopted to left alone, and back", "[adopt]") {
  for (const KSPType method : {KSPFCG, KSPPIPEFCG, KSPPIPEGCR, KSPGCR}) {
    CAPTURE(method);
    if (complex_scalars && contains(method, "pipe")) continue;  // PETSc lacks them
    check_adoption([&](StockSystem& s) {
      use(s, method, PCJACOBI);
      for (const PCType type : {PCJACOBI, PCREDUNDANT, PCJACOBI}) {
        OK(PCSetType(s.pc(), type));
        s.solve();
      }
    });
  }
}

TEST_CASE("A solve with an unchanged matrix and no iterations neither builds nor moves the matrix", "[adopt][device]") {
  const Adopting adopting;
  const StockSystem s = [] {
    StockSystem system;
    use(system, KSPGMRES, PCBJACOBI);
    system.solve();
    return system;
  }();
  OK(KSPSetTolerances(s.ksp, 0, 1e30, 1e5, 10));
  const PetscInt before = s.iterations();
  const GraftCounters cost = cost_of([&] { s.solve(); });
  CHECK(s.iterations() == before);
  CHECK(cost.bytes_to_device <= 2 * s.vector_bytes());
  CHECK(cost.device_bytes == 0);
}

}  // namespace
}  // namespace test
