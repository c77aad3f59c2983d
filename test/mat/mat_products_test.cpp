// Products of matrices: their patterns and values, their reuse, and what they cost.
#include "mat_comparison.hpp"

namespace test {
namespace {

using Product = PetscErrorCode (*)(Mat, Mat, MatReuse, PetscReal, Mat*);

const std::vector<std::pair<std::string, Product>> products = {
    {"AB", MatMatMult}, {"AtB", MatTransposeMatMult}, {"PtAP", MatPtAP}};

constexpr PetscInt terms = 400;
constexpr PetscReal fill_ratio = 2;

bool runs_on_device() { return has_device_memory() && ranks() == 1; }

// Large enough for several batches of rows, with empty rows and columns among them.
struct TwoFactors {
  Random random{1};
  Pattern square = scattered(2400, 2400, 14, random);
  Pattern narrow = scattered(2400, 700, 6, random);
  MatPair A = make_mats(square, random_values(2));
  MatPair B = make_mats(narrow, random_values(3));
};

TEST_CASE_METHOD(TwoFactors, "Sparse products equal stock's, keep the type, and follow their factors", "[products]") {
  for (const auto& [name, product] : products) {
    INFO(name);
    MatPair C;
    const GraftCounters cost =
        cost_of([&, product = product] { BOTH(product, A, B, MAT_INITIAL_MATRIX, fill_ratio, &C); });
    if (runs_on_device()) CHECK(cost.kernel_launches > 0);
    CHECK(is_graft(C.graft));
    CHECK(entries_agree(C, terms));
    CHECK(both_ways_agree(C, terms));

    CHECK(mult_agrees(A));
    BOTH(MatScale, A, scalar(0.5, 0.25));
    set_values(B, narrow, random_values(name.size()));
    BOTH(product, A, B, MAT_REUSE_MATRIX, fill_ratio, &C);
    CHECK(entries_agree(C, terms));
    CHECK(both_ways_agree(C, terms));
  }
}

TEST_CASE_METHOD(TwoFactors, "A reused product moves only values, and repeats bit for bit", "[products][serial]") {
  for (const auto& [name, product] : products) {
    INFO(name);
    OwnedMat C;
    OK(product(A.graft, B.graft, MAT_INITIAL_MATRIX, fill_ratio, C.out()));
    const Entries first = entries_of(C);
    const GraftCounters cost =
        cost_of([&, product = product] { OK(product(A.graft, B.graft, MAT_REUSE_MATRIX, fill_ratio, C.out())); });
    CHECK(agree(entries_of(C).values, first.values, exactly));
    if (!runs_on_device()) continue;
    CHECK(cost.kernel_launches <= 3);
    CHECK(cost.bytes_to_device == (square.nonzeros() + narrow.nonzeros()) * scalar_bytes);
    CHECK(cost.bytes_to_host == static_cast<PetscInt64>(first.values.size()) * scalar_bytes);
    CHECK(cost.device_bytes == 0);
  }
}

TEST_CASE_METHOD(TwoFactors, "A cleared product holds nothing on the device", "[products][serial]") {
  const GraftCounters cost = cost_of([&] {
    OwnedMat C;
    OK(MatPtAP(A.graft, B.graft, MAT_INITIAL_MATRIX, fill_ratio, C.out()));
    OK(MatProductClear(C));
  });
  CHECK(cost.device_bytes == 0);
}

TEST_CASE_METHOD(TwoFactors, "A product is reused with other factors, and after gaining entries",
                 "[products][serial]") {
  MatPair C;
  BOTH(MatMatMult, A, B, MAT_INITIAL_MATRIX, fill_ratio, &C);
  const MatPair other = make_mats(square, random_values(4));
  BOTH(MatMatMult, other, B, MAT_REUSE_MATRIX, fill_ratio, &C);
  CHECK(entries_agree(C, terms));
  for (PetscInt column = 0; column < narrow.columns; ++column) set_entry(C, 0, column, 1);
  assemble(C);
  BOTH(MatMatMult, A, B, MAT_REUSE_MATRIX, fill_ratio, &C);
  CHECK(entries_agree(C, terms));
  if (!runs_on_device()) return;
  const OwnedMat unlike = make_mat(scattered(square.rows, square.rows, 14, random), random_values(5), MATAIJGRAFT);
  CHECK(fails_with(MatMatMult(unlike, B.graft, MAT_REUSE_MATRIX, fill_ratio, C.graft.out()), "MAT_INITIAL_MATRIX"));
  CHECK(entries_agree(C, terms));
}

TEST_CASE_METHOD(TwoFactors, "Products take stock factors, and the kinds that AIJ does on the host",
                 "[products][serial]") {
  MatPair C;
  BOTH(MatPtAP, A, static_cast<Mat>(B.stock), MAT_INITIAL_MATRIX, fill_ratio, &C);
  CHECK(is_graft(C.graft));
  CHECK(entries_agree(C, terms));
  MatPair outer;
  BOTH(MatMatTransposeMult, B, B, MAT_INITIAL_MATRIX, fill_ratio, &outer);
  CHECK(entries_agree(outer, terms));
  MatPair triple;
  BOTH(MatMatMatMult, A, static_cast<Mat>(A.stock), B, MAT_INITIAL_MATRIX, fill_ratio, &triple);
  CHECK(entries_agree(triple, terms));
}

TEST_CASE_METHOD(TwoFactors, "AIJ's other algorithms give the same product", "[products]") {
  const std::vector<std::string> parallel = {"scalable", "nonscalable", "allatonce", "backend"};
  for (const std::string& algorithm : ranks() > 1 ? parallel : std::vector<std::string>{"rap"}) {
    CAPTURE(algorithm);
    const ScopedOption via("-matptap_via", algorithm);
    MatPair C;
    for (const MatReuse reuse : {MAT_INITIAL_MATRIX, MAT_REUSE_MATRIX}) {
      BOTH(MatScale, B, -1);
      BOTH(MatScale, A, -1);
      BOTH(MatPtAP, A, B, reuse, fill_ratio, &C);
      CHECK(entries_agree(C, terms));
      CHECK(mult_agrees(C, terms));
    }
  }
}

TEST_CASE("Squares, blocks, empty results and very long rows multiply as with stock", "[products][serial]") {
  Pattern arrow(9000, 9000);
  for (PetscInt i = 0; i < arrow.rows; ++i) arrow.add(0, i);
  Pattern strip(100, 100);  // its square is empty
  for (PetscInt i = 0; i < 50 * 50; ++i) strip.add(i / 50, 50 + i % 50);
  const Pattern grid = blocked(stencil(6, 5, 4), 3, true);
  const auto check_square = [](const MatPair& A, Product product) {
    MatPair C;
    BOTH(product, A, A, MAT_INITIAL_MATRIX, fill_ratio, &C);
    CHECK(entries_agree(C, terms));
    Pair<PetscInt> block;
    BOTH(MatGetBlockSize, C, &block);
    CHECK(block.graft == block.stock);
  };
  check_square(make_mats(arrow, random_values(1)), MatMatMult);
  check_square(make_mats(strip, random_values(2)), MatMatMult);
  const MatPair A = make_mats(grid, symmetric(random_values(3)));
  for (const auto& named : products) check_square(A, named.second);
  BOTH(MatSetOption, A, MAT_SYMMETRIC, PETSC_TRUE);
  check_square(A, MatTransposeMatMult);
}

TEST_CASE_METHOD(TwoFactors, "A product with no room on the device is made on the host", "[products][serial][device]") {
  MatPair C;
  const GraftCounters cost = cost_of([&] {
    const ScopedSetting limit = scoped_memory_limit(counters().device_bytes + 20000);
    BOTH(MatPtAP, A, B, MAT_INITIAL_MATRIX, fill_ratio, &C);
  });
  CHECK(cost.host_fallbacks == 1);
  CHECK(entries_agree(C, terms));
}

// Too slow for every run: ask for it by its tag.
TEST_CASE("A product of more than 4M rows needs workspace in proportion to its factors", "[.large][serial]") {
  constexpr PetscInt rows = 4300000;
  OwnedMat A;
  OK(MatCreateSeqAIJ(PETSC_COMM_SELF, rows, rows, 3, nullptr, A.out()));
  for (PetscInt i = 0; i < rows; ++i) {
    const std::array<PetscInt, 3> columns = {i - 1, i, i + 1 < rows ? i + 1 : -1};
    const std::array<PetscScalar, 3> values = {-1, scalar(2 + i % 3), -1};
    OK(MatSetValues(A, 1, &i, 3, columns.data(), values.data(), INSERT_VALUES));
  }
  assemble(A);
  MatPair C;
  OK(MatPtAP(A, A, MAT_INITIAL_MATRIX, fill_ratio, C.stock.out()));
  OK(MatConvert(A, MATAIJGRAFT, MAT_INPLACE_MATRIX, A.out()));
  const PetscInt64 nonzeros = PetscInt64{rows} * (3 + 3 + 5 + 7);  // of A, its transpose, AP and the result
  const ScopedSetting limit = scoped_memory_limit(counters().device_bytes + nonzeros * (8 + scalar_bytes));
  CHECK(cost_of([&] { OK(MatPtAP(A, A, MAT_INITIAL_MATRIX, fill_ratio, C.graft.out())); }).host_fallbacks == 0);
  PetscBool equal = PETSC_FALSE;
  OK(MatEqual(C.stock, C.graft, &equal));
  CHECK(equal == PETSC_TRUE);
}

TEST_CASE_METHOD(TwoFactors, "A sparse matrix times a dense one is one kernel", "[products]") {
  constexpr PetscInt width = 7;
  const Layout layout(square.rows);
  const PetscInt stride = layout.local() + 3;
  Scalars storage(static_cast<std::size_t>(stride * width));
  std::generate(storage.begin(), storage.end(), [&] { return random.value(); });
  for (const PetscInt lda : {layout.local(), stride}) {
    OwnedMat X;
    OK(MatCreateDense(PETSC_COMM_WORLD, layout.local(), PETSC_DECIDE, square.rows, width, storage.data(), X.out()));
    OK(MatDenseSetLDA(X, lda));
    for (const Product product : {MatMatMult, MatTransposeMatMult}) {
      MatPair Y;
      for (const MatReuse reuse : {MAT_INITIAL_MATRIX, MAT_REUSE_MATRIX}) {
        BOTH(MatScale, A, -1);
        BOTH(product, A, static_cast<Mat>(X), reuse, fill_ratio, &Y);
        CHECK(entries_agree(Y, terms));
      }
      if (!runs_on_device()) continue;
      const GraftCounters cost = cost_of([&] { OK(product(A.graft, X, MAT_REUSE_MATRIX, fill_ratio, Y.graft.out())); });
      CHECK(cost.kernel_launches == 1);
      CHECK(cost.bytes_to_device == square.rows * width * scalar_bytes);
    }
  }
}

// Where there are several threads, Graft's own code does this size.
TEST_CASE("A large transpose equals stock's, can be reused, and takes new entries", "[products][serial]") {
  Random random(9);
  const MatPair A = make_mats(blocked(scattered(2100, 2900, 40, random), 2, true), random_values(1), Split::serial);
  MatPair B;
  BOTH(MatTranspose, A, MAT_INITIAL_MATRIX, &B);
  Pair<PetscInt> block_size;
  BOTH(MatGetBlockSize, B, &block_size);
  CHECK(block_size.graft == block_size.stock);
  CHECK(is_graft(B.graft));
  CHECK(mult_agrees(B, 100));
  BOTH(MatScale, A, 3.0);
  BOTH(MatTranspose, A, MAT_REUSE_MATRIX, &B);
  set_entry(B, 5, 4199, 2);
  CHECK(both_ways_agree(B, 300));
}

}  // namespace
}  // namespace test
