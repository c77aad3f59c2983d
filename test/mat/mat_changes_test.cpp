// Every change to an uploaded matrix must reach the device.
#include "mat_fixtures.hpp"

namespace test {
namespace {

// Symmetric with few values, so that most changes also undo what a compact format relies on.
struct UploadedMatrix {
  explicit UploadedMatrix(const std::string& format = "")
      : A(make_mats(pattern, symmetric(few_values(5, 1)), Split::uneven, format)) {
    CHECK(both_ways_agree(A));
    BOTH(MatGetDiagonal, A, diagonal);
  }

  [[nodiscard]] VecPair device_vector() {
    VecPair v = left_vecs(A, random);
    move_to_device(v);
    return v;
  }

  void negate_block_values(std::size_t block, decltype(MatSeqAIJGetArray)* get,
                           decltype(MatSeqAIJRestoreArray)* restore) const {
    const Pair<std::vector<Mat>> blocks{blocks_of(A.stock), blocks_of(A.graft)};
    block %= blocks.stock.size();
    const Pair<Mat> part{blocks.stock[block], blocks.graft[block]};
    MatInfo info;
    OK(MatGetInfo(part.stock, MAT_LOCAL, &info));
    Pair<PetscScalar*> values;
    BOTH(get, part, &values);
    for (PetscInt k = 0; k < static_cast<PetscInt>(info.nz_used); ++k) {
      values.graft[k] = values.stock[k] = -values.stock[k];
    }
    BOTH(restore, part, &values);
  }

