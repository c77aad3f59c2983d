// The operations that matrices run on the device, over layouts and argument types.
#include "mat_fixtures.hpp"

namespace test {
namespace {

TEST_CASE("Device operations agree with stock on every shape and split", "[mat]") {
  using Shape = std::pair<PetscInt, PetscInt>;
  Random random(1);
  for (const Split split : {Split::uneven, Split::gap}) {
    for (const auto& [rows, columns] :
         std::vector<Shape>{{0, 0}, {0, 7}, {7, 0}, {1, 1}, {2, 90}, {90, 2}, {130, 130}}) {
      const Shape shape{rows, columns};
      CAPTURE(shape.first, shape.second, split);
      check_device_operations(make_mats(scattered(rows, columns, 6, random), random_values(1), split), 90);
    }
  }
}

TEST_CASE("A matrix with no nonzeros, or almost none, adds nothing", "[mat]") {
  Pattern pattern(300, 200);
  check_device_operations(make_mats(pattern, random_values(2)));
  pattern.add(3, 199);
  pattern.add(299, 0);
  pattern.add(299, 199);
  check_device_operations(make_mats(pattern, random_values(2)));
}

TEST_CASE("Products are right when ranks only send or only receive", "[mat]") {
  constexpr PetscInt n = 90;
  Pattern pattern(n, n);
  for (PetscInt i = 0; i < n / 3; ++i) pattern.add(i, n - 1 - 2 * i);
  check_device_operations(make_mats(pattern, random_values(3), Split::even));
}

TEST_CASE("Chained products and transposes may alternate with no wait between", "[mat]") {
  Random random(4);
  const MatPair A = make_mats(scattered(120, 77, 3, random), random_values(4));
  const VecPair x = right_vecs(A, random);
  const VecPair y = left_vecs(A, random);
  for (int round = 0; round < 4; ++round) {
    BOTH(MatMult, A, x, y);
    BOTH(VecScale, y, scalar(0.25));
    BOTH(MatMultTranspose, A, y, x);
  }
  CHECK(agree(x, 100));
  CHECK(agree(y, 100));
}

TEST_CASE("The addend may be the vector that is multiplied", "[mat]") {
  Random random(5);
  const MatPair A = make_mats(stencil(7, 6, 5), random_values(5));
  const VecPair x = right_vecs(A, random);
  const VecPair y = left_vecs(A, random);
  for (const auto operation : {MatMultAdd, MatMultTransposeAdd, MatResidual}) {
    BOTH(operation, A, x, x, y);
    CHECK(agree(y, short_rows));
  }
}

TEST_CASE("Stock and Graft matrices take each other's vectors", "[mat]") {
  constexpr PetscInt n = 100;
  Random random(6);
  const Pattern pattern = banded(n, n / 2, 3, random);
  for (const unsigned standard : thinned<unsigned>({1, 2, 7, 3, 8, 4, 6, 5}, 2)) {
    CAPTURE(standard);
    if (!types_may_mix && standard < 7) continue;
    const auto vec = [&](unsigned bit) {
      VecPair v = make_vecs(Layout(n), random, (standard & bit) != 0 ? VECSTANDARD : VECGRAFT);
      move_to_device(v);
      return v;
    };
    const MatPair A{make_mat(pattern, random_values(6), MATAIJ),
                    make_mat(pattern, random_values(6), standard == 8 ? MATAIJ : MATAIJGRAFT)};
    const VecPair x = vec(1);
    const VecPair y = vec(2);
    const VecPair z = vec(4);
    for (const auto operation : {MatMultAdd, MatMultTransposeAdd, MatResidual}) {
      BOTH(operation, A, x, y, z);
      CHECK(agree(z, short_rows));
    }
    for (const auto operation : {MatMult, MatMultTranspose}) {
      BOTH(operation, A, x, y);
      randomize(x, random);  // A deferred product must not see this.
      CHECK(agree(y, short_rows));
    }
    BOTH(MatGetDiagonal, A, z);
    CHECK(agree(z));
  }
}

TEST_CASE("A pending product uses the matrix as it was at the call", "[mat]") {
  Random random(7);
  const Pattern pattern = stencil(7, 6, 5);
  MatPair A = make_mats(pattern, random_values(7));
  const VecPair x = right_vecs(A, random);
  const VecPair y = left_vecs(A, random);
  BOTH(MatMult, A, x, y);
  BOTH(MatScale, A, scalar(0.5));
  BOTH(MatMultAdd, A, x, y, y);
  set_values(A, pattern, random_values(8));
  BOTH(MatMultAdd, A, x, y, y);
  set_entry(A, 0, 20, scalar(2));
  BOTH(MatMultTransposeAdd, A, x, y, y);
  BOTH(MatMultAdd, A, x, y, y);
  A = {};
  CHECK(agree(y, 4 * short_rows));
}

TEST_CASE("What AIJ does on the host works with device vectors", "[mat]") {
  Random random(8);
  const MatPair A = make_mats(stencil(7, 6, 5), diffusion_values(8));
  const VecPair b = left_vecs(A, random);
  const VecPair x = right_vecs(A, random);
  BOTH(MatMult, A, x, b);
  BOTH(MatSOR, A, b, 1, SOR_LOCAL_SYMMETRIC_SWEEP, 0, 1, 1, x);
  BOTH(MatMult, A, x, b);
  CHECK(agree(b, short_rows));
  BOTH(MatGetRowSum, A, x);
  CHECK(agree(x, short_rows));
  BOTH(MatGetRowMaxAbs, A, b, nullptr);
  CHECK(agree(b));

  MatPair square;
  BOTH(MatMatMult, A, A, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &square);
  CHECK(mult_agrees(square, 200));
  BOTH(MatScale, A, scalar(0.5));
  BOTH(MatMatMult, A, A, MAT_REUSE_MATRIX, PETSC_DEFAULT, &square);
  CHECK(mult_agrees(square, 200));
}

TEST_CASE("Vectors of the wrong size are refused, and nothing is lost", "[mat][serial]") {
  Random random(9);
  const MatPair A = make_mats(scattered(40, 30, 4, random), random_values(9), Split::serial);
  const VecPair x = right_vecs(A, random);
  const VecPair y = left_vecs(A, random);
  const VecPair odd = make_vecs(Layout(35, Split::serial), random);
  BOTH(MatMult, A, x, y);
  CHECK(fails_with(MatMult(A.graft, odd.graft, y.graft), PETSC_ERR_ARG_SIZ, "35"));
  CHECK(fails_with(MatMult(A.graft, x.graft, odd.graft), PETSC_ERR_ARG_SIZ, "35"));
  CHECK(fails_with(MatMultAdd(A.graft, x.graft, odd.graft, y.graft), PETSC_ERR_ARG_SIZ, "35"));
  CHECK(fails_with(MatMultTranspose(A.graft, odd.graft, x.graft), PETSC_ERR_ARG_SIZ, "35"));
  // PETSc leaves the sizes of these two to the matrix type.
  CHECK(fails_with(MatGetDiagonal(A.graft, odd.graft), ""));
  const OwnedVec r = make_vec(Layout(40, Split::serial), VECGRAFT);
  CHECK(fails_with(MatResidual(A.graft, y.graft, odd.graft, r), "35"));
  CHECK(fails_with(MatResidual(A.graft, odd.graft, x.graft, r), "35"));
  for (const VecPair* v : {&x, &y, &odd}) CHECK(agree(*v, short_rows));
  CHECK(mult_agrees(A));
}

}  // namespace
}  // namespace test
