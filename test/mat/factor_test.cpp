// ILU and ICC: the factors themselves, against PETSc's.
#include <cstring>
#include <fstream>
#include <numeric>

#include "ksp_fixtures.hpp"

namespace test {
namespace {

constexpr PetscInt loosely = 4096;  // a solve compounds rounding

struct Recipe {
  MatFactorType type = MAT_FACTOR_ILU;
  PetscInt levels = 0;
  std::string ordering = MATORDERINGNATURAL;
  MatFactorShiftType shift = MAT_SHIFT_NONE;
  PetscReal shift_amount = 0.25;
  PetscReal zero_pivot = 1e-5;

  [[nodiscard]] MatFactorInfo info() const {
    MatFactorInfo info;
    OK(MatFactorInfoInitialize(&info));
    info.fill = 1;
    info.levels = static_cast<PetscReal>(levels);
    info.shifttype = static_cast<PetscReal>(shift);
    info.shiftamount = shift_amount;
    info.zeropivot = zero_pivot;
    return info;
  }

  void analyse(const MatPair& F, const MatPair& A, IS rows, IS columns) const {
    const MatFactorInfo given = info();
    if (type == MAT_FACTOR_ICC) return BOTH(MatICCFactorSymbolic, F, A, rows, &given);
    BOTH(MatILUFactorSymbolic, F, A, rows, columns, &given);
  }

  void refactor(const MatPair& F, const MatPair& A) const {
    const MatFactorInfo given = info();
    BOTH(type == MAT_FACTOR_ICC ? MatCholeskyFactorNumeric : MatLUFactorNumeric, F, A, &given);
  }