  Random random{1};
  Pattern pattern = stencil(8, 4, 5);
  PetscInt last = pattern.rows - 1;
  Indices some_rows{0, 77, last};
  MatPair A;
  VecPair diagonal = left_vecs(A, random);
};

MatPair other(const Pattern& shape) { return make_mats(shape, random_values(2)); }

struct Change {
  const char* name;
  void (*make)(UploadedMatrix& m);
};

const PetscScalar factor = scalar(-1.5, 0.5);

const std::vector<Change> changes = {
    {"all values", [](UploadedMatrix& m) { set_values(m.A, m.pattern, random_values(3)); }},
    {"one value", [](UploadedMatrix& m) { set_entry(m.A, 1, 33, factor); }},
    {"a new nonzero nearby", [](UploadedMatrix& m) { set_entry(m.A, 0, 5, factor); }},
    {"a new nonzero far away", [](UploadedMatrix& m) { set_entry(m.A, 0, m.last, factor); }},
    {"values added from every rank",
     [](UploadedMatrix& m) {
       BOTH(MatSetValues, m.A, 1, &m.last, 1, &m.last, &factor, ADD_VALUES);
       assemble(m.A);
     }},
    {"MatScale", [](UploadedMatrix& m) { BOTH(MatScale, m.A, factor); }},
    {"MatShift", [](UploadedMatrix& m) { BOTH(MatShift, m.A, factor); }},
    {"MatDiagonalScale on the left",
     [](UploadedMatrix& m) { BOTH(MatDiagonalScale, m.A, m.device_vector(), nullptr); }},
    {"MatDiagonalScale on the right",
     [](UploadedMatrix& m) { BOTH(MatDiagonalScale, m.A, nullptr, m.device_vector()); }},
    {"MatDiagonalSet", [](UploadedMatrix& m) { BOTH(MatDiagonalSet, m.A, m.device_vector(), ADD_VALUES); }},
    {"MatZeroEntries", [](UploadedMatrix& m) { BOTH(MatZeroEntries, m.A); }},
    {"MatZeroRows", [](UploadedMatrix& m) { BOTH(MatZeroRows, m.A, 3, m.some_rows.data(), factor, nullptr, nullptr); }},
    {"MatZeroRows with no diagonal",
     [](UploadedMatrix& m) { BOTH(MatZeroRows, m.A, 3, m.some_rows.data(), scalar(0), nullptr, nullptr); }},
    {"MatZeroRows keeping the pattern",
     [](UploadedMatrix& m) {
       BOTH(MatSetOption, m.A, MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE);
       BOTH(MatZeroRows, m.A, 3, m.some_rows.data(), factor, nullptr, nullptr);
     }},
    {"MatZeroRowsColumns",
     [](UploadedMatrix& m) {
       const VecPair b = m.device_vector();
       BOTH(MatZeroRowsColumns, m.A, 3, m.some_rows.data(), factor, m.device_vector(), b);
       CHECK(agree(b, short_rows));
     }},
    {"MatAXPY, same pattern",
     [](UploadedMatrix& m) { BOTH(MatAXPY, m.A, factor, other(m.pattern), SAME_NONZERO_PATTERN); }},
    {"MatAXPY, subset",
     [](UploadedMatrix& m) {
       BOTH(MatAXPY, m.A, factor, other(banded(m.pattern.rows, 1, 0, m.random)), SUBSET_NONZERO_PATTERN);
     }},
    {"MatAXPY, different pattern",
     [](UploadedMatrix& m) { BOTH(MatAXPY, m.A, factor, other(stencil(5, 8, 4)), DIFFERENT_NONZERO_PATTERN); }},
    {"MatAXPY with a stock matrix",
     [](UploadedMatrix& m) { BOTH(MatAXPY, m.A, factor, other(m.pattern).stock, SAME_NONZERO_PATTERN); }},
    {"MatAYPX", [](UploadedMatrix& m) { BOTH(MatAYPX, m.A, factor, other(m.pattern), SAME_NONZERO_PATTERN); }},
    {"MatCopy, same pattern", [](UploadedMatrix& m) { BOTH(MatCopy, other(m.pattern), m.A, SAME_NONZERO_PATTERN); }},
    {"MatCopy from a stock matrix",
     [](UploadedMatrix& m) { BOTH(MatCopy, other(m.pattern).stock, m.A, SAME_NONZERO_PATTERN); }},
    {"MatCopy, different pattern",
     [](UploadedMatrix& m) { BOTH(MatCopy, other(stencil(5, 8, 4)), m.A, DIFFERENT_NONZERO_PATTERN); }},
    {"MatConjugate", [](UploadedMatrix& m) { BOTH(MatConjugate, m.A); }},
    {"MatRealPart", [](UploadedMatrix& m) { BOTH(MatRealPart, m.A); }},
    {"MatImaginaryPart", [](UploadedMatrix& m) { BOTH(MatImaginaryPart, m.A); }},
    {"MatTranspose in place",
     [](UploadedMatrix& m) {
       set_entry(m.A, 0, m.last, factor);
       CHECK(mult_agrees(m.A));
       BOTH(MatTranspose, m.A, MAT_INPLACE_MATRIX, &m.A);
     }},
    {"MatRetrieveValues",
     [](UploadedMatrix& m) {
       BOTH(MatSetOption, m.A, MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE);
       BOTH(MatStoreValues, m.A);
       BOTH(MatScale, m.A, factor);
       CHECK(both_ways_agree(m.A));
       BOTH(MatRetrieveValues, m.A);
     }},
    {"MatSeqAIJGetArray on the diagonal block",
     [](UploadedMatrix& m) { m.negate_block_values(0, MatSeqAIJGetArray, MatSeqAIJRestoreArray); }},
    {"MatSeqAIJGetArrayWrite on the last block",
     [](UploadedMatrix& m) { m.negate_block_values(1, MatSeqAIJGetArrayWrite, MatSeqAIJRestoreArrayWrite); }},
    {"MatSetValuesRow",
     [](UploadedMatrix& m) {
       if (rank() == 0) BOTH(MatSetValuesRow, m.A, 0, Scalars(m.pattern.entries[0].size(), factor).data());
       assemble(m.A);
     }},
    {"MatSetRandom", [](UploadedMatrix& m) { BOTH(MatSetRandom, m.A, nullptr); }},
    {"a new preallocation",
     [](UploadedMatrix& m) {
       const Pattern next = stencil(5, 8, 4);
       preallocate(m.A.stock, next);
       preallocate(m.A.graft, next);
       set_values(m.A, next, random_values(4));
     }},
    {"MatHeaderReplace",
     [](UploadedMatrix& m) {
       MatPair next = other(stencil(5, 8, 4));
       CHECK(mult_agrees(next));
       BOTH(MatHeaderReplace, m.A, &next);
     }},
};

TEST_CASE("Every change of values or pattern reaches the device", "[mat]") {
  std::vector<std::string> tried{""};
  if (ranks() == 1 && has_device_memory()) tried.insert(tried.end(), {"csr", "symmetric", "dictionary"});
  if (ranks() == 1 && backend() == "cuda") tried.emplace_back("cusparse");
  for (const std::string& format : tried) {
    for (const Change& change : changes) {
      CAPTURE(format, change.name);
      UploadedMatrix m(format);
      change.make(m);
      CHECK(is_graft(m.A.graft));
      BOTH(MatGetDiagonal, m.A, m.diagonal);
      CHECK(both_ways_agree(m.A));
      CHECK(agree(m.diagonal, 4));
    }
  }
}

TEST_CASE("Scaling and then shifting a matrix that lacks diagonal entries keeps both changes", "[mat]") {
  Random random(5);
  const MatPair A = make_mats(scattered(100, 100, 4, random), random_values(5));
  CHECK(both_ways_agree(A));
  BOTH(MatScale, A, factor);
  BOTH(MatShift, A, scalar(2));
  check_device_operations(A);
}

TEST_CASE("A new pattern with the old sizes and counts is noticed", "[mat]") {
  constexpr PetscInt n = 96;
  const auto cycle = [](PetscInt step) {
    Pattern pattern(n, n);
    for (PetscInt i = 0; i < n; ++i) pattern.add(i, (i + step) % n);
    return pattern;
  };
  const MatPair A = make_mats(cycle(1), random_values(6));
  for (const PetscInt step : {2, 3}) {
    CHECK(both_ways_agree(A));
    preallocate(A.stock, cycle(step));
    preallocate(A.graft, cycle(step));
    set_values(A, cycle(step), random_values(6));
  }
  CHECK(both_ways_agree(A));
}

// Entries anywhere in the matrix, different on each rank, with repeats and with negative indices to be dropped.
struct Coordinates {
  Coordinates(PetscInt size, std::uint64_t seed) : random(seed + rank()) {
    for (PetscInt k = 0; k < 3 * size; ++k) {
      const bool repeat = k % 5 == 4;
      rows.push_back(repeat ? rows[k / 2] : random.below(size + 5) - 5);
      columns.push_back(repeat ? columns[k / 2] : random.below(size + 5) - 5);
    }
    for (PetscInt k = 0; k < size; ++k) {
      rows.push_back(k);
      columns.push_back(k);
    }
  }

