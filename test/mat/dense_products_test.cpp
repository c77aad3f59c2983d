// Dense arithmetic and products give stock's values, and move no columns.
#include "dense_fixtures.hpp"

namespace test {
namespace {

using Product = PetscErrorCode (*)(Mat, Mat, MatReuse, PetscReal, Mat*);
constexpr PetscReal fill_ratio = 2;
constexpr PetscInt height = 600;

// What a product may move in parallel: `entries` in each direction.
PetscInt64 allowance(PetscInt64 entries) { return ranks() > 1 ? 2 * entries * scalar_bytes : 0; }

TEST_CASE("Dense arithmetic stays on the device", "[dense]") {
  Random random(1);
  for (const Split split : {Split::uneven, Split::gap}) {
    for (const PetscInt gap : {0, 5}) {
      CAPTURE(split, gap);
      const Layout rows(height, split);
      const Layout columns(11);
      const MatPair A = make_denses(rows, columns, 2, gap);
      const MatPair B = make_denses(rows, columns, 3, 5 - gap);
      const VecPair factors = left_vecs(A, random);
      move_to_device(factors);
      MatPair copy;
      MatPair zeros;
      const GraftCounters cost = cost_of([&] {
        BOTH(MatScale, A, scalar(0.5, 1));
        BOTH(MatAXPY, A, scalar(-2, 1), B, SAME_NONZERO_PATTERN);
        BOTH(MatDuplicate, A, MAT_COPY_VALUES, &copy);
        BOTH(MatDuplicate, A, MAT_DO_NOT_COPY_VALUES, &zeros);
        BOTH(MatAYPX, zeros, 3, B, UNKNOWN_NONZERO_PATTERN);
        BOTH(MatDiagonalScale, A, factors, nullptr);
        BOTH(MatCopy, A, B, SAME_NONZERO_PATTERN);
        BOTH(MatZeroEntries, A);
      });
      CHECK(traffic(cost) == 0);
      for (const NormType type : {NORM_1, NORM_FROBENIUS, NORM_INFINITY}) {
        Pair<PetscReal> norm;
        CHECK(traffic(cost_of([&] { BOTH(MatNorm, B, type, &norm); })) <= columns.size * scalar_bytes);
        CHECK(agree(norm, height * columns.size));
      }
      for (const PetscInt type : {PetscInt{NORM_1}, PetscInt{NORM_2}, PetscInt{NORM_INFINITY},
                                  PetscInt{REDUCTION_MEAN_REALPART}, PetscInt{REDUCTION_SUM_IMAGINARYPART}}) {
        Pair<std::vector<PetscReal>> sums{std::vector<PetscReal>(columns.size), std::vector<PetscReal>(columns.size)};
        CHECK(traffic(cost_of([&] { BOTH(MatGetColumnReductions, B, type, &sums); })) <= columns.size * scalar_bytes);
        CHECK(agree(Scalars(sums.graft.begin(), sums.graft.end()), Scalars(sums.stock.begin(), sums.stock.end()),
                    height));
      }
      BOTH(MatDiagonalScale, copy, factors, right_vecs(copy, random));
      CHECK(is_dense_graft(copy.graft));
      for (const MatPair* result : std::initializer_list<const MatPair*>{&A, &B, &copy, &zeros})
        CHECK(entries_agree(*result));
    }
  }
}

TEST_CASE("A dense matrix multiplies vectors on the device", "[dense]") {
  Random random(4);
  for (const Split split : {Split::uneven, Split::gap}) {
    for (const PetscInt width : {1, 9}) {
      CAPTURE(split, width);
      const MatPair A = make_denses(Layout(height, split), Layout(width), 5, width - 1);
      const VecPair x = right_vecs(A, random);
      const VecPair u = right_vecs(A, random);
      const VecPair y = left_vecs(A, random);
      const VecPair z = left_vecs(A, random);
      const auto multiply = [&] {
        BOTH(MatMult, A, x, y);
        BOTH(MatMultAdd, A, x, y, y);
        BOTH(MatMultAdd, A, x, y, z);
        BOTH(MatMultTranspose, A, z, u);
        BOTH(MatMultHermitianTransposeAdd, A, y, u, u);
        BOTH(MatMultTransposeAdd, A, y, x, x);
        BOTH(VecScale, x, 1.0 / height);
      };
      multiply();
      CHECK(traffic(cost_of(multiply)) <= allowance(6 * ranks() * width));
      for (const VecPair* v : {&x, &u, &y, &z}) CHECK(agree(*v, 30 * height));
    }
  }
}

// The oracle has a sparse first factor, since not every PETSc multiplies two parallel dense ones.
OwnedMat stock_product(Product product, Mat A, Mat B) {
  OwnedMat sparse;
  OwnedMat C;
  OK(MatConvert(A, product == MatMatMult ? MATAIJ : MATSAME, MAT_INITIAL_MATRIX, sparse.out()));
  OK(product(sparse, B, MAT_INITIAL_MATRIX, fill_ratio, C.out()));
  return C;
}

TEST_CASE("Dense times dense moves only the small matrix of a parallel product", "[dense]") {
  for (const Split split : {Split::uneven, Split::gap}) {
    const Layout rows(height, split);
    const Layout inner(7, stock_multiplies_with_empty_ranks() ? split : Split::even);
    const Layout width(5);
    const MatPair A = make_denses(rows, inner, 6, 2);
    for (const Product product : {MatMatMult, MatTransposeMatMult, MatMatTransposeMult}) {
      const MatPair B = product == MatMatMult            ? make_denses(inner, width, 7, 1)
                        : product == MatTransposeMatMult ? make_denses(rows, width, 8)
                                                         : make_denses(width, inner, 9, 3);
      MatPair C;
      for (const MatReuse reuse : {MAT_INITIAL_MATRIX, MAT_REUSE_MATRIX}) {
        BOTH(MatScale, A, -1);
        const GraftCounters cost = cost_of([&] { OK(product(A.graft, B.graft, reuse, fill_ratio, C.graft.out())); });
        CHECK(traffic(cost) <= allowance(inner.size * width.size));
        CHECK(is_dense_graft(C.graft));
        C.stock = stock_product(product, A.stock, B.stock);
        CHECK(entries_agree(C, height));
      }
      for (const bool first : {false, true}) {
        C.graft.reset();
        OK(product(first ? A.stock : A.graft, first ? B.graft : B.stock, MAT_INITIAL_MATRIX, fill_ratio,
                   C.graft.out()));
        CHECK(entries_agree(C, height));
      }
    }
  }
}

TEST_CASE("Sparse times dense reads the matrix once for several columns, and moves only halos", "[dense]") {
  Random random(10);
  constexpr PetscInt reach = 6;
  for (const Split split : {Split::uneven, Split::gap}) {
    const Layout rows(height, split);
    const MatPair A = make_mats(banded(height, reach, 3, random), random_values(11), split);
    for (const PetscInt width : {1, 9, 37}) {
      const MatPair X = make_denses(rows, Layout(width), 12, width % 4);
      for (const Product product : {MatMatMult, MatTransposeMatMult}) {
        for (Mat sparse : {static_cast<Mat>(A.graft), static_cast<Mat>(A.stock)}) {
          CAPTURE(split, width, product == MatMatMult, type_of(sparse));
          MatPair Y;
          for (const MatReuse reuse : {MAT_INITIAL_MATRIX, MAT_REUSE_MATRIX}) {
            BOTH(MatScale, A, -1);
            OK(product(A.stock, X.stock, reuse, fill_ratio, Y.stock.out()));
            OK(product(sparse, X.graft, reuse, fill_ratio, Y.graft.out()));
            CHECK(is_dense_graft(Y.graft));
            CHECK(entries_agree(Y));
          }
          const GraftCounters cost =
              cost_of([&] { OK(product(sparse, X.graft, MAT_REUSE_MATRIX, fill_ratio, Y.graft.out())); });
          CHECK(traffic(cost) <= allowance(2 * reach * width));
          if (ranks() == 1) CHECK(cost.kernel_launches == 1);
        }
      }
    }
  }
}

TEST_CASE("A product of a rectangular matrix fills a dense result that is given, of either kind", "[dense]") {
  Random random(13);
  const MatPair A = make_mats(scattered(50, 31, 6, random), random_values(14));
  const Layout width(4);
  for (const Product product : {MatMatMult, MatTransposeMatMult}) {
    const Layout inner(product == MatMatMult ? 31 : 50);
    const Layout rows(81 - inner.size);
    const MatPair X = make_denses(inner, width, 15);
    MatPair Y = make_denses(rows, width, 16, 2);
    BOTH(product, A, X, MAT_REUSE_MATRIX, fill_ratio, &Y);
    CHECK(is_dense_graft(Y.graft));
    CHECK(entries_agree(Y));
    for (const bool stock_result : {false, true}) {
      Y.graft = make_dense(rows, width, stock_result ? MATDENSE : MATDENSEGRAFT, random_values(17));
      move_to_device(Y);
      OK(product(A.graft, stock_result ? X.graft : X.stock, MAT_REUSE_MATRIX, fill_ratio, Y.graft.out()));
      move_to_device(Y);
      CHECK(entries_agree(Y));
    }
  }
}

TEST_CASE("Other products with a dense matrix equal stock's", "[dense]") {
  Random random(18);
  const Pattern pattern = banded(30, 9, 3, random);
  const Layout layout(30);
  const MatPair A = make_mats(pattern, random_values(19));
  const MatPair X = make_denses(layout, layout, 20);
  const auto check = [&](Product product, const MatPair& left, const MatPair& right) {
    MatPair C;
    for (const MatReuse reuse : {MAT_INITIAL_MATRIX, MAT_REUSE_MATRIX}) {
      BOTH(MatScale, X, -1);
      BOTH(product, left, right, reuse, fill_ratio, &C);
      move_to_device(C);
      CHECK(entries_agree(C, layout.size * layout.size));
    }
  };
  check(MatMatMult, X, A);
  check(MatPtAP, A, X);
  if (ranks() == 1) check(MatMatTransposeMult, A, X);
  if (ranks() == 1) check(MatRARt, A, X);
  MatPair other;
  BOTH(MatCreateTranspose, A, &other);
  check(MatMatMult, other, X);
  other = {};
  for (OwnedMat* side : {&other.stock, &other.graft}) OK(MatConvert(A.stock, MATBAIJ, MAT_INITIAL_MATRIX, side->out()));
  check(MatMatMult, other, X);
}

}  // namespace
}  // namespace test
