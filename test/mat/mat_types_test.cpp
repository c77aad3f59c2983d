// However a Graft matrix comes to be, it has the type and runs on the device.
#include "mat_fixtures.hpp"

namespace test {
namespace {

// A type's name can survive the loss of its operations, so this also watches where the product runs.
void check_in_force(const MatPair& A) {
  CHECK(is_graft(A.graft));
  CHECK(both_ways_agree(A));
  Random random(1);
  const VecPair x = right_vecs(A, random);
  const VecPair y = left_vecs(A, random);
  CHECK(contains(type_of(x.graft), VECGRAFT));
  CHECK(contains(type_of(y.graft), VECGRAFT));
  move_to_device(x);
  const GraftCounters cost = cost_of([&] { OK(MatMult(A.graft, x.graft, y.graft)); });
  CHECK(cost.host_fallbacks == 0);
  if (has_device_memory()) CHECK(cost.kernel_launches > 0);
}

struct Stencil {
  Pattern pattern = stencil(6, 5, 6);
  Values values = random_values(1);
  MatPair A = make_mats(pattern, values);
};

TEST_CASE_METHOD(Stencil, "The matrix type follows the communicator, or is named outright", "[mat]") {
  CHECK(type_of(A.graft) == (ranks() == 1 ? MATSEQAIJGRAFT : MATMPIAIJGRAFT));
  check_in_force(A);

  A.graft = make_mat(pattern, values, MATMPIAIJGRAFT);
  CHECK(type_of(A.graft) == MATMPIAIJGRAFT);
  check_in_force(A);
  check_device_operations(A);
}

TEST_CASE_METHOD(Stencil, "Graft's operations outlast MatSetUp", "[mat]") {
  for (const bool preallocated : {true, false}) {
    CAPTURE(preallocated);
    A.graft = make_empty_mat(pattern, MATAIJGRAFT);
    OK(MatSetUp(A.graft));
    if (preallocated) preallocate(A.graft, pattern);
    OK(MatSetOption(A.graft, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
    set_values(A.graft, pattern, values);
    check_in_force(A);
  }
}

TEST_CASE_METHOD(Stencil, "MatSetRandom fills a matrix that is only preallocated", "[mat]") {
  A.graft = make_empty_mat(pattern, MATAIJGRAFT);
  OK(MatSeqAIJSetPreallocation(A.graft, 3, nullptr));
  OK(MatMPIAIJSetPreallocation(A.graft, 3, nullptr, 2, nullptr));
  OK(MatSetRandom(A.graft, nullptr));
  A.stock.reset();
  OK(MatConvert(A.graft, MATAIJ, MAT_INITIAL_MATRIX, A.stock.out()));
  check_in_force(A);
}

TEST_CASE_METHOD(Stencil, "A matrix made from arrays takes the type from the options", "[mat]") {
  const Layout layout(pattern.rows);
  Indices starts{0};
  Indices columns;
  Scalars entries;
  for (PetscInt i = layout.begin; i < layout.end; ++i) {
    for (const PetscInt j : pattern.entries[i]) {
      columns.push_back(j);
      entries.push_back(values(i, j));
    }
    starts.push_back(static_cast<PetscInt>(columns.size()));
  }
  const PetscInt n = layout.local();
  A.graft.reset();
  OK(MatCreateMPIAIJWithArrays(layout.comm, n, n, layout.size, layout.size, starts.data(), columns.data(),
                               entries.data(), A.graft.out()));
  {
    const ScopedOption chosen("-mat_type", MATAIJGRAFT);
    OK(MatSetFromOptions(A.graft));
  }
  CHECK(type_of(A.graft) == MATMPIAIJGRAFT);
  check_in_force(A);

  for (PetscScalar& entry : entries) entry = -entry;
  OK(MatUpdateMPIAIJWithArray(A.graft, entries.data()));
  OK(MatScale(A.stock, -1));
  check_in_force(A);
}

TEST_CASE_METHOD(Stencil, "Conversion to a new matrix works both ways, and may be repeated", "[mat]") {
  MatPair converted;
  CHECK(mult_agrees(A));
  for (const MatReuse reuse : {MAT_INITIAL_MATRIX, MAT_REUSE_MATRIX}) {
    CAPTURE(reuse);
    OK(MatConvert(A.stock, MATAIJGRAFT, reuse, converted.graft.out()));
    OK(MatConvert(A.graft, MATAIJ, reuse, converted.stock.out()));
    CHECK(type_of(converted.stock) == type_of(A.stock));
    check_in_force(converted);
    BOTH(MatScale, A, scalar(-0.5));
    CHECK(mult_agrees(converted));
  }
  check_in_force(A);
}

TEST_CASE_METHOD(Stencil, "Conversion in place works both ways, and keeps the handle", "[mat]") {
  Mat handle = A.graft;
  for (int round = 0; round < 2; ++round) {
    CHECK(both_ways_agree(A));
    OK(MatConvert(A.graft, MATAIJ, MAT_INPLACE_MATRIX, A.graft.out()));
    CHECK(type_of(A.graft) == type_of(A.stock));
    BOTH(MatShift, A, scalar(0.5));
    CHECK(both_ways_agree(A));
    OK(MatConvert(A.graft, MATAIJGRAFT, MAT_INPLACE_MATRIX, A.graft.out()));
    CHECK(static_cast<Mat>(A.graft) == handle);
    check_in_force(A);
  }
}

TEST_CASE_METHOD(Stencil, "Conversion works to and from types other than AIJ", "[mat]") {
  for (const MatType type : {MATDENSE, MATBAIJ}) {
    CAPTURE(type);
    MatPair there;
    MatPair back;
    BOTH(MatConvert, A, type, MAT_INITIAL_MATRIX, &there);
    CHECK(mult_agrees(there));
    OK(MatConvert(there.stock, MATAIJ, MAT_INITIAL_MATRIX, back.stock.out()));
    OK(MatConvert(there.graft, MATAIJGRAFT, MAT_INITIAL_MATRIX, back.graft.out()));
    check_in_force(back);
  }
}

TEST_CASE_METHOD(Stencil, "A duplicate keeps the type and goes its own way", "[mat]") {
  CHECK(both_ways_agree(A));
  for (const MatDuplicateOption kind : {MAT_COPY_VALUES, MAT_DO_NOT_COPY_VALUES, MAT_SHARE_NONZERO_PATTERN}) {
    CAPTURE(kind);
    MatPair copy;
    BOTH(MatDuplicate, A, kind, &copy);
    check_in_force(copy);
    set_values(copy, pattern, random_values(2));
    BOTH(MatScale, A, scalar(-1));
    CHECK(mult_agrees(copy));
    CHECK(mult_agrees(A));
  }
  MatPair heir;
  BOTH(MatDuplicate, A, MAT_COPY_VALUES, &heir);
  A = {};
  CHECK(both_ways_agree(heir));
}

TEST_CASE_METHOD(Stencil, "Stock and Graft read each other's matrix files", "[mat]") {
  const Pair<TemporaryFile> file;
  CHECK(mult_agrees(A));
  OK(MatView(A.stock, file.stock.open_binary(FILE_MODE_WRITE)));
  OK(MatView(A.graft, file.graft.open_binary(FILE_MODE_WRITE)));

  MatPair fresh;
  BOTH(MatCreate, PETSC_COMM_WORLD, &fresh);
  OK(MatSetType(fresh.stock, MATAIJ));
  OK(MatSetType(fresh.graft, MATAIJGRAFT));
  MatPair uploaded = make_mats(stencil(5, 6, 6), random_values(3));
  CHECK(both_ways_agree(uploaded));
  for (const MatPair* loaded : {&fresh, &uploaded}) {
    OK(MatLoad(loaded->stock, file.graft.open_binary(FILE_MODE_READ)));
    OK(MatLoad(loaded->graft, file.stock.open_binary(FILE_MODE_READ)));
    check_in_force(*loaded);
  }
  OK(PetscOptionsClearValue(nullptr, "-matload_block_size"));  // left behind by the .info files
}

TEST_CASE_METHOD(Stencil, "A submatrix keeps the type and follows its parent when extracted again", "[mat]") {
  const Layout layout(pattern.rows);
  OwnedIS rows;
  OwnedIS columns;
  OK(ISCreateStride(layout.comm, layout.local() / 2, layout.begin, 2, rows.out()));
  OK(ISCreateStride(layout.comm, layout.local() - 3, layout.begin + 1, 1, columns.out()));
  MatPair part;
  for (const MatReuse reuse : {MAT_INITIAL_MATRIX, MAT_REUSE_MATRIX}) {
    CAPTURE(reuse);
    BOTH(MatCreateSubMatrix, A, rows, columns, reuse, &part);
    check_in_force(part);
    set_values(A, pattern, random_values(4));
  }
}

TEST_CASE_METHOD(Stencil, "Sequential submatrices keep the type and follow their parent", "[mat]") {
  const OwnedIS chosen = make_is(PETSC_COMM_SELF, {0, 1, 2, 6, 30, 90, 91, 120, 179});
  IS list = chosen;
  Pair<Mat*> parts;
  for (const MatReuse reuse : {MAT_INITIAL_MATRIX, MAT_REUSE_MATRIX}) {
    CAPTURE(reuse);
    BOTH(MatCreateSubMatrices, A, 1, &list, &list, reuse, &parts);
    MatPair part;
    *part.stock.out() = parts.stock[0];
    *part.graft.out() = parts.graft[0];
    OK(PetscObjectReference(part.stock.object()));
    OK(PetscObjectReference(part.graft.object()));
    check_in_force(part);
    set_values(A, pattern, random_values(5));
  }
  BOTH(MatDestroySubMatrices, 1, &parts);
}

TEST_CASE_METHOD(Stencil, "A transpose keeps the type and follows its source when made again", "[mat]") {
  MatPair transpose;
  for (const MatReuse reuse : {MAT_INITIAL_MATRIX, MAT_REUSE_MATRIX}) {
    CAPTURE(reuse);
    BOTH(MatTranspose, A, reuse, &transpose);
    check_in_force(transpose);
    set_values(A, pattern, random_values(6));
  }
}

TEST_CASE("A DMDA makes Graft matrices and vectors", "[mat]") {
  constexpr PetscInt fields = 2;
  Pair<OwnedDM> grid;
  BOTH(DMDACreate2d, PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_PERIODIC, DMDA_STENCIL_BOX, 12, 9, PETSC_DECIDE,
       PETSC_DECIDE, fields, 1, nullptr, nullptr, &grid);
  {
    const ScopedOption mat_type("-dm_mat_type", MATAIJGRAFT);
    const ScopedOption vec_type("-dm_vec_type", VECGRAFT);
    OK(DMSetFromOptions(grid.graft));
  }
  BOTH(DMSetUp, grid);
  MatPair A;
  BOTH(DMCreateMatrix, grid, &A);
  CHECK(mult_agrees(A));

  DMDALocalInfo mine;
  OK(DMDAGetLocalInfo(grid.stock, &mine));
  Random random(7 + rank());
  for (PetscInt k = 0; k < mine.xm * mine.ym; ++k) {
    const MatStencil node{0, mine.ys + k / mine.xm, mine.xs + k % mine.xm, 0};
    const MatStencil above{0, node.j + 1, node.i, 0};
    for (const MatStencil& column : {node, above}) {
      const Scalars block{random.value(), random.value(), random.value(), random.value()};
      BOTH(MatSetValuesBlockedStencil, A, 1, &node, 1, &column, block.data(), ADD_VALUES);
    }
  }
  assemble(A);
  check_in_force(A);

  VecPair x;
  BOTH(DMCreateGlobalVector, grid, &x);
  CHECK(contains(type_of(x.graft), VECGRAFT));
  const VecPair y = duplicate(x);
  randomize(x, random);
  BOTH(MatMult, A, x, y);
  CHECK(agree(y, short_rows));
}

TEST_CASE("Blocks and vectors keep the matrix's block size", "[mat]") {
  const MatPair A = make_mats(blocked(stencil(5, 4, 3), 2, true), random_values(8));
  check_in_force(A);
  const Pair<std::vector<Mat>> blocks{blocks_of(A.stock), blocks_of(A.graft)};
  for (std::size_t k = 0; k < blocks.stock.size(); ++k) {
    Pair<Indices> sizes{Indices(2), Indices(2)};
    OK(MatGetBlockSizes(blocks.stock[k], &sizes.stock.front(), &sizes.stock.back()));
    OK(MatGetBlockSizes(blocks.graft[k], &sizes.graft.front(), &sizes.graft.back()));
    CHECK(sizes.graft == sizes.stock);
  }
  Random random(8);
  PetscInt block = 0;
  OK(VecGetBlockSize(right_vecs(A, random).graft, &block));
  CHECK(block == 2);
}

}  // namespace
}  // namespace test