  void preallocate(const MatPair& A) const {
    Pair<Indices> i{rows, rows};  // PETSc may sort them.
    Pair<Indices> j{columns, columns};
    BOTH(MatSetPreallocationCOO, A, static_cast<PetscCount>(rows.size()), &i, &j);
  }

  void set_values(const MatPair& A, InsertMode mode) {
    Scalars values;
    for (std::size_t k = 0; k < rows.size(); ++k)
      values.push_back(random.value() + scalar(rows[k] == columns[k] ? 4 : 0));
    BOTH(MatSetValuesCOO, A, values.data(), mode);
  }

  Random random;
  Indices rows;
  Indices columns;
};

TEST_CASE("COO sums repeats and drops negative indices, in a duplicate too", "[mat]") {
  UploadedMatrix m;
  Coordinates coo(m.pattern.rows, 7);
  coo.preallocate(m.A);
  for (const InsertMode mode : {INSERT_VALUES, ADD_VALUES, INSERT_VALUES}) {
    coo.set_values(m.A, mode);
    CHECK(both_ways_agree(m.A, 100));
  }
  CHECK(is_graft(m.A.graft));

  MatPair copy;
  BOTH(MatDuplicate, m.A, MAT_COPY_VALUES, &copy);
  CHECK(mult_agrees(copy, 100));
  coo.preallocate(copy);
  coo.set_values(copy, INSERT_VALUES);
  CHECK(is_graft(copy.graft));
  CHECK(mult_agrees(copy, 100));
  CHECK(mult_agrees(m.A, 100));
}

Scalars first_local_row(Mat A) {
  PetscInt row = 0;
  PetscInt length = 0;
  const PetscScalar* values = nullptr;
  OK(MatGetOwnershipRange(A, &row, nullptr));
  OK(MatGetRow(A, row, &length, nullptr, &values));
  Scalars copy(values, values + length);
  OK(MatRestoreRow(A, row, &length, nullptr, &values));
  return copy;
}

TEST_CASE("Host operations see values set by COO", "[mat]") {
  UploadedMatrix m;
  Coordinates coo(m.pattern.rows, 8);
  coo.preallocate(m.A);
  const auto renew = [&] { coo.set_values(m.A, INSERT_VALUES); };
  renew();
  CHECK(mult_agrees(m.A, 100));

  renew();
  CHECK(agree(first_local_row(m.A.graft), first_local_row(m.A.stock), 8));

  renew();
  const VecPair x = m.device_vector();
  BOTH(MatSOR, m.A, m.device_vector(), 1, SOR_LOCAL_FORWARD_SWEEP, 0, 1, 1, x);
  CHECK(agree(x, 100));

  renew();
  MatPair transpose;
  BOTH(MatTranspose, m.A, MAT_INITIAL_MATRIX, &transpose);
  CHECK(mult_agrees(transpose, 100));

  renew();
  const TemporaryFile file;
  OK(MatView(m.A.graft, file.open_binary(FILE_MODE_WRITE)));
  MatPair viewed{{}, make_empty_mat(m.pattern, MATAIJ)};
  OK(MatLoad(viewed.graft, file.open_binary(FILE_MODE_READ)));
  OK(MatDuplicate(m.A.stock, MAT_COPY_VALUES, viewed.stock.out()));
  CHECK(mult_agrees(viewed, 100));

  renew();
  BOTH(MatZeroRows, m.A, 3, m.some_rows.data(), factor, nullptr, nullptr);
  CHECK(both_ways_agree(m.A, 100));
}

}  // namespace
}  // namespace test
