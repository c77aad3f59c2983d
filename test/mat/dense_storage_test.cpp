// A dense matrix of Graft's shows the host what a stock one would, wherever its values are.
#include <array>

#include "dense_fixtures.hpp"

namespace test {
namespace {

struct Tall {
  Layout rows{41};
  Layout columns{6};
  MatPair A = make_denses(rows, columns, 1);
  Random random{2};
};

struct Square {
  explicit Square(Split split = Split::uneven) : layout(23, split), A(make_denses(layout, layout, 3)) {
    BOTH(MatShift, A, 12);
    move_to_device(A);
  }

  Layout layout;
  MatPair A;
  Random random{4};
};

TEST_CASE_METHOD(Tall, "A dense matrix's array is current from Get to Restore", "[dense]") {
  CHECK(is_dense_graft(A.graft));
  const PetscInt count = rows.local() * columns.size;
  Pair<PetscScalar*> array;
  BOTH(MatDenseGetArray, A, &array);
  CHECK(agree(Scalars(array.graft, array.graft + count), Scalars(array.stock, array.stock + count), exactly));
  array.stock[count - 1] = array.graft[count - 1] = 5;
  BOTH(MatDenseRestoreArray, A, &array);
  BOTH(MatScale, A, 2);
  CHECK(entries_agree(A, exactly));

  move_to_device(A);
  CHECK(traffic(cost_of([&] { BOTH(MatDenseGetArrayWrite, A, &array); })) == 0);
  for (PetscInt i = 0; i < count; ++i) array.stock[i] = array.graft[i] = random.value();
  BOTH(MatDenseRestoreArrayWrite, A, &array);
  move_to_device(A);
  BOTH(MatDenseGetColumn, A, 2, &array);
  Pair<PetscReal> norm;
  BOTH(MatNorm, A, NORM_1, &norm);
  array.stock[0] = array.graft[0] = 7;
  BOTH(MatDenseRestoreColumn, A, &array);
  move_to_device(A);
  set_entry(A, 40, 1, 3);
  move_to_device(A);
  CHECK(entries_agree(A, exactly));
}

TEST_CASE_METHOD(Tall, "A placed array gets the results, and the matrix's own values come back", "[dense]") {
  Scalars values(rows.local() * columns.size);
  std::generate(values.begin(), values.end(), [&] { return random.value(); });
  Pair<Scalars> placed{values, values};
  BOTH(MatDensePlaceArray, A, &placed);
  BOTH(MatScale, A, 3);
  BOTH(MatDenseResetArray, A);
  CHECK(agree(placed));
  CHECK(entries_agree(A, exactly));
  for (Mat side : {static_cast<Mat>(A.stock), static_cast<Mat>(A.graft)}) {
    PetscScalar* given = nullptr;
    OK(PetscMalloc1(values.size(), &given));
    std::copy(values.begin(), values.end(), given);
    OK(MatDenseReplaceArray(side, given));
  }
  BOTH(MatScale, A, 2);
  CHECK(entries_agree(A, exactly));
}

TEST_CASE_METHOD(Tall, "Two matrices can take turns in the columns of one array", "[dense]") {
  const PetscInt ld = 2 * rows.local();
  Pair<Scalars> arrays;
  for (const bool graft : {false, true}) {
    Scalars& array = graft ? arrays.graft : arrays.stock;
    array.resize(ld * columns.size);
    const MatType type = graft ? MATDENSEGRAFT : MATDENSE;
    const OwnedMat upper = make_dense(rows, columns, type, random_values(5), rows.local(), array.data());
    const OwnedMat lower = make_dense(rows, columns, type, random_values(6), rows.local(), &array[rows.local()]);
    OK(MatScale(upper, 2));
    OK(MatAXPY(lower, 4, upper, SAME_NONZERO_PATTERN));
    OK(MatZeroEntries(upper));
  }
  CHECK(agree(arrays));
  CHECK(fails_with(MatDenseSetLDA(A.graft, ld), "leading dimension"));
}

TEST_CASE_METHOD(Tall, "A dense matrix's columns are Graft vectors over its storage", "[dense]") {
  for (const PetscInt gap : {0, 3}) {
    A = make_denses(rows, columns, 7, gap);
    const VecPair y = left_vecs(A, random);
    CHECK(contains(type_of(y.graft), VECGRAFT));
    move_to_device(y);
    Pair<Vec> column;
    const GraftCounters cost = cost_of([&] {
      BOTH(MatDenseGetColumnVec, A, 1, &column);
      CHECK(type_of(column.graft) == type_of(y.graft));
      BOTH(VecAXPY, column, 2, y);
      BOTH(MatDenseRestoreColumnVec, A, 1, &column);
      BOTH(MatDenseGetColumnVecWrite, A, 5, &column);
      BOTH(VecCopy, y, column);
      BOTH(MatDenseRestoreColumnVecWrite, A, 5, &column);
      BOTH(MatGetColumnVector, A, y, 1);
    });
    CHECK(traffic(cost) == 0);
    CHECK(agree(y));
    for (PetscInt j = 0; j < columns.size; ++j) {
      Pair<PetscReal> norm;
      BOTH(MatDenseGetColumnVecRead, A, j, &column);
      BOTH(VecNorm, column, NORM_2, &norm);
      CHECK(agree(norm, rows.size));
      Vec second = nullptr;
      CHECK(fails_with(MatDenseGetColumnVec(A.graft, 0, &second), "MatDenseRestoreColumnVec"));
      BOTH(MatDenseRestoreColumnVecRead, A, j, &column);
    }
    CHECK(entries_agree(A));
  }
}

TEST_CASE_METHOD(Tall, "A dense submatrix is a view, on the device and on the host", "[dense]") {
  for (const auto& [top, bottom, left, right] : std::vector<std::array<PetscInt, 4>>{
           {0, 41, 1, 4}, {0, 41, 3, 6}, {3, 39, 0, 2}, {30, 35, 2, 5}, {0, 41, 2, 2}}) {
    CAPTURE(top, bottom, left, right);
    Pair<Mat> part;
    move_to_device(A);
    const GraftCounters cost = cost_of([&, top = top, bottom = bottom, left = left, right = right] {
      BOTH(MatDenseGetSubMatrix, A, top, bottom, left, right, &part);
      BOTH(MatScale, part, 2);
    });
    CHECK(traffic(cost) == 0);
    CHECK(is_dense_graft(part.graft));
    if (right > left) BOTH(MatSetValue, part, 1, 1, 9, INSERT_VALUES);
    BOTH(MatAssemblyBegin, part, MAT_FINAL_ASSEMBLY);
    BOTH(MatAssemblyEnd, part, MAT_FINAL_ASSEMBLY);
    if (top == 30) BOTH(MatZeroEntries, part);
    BOTH(MatDenseRestoreSubMatrix, A, &part);
    CHECK(entries_agree(A, exactly));
  }
}

TEST_CASE_METHOD(Square, "Operations that stay on the host see a dense matrix's values", "[dense]") {
  const auto on_device = [&]() -> const MatPair& { return move_to_device(A), A; };
  const VecPair v = left_vecs(A, random);
  BOTH(MatGetDiagonal, on_device(), v);
  CHECK(agree(v));
  MatPair B;
  BOTH(MatTranspose, on_device(), MAT_INITIAL_MATRIX, &B);
  CHECK(is_dense_graft(B.graft));
  CHECK(entries_agree(B, exactly));
  const Indices some{layout.begin, layout.end - 1};
  const OwnedIS chosen = make_is(layout.comm, some);
  const OwnedIS far = make_is(PETSC_COMM_SELF, {1, 9, 22});
  IS wanted = far;
  MatPair part;
  Pair<Mat*> parts;
  for (const MatReuse reuse : {MAT_INITIAL_MATRIX, MAT_REUSE_MATRIX}) {
    BOTH(MatScale, A, 2);
    BOTH(MatCreateSubMatrix, A, chosen, chosen, reuse, &part);
    move_to_device(part);
    CHECK(entries_agree(part, exactly));
    BOTH(MatCreateSubMatrices, on_device(), 1, &wanted, &wanted, reuse, &parts);
    for (Mat side : {*parts.stock, *parts.graft}) OK(MatScale(side, 4));
    CHECK(agree(entries_of(*parts.graft).values, entries_of(*parts.stock).values, exactly));
  }
  BOTH(MatDestroyMatrices, 1, &parts);
  Pair<Mat> block;
  BOTH(MatGetDiagonalBlock, on_device(), &block);
  BOTH(MatScale, A, 0.25);
  BOTH(MatScale, block, 2);
  CHECK(agree(entries_of(block.graft).values, entries_of(block.stock).values, exactly));
  BOTH(MatZeroRows, on_device(), 1, some.data(), 0, nullptr, nullptr);
  CHECK(entries_agree(A, exactly));
}

TEST_CASE_METHOD(Tall, "A dense matrix is transposed in place, viewed and loaded", "[dense]") {
  BOTH(MatTranspose, A, MAT_INPLACE_MATRIX, &A);
  CHECK(is_dense_graft(A.graft));
  CHECK(both_ways_agree(A, rows.size));
  move_to_device(A);
  const TemporaryFile file;
  OK(MatView(A.graft, file.open_binary(FILE_MODE_WRITE)));
  A.graft = make_dense(columns, rows, MATDENSEGRAFT, random_values(8));
  move_to_device(A);
  OK(MatLoad(A.graft, file.open_binary(FILE_MODE_READ)));
  CHECK(is_dense_graft(A.graft));
  move_to_device(A);
  const auto values_in = [](Mat side) {
    const std::string text = viewed(PETSC_COMM_WORLD, [&](PetscViewer viewer) { OK(MatView(side, viewer)); });
    return text.substr(text.find('\n', text.find("type")));
  };
  CHECK(values_in(A.graft) == values_in(A.stock));
}

TEST_CASE("A dense matrix is factored and relaxed as a stock one", "[dense][serial]") {
  for (const std::string type : {PCLU, PCCHOLESKY, PCQR, PCSOR}) {
    for (const bool in_place : {false, true}) {
      CAPTURE(type, in_place);
      Square system;
      const VecPair b = left_vecs(system.A, system.random);
      const VecPair x = duplicate(b);
      Pair<Handle<PC, PCDestroy>> pc;
      BOTH(PCCreate, PETSC_COMM_WORLD, &pc);
      BOTH(PCSetType, pc, type.c_str());
      BOTH(PCFactorSetUseInPlace, pc, in_place ? PETSC_TRUE : PETSC_FALSE);
      BOTH(PCSetOperators, pc, system.A, system.A);
      BOTH(PCApply, pc, b, x);
      CHECK(agree(x, system.layout.size));
    }
  }
}

TEST_CASE_METHOD(Tall, "Dense matrices convert both ways", "[dense]") {
  for (const std::string other : {MATDENSE, MATAIJ, MATAIJGRAFT}) {
    CAPTURE(other);
    OwnedMat away;
    OwnedMat back;
    for (const MatReuse reuse : {MAT_INITIAL_MATRIX, MAT_REUSE_MATRIX}) {
      BOTH(MatScale, A, 2);
      OK(MatConvert(A.graft, other.c_str(), reuse, away.out()));
      CHECK(type_of(away).substr(3) == other);
      OK(MatConvert(away, MATDENSEGRAFT, reuse, back.out()));
      CHECK(is_dense_graft(back));
      OK(MatScale(back, -1));
      OK(MatScale(back, -1));
      CHECK(agree(entries_of(back).values, entries_of(A.stock).values, exactly));
    }
    for (const std::string& type : {other, std::string(MATDENSEGRAFT)}) {
      move_to_device(A);
      OK(MatConvert(A.graft, type.c_str(), MAT_INPLACE_MATRIX, A.graft.out()));
      CHECK(type_of(A.graft).substr(3) == type);
      CHECK(both_ways_agree(A, rows.size));
      CHECK(entries_agree(A, exactly));
    }
  }
}

TEST_CASE_METHOD(Tall, "Dense matrices of both kinds copy and add to each other", "[dense]") {
  const MatPair B = make_denses(rows, columns, 9, 2);
  OK(MatAXPY(A.graft, 2, B.stock, SAME_NONZERO_PATTERN));
  OK(MatAXPY(A.stock, 2, B.graft, SAME_NONZERO_PATTERN));
  CHECK(entries_agree(A));
  move_to_device(A);
  move_to_device(B);
  OK(MatCopy(A.graft, B.stock, SAME_NONZERO_PATTERN));
  OK(MatCopy(A.stock, B.graft, SAME_NONZERO_PATTERN));
  CHECK(entries_agree(B));
}

}  // namespace
}  // namespace test