  [[nodiscard]] MatPair factor(const MatPair& A) const {
    MatPair F;
    OwnedIS rows;
    OwnedIS columns;
    OK(MatGetOrdering(A.stock, ordering.c_str(), rows.out(), columns.out()));
    BOTH(MatGetFactor, A, nullptr, type, &F);
    analyse(F, A, rows, columns);
    refactor(F, A);
    return F;
  }
};

Values dominant(const Pattern& pattern, std::uint64_t seed) {
  const PetscScalar diagonal = scalar(static_cast<double>(pattern.longest_line()) + 1);
  return [=, values = random_values(seed)](PetscInt i, PetscInt j) { return i == j ? diagonal : values(i, j); };
}

Pattern with_diagonal(Pattern pattern) {
  for (PetscInt i = 0; i < pattern.rows; ++i) pattern.add(i, i);
  return pattern;
}

// Full last and first lines, so rows far longer than a warp's batch.
Pattern arrow(PetscInt size) {
  Pattern pattern = stencil(size, 1, 1);
  for (PetscInt i = 0; i < size; ++i) {
    for (const PetscInt edge : {PetscInt{0}, size - 1}) {
      pattern.add(i, edge);
      pattern.add(edge, i);
    }
  }
  return pattern;
}

template <class Solve>
Verdict solves_alike(Solve solve, const MatPair& F, const MatPair& A) {
  Random random(7);
  const VecPair b = left_vecs(A, random);
  const VecPair x = duplicate(b);
  fill(x, scalar(not_a_number));
  BOTH(solve, F, b, x);
  return all_finite(local_values(x.stock)) ? agree(x, loosely) : Verdict{"stock's solution is not finite"};
}

void check_factor(const MatPair& F, const MatPair& A) {
  CHECK(solves_alike(MatSolve, F, A));
  CHECK(solves_alike(MatSolveTranspose, F, A));
}

TEST_CASE("Incomplete factors have PETSc's pattern and solve as PETSc's do", "[factor][serial]") {
  Random random(1);
  const std::vector<Pattern> patterns = {stencil(1, 1, 1),
                                         stencil(7, 6, 5),
                                         stencil(5, 5, 4, true),
                                         stencil(700, 1, 1),
                                         blocked(stencil(3, 3, 3, true), 3, true),
                                         with_diagonal(scattered(150, 150, 5, random)),
                                         arrow(150)};
  for (const Pattern& pattern : patterns) {
    const MatPair A = make_mats(pattern, dominant(pattern, 2), Split::serial);
    for (const MatFactorType type : {MAT_FACTOR_ILU, MAT_FACTOR_ICC}) {
      for (const Recipe& recipe :
           {Recipe{type}, Recipe{type, 2}, Recipe{type, 0, MATORDERINGRCM}, Recipe{type, 1, MATORDERINGROWLENGTH}}) {
        CAPTURE(pattern.rows, type, recipe.levels, recipe.ordering);
        const MatPair F = recipe.factor(A);
        check_factor(F, A);
        Pair<MatInfo> info;
        BOTH(MatGetInfo, F, MAT_LOCAL, &info);
        CHECK(info.graft.nz_used == info.stock.nz_used);
        CHECK(std::abs(info.graft.fill_ratio_needed - info.stock.fill_ratio_needed) < 1e-5);
      }
    }
  }
}

TEST_CASE("Wide levels solve rightly, and to the same bits each time", "[factor][serial]") {
  Random random(2);
  const Pattern pattern = stencil(30, 30, 30);
  const MatPair A = make_mats(pattern, dominant(pattern, 3), Split::serial);
  const VecPair b = left_vecs(A, random);
  const VecPair x = duplicate(b);
  BOTH(MatSolve, Recipe().factor(A), b, x);
  CHECK(agree(x, loosely));
  const Scalars first = local_values(x.graft);
  BOTH(MatSolve, Recipe().factor(A), b, x);
  CHECK(agree(local_values(x.graft), first, exactly));
}

struct Small {
  Pattern pattern = stencil(5, 4, 3);
  MatPair A = make_mats(pattern, symmetric(diffusion_values(1)), Split::serial);
  Random random{3};
  VecPair b = left_vecs(A, random);
  VecPair x = right_vecs(A, random);
};

TEST_CASE_METHOD(Small, "A NaN with every bit set goes through a solve", "[factor][serial]") {
  PetscReal marker = 0;
  std::memset(&marker, 0xFF, sizeof marker);
  fill(b, [&](PetscInt i) { return i == 0 ? PetscScalar(marker) : scalar(1); });
  BOTH(MatSolve, Recipe().factor(A), b, x);
  CHECK(agree(x, loosely));
  CHECK(!all_finite(local_values(x.graft)));
}

TEST_CASE_METHOD(Small, "Rows and columns may be ordered differently", "[factor][serial]") {
  set_values(A, pattern, [values = random_values(4)](PetscInt i, PetscInt j) {
    return values(i, j) + scalar(j == i + (i % 5 == 0 ? 1 : (i % 5 == 1 ? -1 : 0)) ? 8 : 0);
  });
  Indices natural(pattern.rows);
  std::iota(natural.begin(), natural.end(), 0);
  Indices swapped = natural;
  for (PetscInt i = 0; i < pattern.rows; i += 5) std::swap(swapped[i], swapped[i + 1]);
  const Pair<OwnedIS> order{make_is(PETSC_COMM_SELF, natural), make_is(PETSC_COMM_SELF, swapped)};
  BOTH(ISSetPermutation, order);
  const Recipe recipe;
  MatPair G;
  BOTH(MatGetFactor, A, nullptr, recipe.type, &G);
  recipe.analyse(G, A, order.stock, order.graft);
  recipe.refactor(G, A);
  check_factor(G, A);
}

TEST_CASE_METHOD(Small, "Refactoring sends only the values, and a factor outlives its matrix", "[factor][serial]") {
  for (const Recipe& recipe : {Recipe{}, Recipe{MAT_FACTOR_ICC}, Recipe{MAT_FACTOR_ILU, 1, MATORDERINGND}}) {
    MatPair B = make_mats(pattern, dominant(pattern, 5), Split::serial);
    const MatPair F = recipe.factor(B);
    check_factor(F, B);
    set_values(B, pattern, dominant(pattern, 6));
    const GraftCounters cost = cost_of([&] { recipe.refactor(F, B); });
    if (recipe.levels == 0)
      CHECK(cost.bytes_to_device == (has_device_memory() ? pattern.nonzeros() * scalar_bytes : 0));
    CHECK(cost.device_bytes == 0);
    check_factor(F, B);

    const Pattern part = stencil(5, 1, 1);
    Pattern fewer = with_diagonal(Pattern(pattern.rows, pattern.rows));
    for (PetscInt i = 0; i < part.rows; ++i) fewer.entries[i] = part.entries[i];
    B = make_mats(fewer, dominant(pattern, 7), Split::serial);
    if (recipe.type == MAT_FACTOR_ILU) recipe.refactor(F, B);
    B = {};
    check_factor(F, A);
  }
}

TEST_CASE_METHOD(Small, "Every other use of a factor works as with PETSc's", "[factor][serial]") {
  for (const Recipe& recipe : {Recipe{}, Recipe{MAT_FACTOR_ICC}, Recipe{MAT_FACTOR_ICC, 1, MATORDERINGRCM}}) {
    CAPTURE(recipe.type, recipe.levels);
    const MatPair F = recipe.factor(A);
    for (const auto add : {MatSolveAdd, MatSolveTransposeAdd}) {
      BOTH(add, F, b, x, x);
      CHECK(agree(x, loosely));
    }
    BOTH(MatGetDiagonal, F, x);
    CHECK(agree(x, loosely));

    OwnedMat B;
    MatPair X;
    OK(MatConvert(A.stock, MATSEQDENSE, MAT_INITIAL_MATRIX, B.out()));
    BOTH(MatDuplicate, static_cast<Mat>(B), MAT_DO_NOT_COPY_VALUES, &X);
    BOTH(MatMatSolve, F, static_cast<Mat>(B), X);
    BOTH(MatGetColumnVector, X, x, 7);
    CHECK(agree(x, loosely));

    if (recipe.type == MAT_FACTOR_ILU) {
      CHECK(fails_with(MatForwardSolve(F.graft, b.graft, x.graft), PETSC_ERR_SUP));
      continue;
    }
    CHECK(solves_alike(MatForwardSolve, F, A));
    CHECK(solves_alike(MatBackwardSolve, F, A));
    PetscInt positive = 0;
    OK(MatGetInertia(F.graft, nullptr, nullptr, &positive));
    CHECK(positive == pattern.rows);
  }
}

TEST_CASE_METHOD(Small, "A solver's view names the default solver type and describes the factor", "[factor][serial]") {
  const OwnedKSP ksp = make_ksp(A.graft, KSPGMRES, PCILU);
  OK(KSPSetUp(ksp));
  const std::string text = viewed(PETSC_COMM_SELF, [&](PetscViewer viewer) { OK(KSPView(ksp, viewer)); });
  CHECK(contains(text, "factorization: " MATSOLVERGRAFT));
  if (has_device_memory()) CHECK(contains(text, "in 10 and 10 levels"));
}

TEST_CASE_METHOD(Small, "Small pivots are recorded, raised or shifted away as in PETSc", "[factor][serial]") {
  set_entry(A, 0, 0, 1e-6);
  assemble(A);
  for (const MatFactorType type : {MAT_FACTOR_ILU, MAT_FACTOR_ICC}) {
    CAPTURE(type);
    const MatPair F = Recipe{type}.factor(A);
    Pair<MatFactorError> error;
    Pair<PetscReal> pivot;
    Pair<PetscInt> row;
    BOTH(MatFactorGetError, F, &error);
    BOTH(MatFactorGetErrorZeroPivot, F, &pivot, &row);
    CHECK(error.graft == MAT_FACTOR_NUMERIC_ZEROPIVOT);
    CHECK(pivot.graft == pivot.stock);
    if (type == MAT_FACTOR_ILU) CHECK(row.graft == row.stock);

    for (const MatFactorShiftType shift : {MAT_SHIFT_NONZERO, MAT_SHIFT_POSITIVE_DEFINITE, MAT_SHIFT_INBLOCKS}) {
      CAPTURE(shift);
      check_factor(Recipe{type, 0, MATORDERINGNATURAL, shift}.factor(A), A);
    }
  }
  const MatPair F = Recipe().factor(A);
  const MatFactorInfo info = Recipe().info();
  OK(MatSetErrorIfFailure(A.graft, PETSC_TRUE));
  CHECK(fails_with(MatLUFactorNumeric(F.graft, A.graft, &info), PETSC_ERR_MAT_LU_ZRPVT, "row 0"));
}

TEST_CASE("A missing diagonal entry is PETSc's error", "[factor][serial]") {
  Pattern pattern = stencil(4, 1, 1);
  pattern.entries[2] = {1, 3};
  const OwnedMat A = make_mat(pattern, random_values(1), MATAIJGRAFT, Split::serial);
  for (const PCType type : {PCILU, PCICC}) CHECK(fails_with(KSPSetUp(make_ksp(A, KSPGMRES, type)), "missing diagonal"));
}

TEST_CASE("A long chain of rows is solved on the host, and counted", "[factor][serial]") {
  const Pattern pattern = stencil(5000, 1, 1);
  const MatPair A = make_mats(pattern, dominant(pattern, 1), Split::serial);
  const MatPair F = Recipe().factor(A);
  Random random(1);
  const VecPair b = left_vecs(A, random);
  const VecPair x = duplicate(b);
  const auto fallbacks = [&](const std::function<void()>& work) {
    move_to_device(b);
    return cost_of(work).host_fallbacks;
  };
  CHECK((fallbacks([&] { BOTH(MatSolve, F, b, x); }) > 0) == has_device_memory());
  CHECK(agree(x, loosely));
  CHECK((fallbacks([&] { BOTH(MatSOR, A, b, 1, SOR_SYMMETRIC_SWEEP, 0, 1, 1, x); }) > 0) == has_device_memory());
  CHECK(agree(x, loosely));
}

}  // namespace
}  // namespace test
