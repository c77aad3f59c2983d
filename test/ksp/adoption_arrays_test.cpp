// Arrays that a program has seen or supplied are current whenever its code runs, and what it writes there is seen.
#include "adoption_fixtures.hpp"

namespace test {
namespace {

// Typed as the launcher's users type theirs.
OwnedVec from_options(const Layout& layout) {
  OwnedVec v;
  OK(VecCreate(layout.comm, v.out()));
  OK(VecSetSizes(v, layout.local(), layout.size));
  OK(VecSetFromOptions(v));
  return v;
}

PetscScalar* kept_array(Vec v) {
  PetscScalar* lent = nullptr;
  OK(VecGetArray(v, &lent));
  PetscScalar* kept = lent;
  OK(VecRestoreArray(v, &lent));
  return kept;
}

TEST_CASE("Placed arrays are read and written by each solve", "[adopt]") {
  CHECK(was_adopted(check_sights([](StockSystem& s) {
    Scalars right(s.layout.local());
    Scalars solution(s.layout.local());
    const OwnedVec b = from_options(s.layout);
    const OwnedVec x = from_options(s.layout);
    OK(VecPlaceArray(b, right.data()));
    OK(VecPlaceArray(x, solution.data()));
    use(s, KSPCG, PCJACOBI);
    s.solve();
    for (const double step : {1, 2}) {
      std::fill(right.begin(), right.end(), scalar(step));
      OK(KSPSolve(s.ksp, b, x));
    }
    OK(VecResetArray(b));
    OK(VecResetArray(x));
    return solution;
  })));
}

TEST_CASE("A vector over another's array, and a pointer into it, follow it", "[adopt]") {
  CHECK(was_adopted(check_sights([](StockSystem& s) {
    const OwnedVec whole = from_options(s.layout);
    PetscScalar* array = kept_array(whole);
    OwnedVec part;
    OK(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, 4, array, part.out()));
    use(s, KSPCG, PCJACOBI);
    OK(KSPSolve(s.ksp, s.b, whole));
    OK(VecShift(whole, 3));
    OK(VecScale(part, 2));
    array[5] = 7;
    OK(KSPSolve(s.ksp, whole, s.x));
    return local_values(part);
  })));
}

TEST_CASE("Ghosts are current behind the owned entries", "[adopt]") {
  CHECK(was_adopted(check_sights([](StockSystem& s) {
    OK(VecSetFromOptions(s.x));
    const PetscScalar* array = kept_array(s.x);
    use(s, KSPCG, PCJACOBI);
    s.solve();
    OK(VecGhostUpdateBegin(s.x, INSERT_VALUES, SCATTER_FORWARD));
    OK(VecGhostUpdateEnd(s.x, INSERT_VALUES, SCATTER_FORWARD));
    return Scalars(array, array + s.layout.local() + 1);
  })));
}

TEST_CASE("A solve sees a write to the matrix's array that PETSc was not told of", "[adopt]") {
  for (const bool stays_open : {true, false}) {
    CAPTURE(stays_open);
    CHECK(was_adopted(check_adoption([&](StockSystem& s) {
      Mat block = blocks_of(s.A)[0];
      PetscScalar* lent = nullptr;
      OK(MatSeqAIJGetArray(block, &lent));
      PetscScalar* kept = lent;
      if (!stays_open) OK(MatSeqAIJRestoreArray(block, &lent));
      use(s, KSPGMRES, PCJACOBI);
      s.solve();
      kept[0] *= 2;
      s.solve();
      if (stays_open) OK(MatSeqAIJRestoreArray(block, &lent));
    })));
  }
}

struct Watcher {
  static PetscErrorCode monitor(KSP /*ksp*/, PetscInt iteration, PetscReal /*norm*/, void* context) {
    auto& self = *static_cast<Watcher*>(context);
    if (iteration == 2) self.seen.assign(self.solution, self.solution + 8);
    if (iteration == 3) self.solution[0] += 1;
    return static_cast<PetscErrorCode>(0);
  }

  PetscScalar* solution;
  Scalars seen;
};

TEST_CASE("A monitor reads and writes the solution through a pointer that it kept", "[adopt]") {
  CHECK(was_adopted(check_sights([](StockSystem& s) {
    Watcher watcher{kept_array(s.x), {}};
    use(s, KSPCG, PCJACOBI);
    OK(KSPMonitorSet(s.ksp, Watcher::monitor, &watcher, nullptr));
    s.solve();
    return watcher.seen;
  })));
}

// One writes through a pointer for reading, and the other keeps values of an array for writing.
TEST_CASE("PETSc's own loose uses of arrays keep their meaning", "[adopt]") {
  check_sights([](StockSystem& s) {
    use(s, KSPCG, PCJACOBI);
    const OwnedVec y = from_options(s.layout);
    OK(KSPSolve(s.ksp, s.b, y));
    OwnedMat permuted;
    OwnedMat dense;
    OK(MatConvert(s.A, MATAIJPERM, MAT_INITIAL_MATRIX, permuted.out()));
    OK(MatMultAdd(permuted, s.b, y, y));
    OK(MatConvert(s.A, MATDENSE, MAT_INITIAL_MATRIX, dense.out()));
    OK(MatZeroRows(dense, 1, &s.layout.begin, 2, s.b, y));
    s.solve();
    return local_values(y);
  });
}

TEST_CASE("Vectors that share an array keep their values when each reads its options", "[adopt]") {
  const Adopting adopting;
  const Layout layout(24);
  for (const char* type : {"", VECGRAFT}) {
    // Before 3.20 a new type clears a stock vector too.
    if (*type != '\0' && PETSC_VERSION_LT(3, 20, 0)) continue;
    CAPTURE(type);
    Vec* group = nullptr;
    OK(VecDuplicateVecs(make_vec(layout, VECSTANDARD), 3, &group));
    for (int k = 0; k < 3; ++k) OK(VecSet(group[k], scalar(k + 1)));
    for (int k = 0; k < 3; ++k) OK(*type == '\0' ? VecSetFromOptions(group[k]) : VecSetType(group[k], type));
    for (int k = 0; k < 3; ++k) CHECK(local_values(group[k]) == Scalars(layout.local(), scalar(k + 1)));
    OK(VecDestroyVecs(3, &group));
  }
}

}  // namespace
}  // namespace test
