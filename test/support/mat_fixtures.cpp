#include "mat_fixtures.hpp"

namespace test {
namespace {

Verdict product_agrees(PetscErrorCode (*multiply)(Mat, Vec, Vec), const MatPair& A, const VecPair& x, const VecPair& y,
                       PetscInt terms) {
  BOTH(VecSet, y, scalar(not_a_number));  // A product must not read its output.
  BOTH(multiply, A, x, y);
  return agree(y, terms);
}

void check_with_addend(PetscErrorCode (*multiply_add)(Mat, Vec, Vec, Vec), const MatPair& A, const VecPair& x,
                       const VecPair& addend, PetscInt terms) {
  const VecPair sum = duplicate(addend);
  BOTH(VecSet, sum, scalar(not_a_number));
  BOTH(multiply_add, A, x, addend, sum);
  CHECK(agree(sum, terms));
  BOTH(VecCopy, addend, sum);
  BOTH(multiply_add, A, x, sum, sum);
  CHECK(agree(sum, terms));
}

}  // namespace

void Pattern::add(PetscInt row, PetscInt column) {
  Indices& line = entries[row];
  if (line.empty() || line.back() < column) return line.push_back(column);
  const auto place = std::lower_bound(line.begin(), line.end(), column);
  if (*place != column) line.insert(place, column);
}

PetscInt Pattern::nonzeros() const {
  std::size_t count = 0;
  for (const Indices& line : entries) count += line.size();
  return static_cast<PetscInt>(count);
}

PetscInt Pattern::longest_line() const {
  Indices in_column(columns);
  PetscInt longest = 0;
  for (const Indices& line : entries) {
    longest = std::max(longest, static_cast<PetscInt>(line.size()));
    for (const PetscInt column : line) longest = std::max(longest, ++in_column[column]);
  }
  return longest;
}

Pattern scattered(PetscInt rows, PetscInt columns, PetscInt longest, Random& random) {
  Pattern pattern(rows, columns);
  for (PetscInt i = 0; i < rows && columns > 0; ++i) {
    for (PetscInt k = random.below(longest + 1); k > 0; --k) pattern.add(i, random.below(columns));
  }
  return pattern;
}

Pattern banded(PetscInt size, PetscInt reach, PetscInt pairs, Random& random) {
  Pattern pattern(size, size);
  for (PetscInt i = 0; i < size; ++i) {
    pattern.add(i, i);
    for (PetscInt k = 0; k < pairs; ++k) {
      const PetscInt j = i + 1 + random.below(reach);
      if (j >= size) continue;
      pattern.add(i, j);
      pattern.add(j, i);
    }
  }
  return pattern;
}

Pattern stencil(PetscInt nx, PetscInt ny, PetscInt nz, bool box) {
  Pattern pattern(nx * ny * nz, nx * ny * nz);
  for (PetscInt neighbour = 0; neighbour < 27; ++neighbour) {
    const PetscInt dx = neighbour % 3 - 1;
    const PetscInt dy = neighbour / 3 % 3 - 1;
    const PetscInt dz = neighbour / 9 - 1;
    if (!box && dx * dx + dy * dy + dz * dz > 1) continue;
    for (PetscInt i = 0; i < pattern.rows; ++i) {
      const PetscInt x = i % nx + dx;
      const PetscInt y = i / nx % ny + dy;
      const PetscInt z = i / (nx * ny) + dz;
      if (0 <= x && x < nx && 0 <= y && y < ny && 0 <= z && z < nz) pattern.add(i, x + nx * (y + ny * z));
    }
  }
  return pattern;
}

Pattern blocked(const Pattern& nodes, PetscInt block, bool declared) {
  Pattern pattern(nodes.rows * block, nodes.columns * block);
  if (declared) pattern.block = block;
  for (PetscInt i = 0; i < pattern.rows; ++i) {
    for (const PetscInt node : nodes.entries[i / block]) {
      for (PetscInt k = 0; k < block; ++k) pattern.add(i, node * block + k);
    }
  }
  return pattern;
}

Values random_values(std::uint64_t seed) {
  return [random = Random(seed)](PetscInt i, PetscInt j) { return random.keyed(i, j).value(); };
}

Values whole_values(std::uint64_t seed) {
  return [random = Random(seed)](PetscInt i, PetscInt j) { return random.keyed(i, j).whole_number(); };
}

Values few_values(PetscInt distinct, std::uint64_t seed) {
  return [distinct, random = Random(seed)](PetscInt i, PetscInt j) {
    return random.keyed(-1, random.keyed(i, j).below(distinct)).value();
  };
}

Values symmetric(const Values& values) {
  return [values](PetscInt i, PetscInt j) { return i < j ? values(i, j) : values(j, i); };
}

Values diffusion_values(std::uint64_t seed) {
  return [random = Random(seed)](PetscInt i, PetscInt j) {
    const double noise = random.keyed(i, j).real();
    return scalar(i == j ? 6.1 + 0.1 * noise : -0.95 + 0.05 * noise);
  };
}

OwnedMat make_empty_mat(const Pattern& pattern, MatType type, Split split, const std::string& format) {
  const Layout rows(pattern.rows, split, pattern.block);
  const Layout columns(pattern.columns, split, pattern.block);
  OwnedMat A;
  OK(MatCreate(rows.comm, A.out()));
  OK(MatSetSizes(A, rows.local(), columns.local(), rows.size, columns.size));
  if (pattern.block > 1) OK(MatSetBlockSize(A, pattern.block));
  OK(MatSetType(A, type));
  if (!format.empty()) {
    const ScopedOption forced("-forced_mat_graft_format", format);
    OK(MatSetOptionsPrefix(A, "forced_"));
    OK(MatSetFromOptions(A));
  }
  return A;
}

void preallocate(Mat A, const Pattern& pattern) {
  PetscLayout rows = nullptr;
  PetscLayout columns = nullptr;
  OK(MatGetLayouts(A, &rows, &columns));
  OK(PetscLayoutSetUp(rows));
  OK(PetscLayoutSetUp(columns));
  Indices inside(rows->n);
  Indices outside(rows->n);
  for (PetscInt i = 0; i < rows->n; ++i) {
    for (const PetscInt j : pattern.entries[rows->rstart + i]) {
      ++(columns->rstart <= j && j < columns->rend ? inside : outside)[i];
    }
  }
  OK(MatSeqAIJSetPreallocation(A, 0, inside.data()));
  OK(MatMPIAIJSetPreallocation(A, 0, inside.data(), 0, outside.data()));
  // Block matrices find their room as they go.
  if (contains(type_of(A), MATBAIJ)) OK(MatSetUp(A));
  if (contains(type_of(A), MATSBAIJ)) OK(MatSetOption(A, MAT_IGNORE_LOWER_TRIANGULAR, PETSC_TRUE));
  OK(MatSetOption(A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
}

void set_values(Mat A, const Pattern& pattern, const Values& values) {
  PetscInt begin = 0;
  PetscInt end = 0;
  OK(MatGetOwnershipRange(A, &begin, &end));
  Scalars row;
  for (PetscInt i = begin; i < end; ++i) {
    const Indices& columns = pattern.entries[i];
    row.clear();
    for (const PetscInt j : columns) row.push_back(values(i, j));
    OK(MatSetValues(A, 1, &i, static_cast<PetscInt>(columns.size()), columns.data(), row.data(), INSERT_VALUES));
  }
  assemble(A);
}

void set_values(const MatPair& A, const Pattern& pattern, const Values& values) {
  set_values(A.stock, pattern, values);
  set_values(A.graft, pattern, values);
}

void set_entry(const MatPair& A, PetscInt row, PetscInt column, PetscScalar value) {
  PetscInt begin = 0;
  PetscInt end = 0;
  OK(MatGetOwnershipRange(A.stock, &begin, &end));
  if (begin <= row && row < end) BOTH(MatSetValues, A, 1, &row, 1, &column, &value, INSERT_VALUES);
  assemble(A);
}

void assemble(Mat A) {
  OK(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  OK(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
}

void assemble(const MatPair& A) {
  assemble(A.stock);
  assemble(A.graft);
}

OwnedMat make_mat(const Pattern& pattern, const Values& values, MatType type, Split split, const std::string& format) {
  OwnedMat A = make_empty_mat(pattern, type, split, format);
  preallocate(A, pattern);
  set_values(A, pattern, values);
  return A;
}

MatPair make_mats(const Pattern& pattern, const Values& values, Split split, const std::string& format) {
  return {make_mat(pattern, values, MATAIJ, split), make_mat(pattern, values, MATAIJGRAFT, split, format)};
}

VecPair right_vecs(const MatPair& A, Random& random) {
  VecPair x;
  BOTH(MatCreateVecs, A, &x, nullptr);
  randomize(x, random);
  return x;
}

VecPair left_vecs(const MatPair& A, Random& random) {
  VecPair y;
  BOTH(MatCreateVecs, A, nullptr, &y);
  randomize(y, random);
  return y;
}

std::vector<Mat> blocks_of(Mat A) {
  if (!contains(type_of(A), "mpi")) return {A};
  Mat diagonal = nullptr;
  Mat off_diagonal = nullptr;
  OK(MatMPIAIJGetSeqAIJ(A, &diagonal, &off_diagonal, nullptr));
  return {diagonal, off_diagonal};
}

Verdict is_graft(Mat A) {
  if (!contains(type_of(A), MATAIJGRAFT)) return {"the type is " + type_of(A)};
  for (Mat block : blocks_of(A)) {
    if (type_of(block) != MATSEQAIJGRAFT) return {"a block's type is " + type_of(block)};
  }
  return {};
}

Format format_of(Mat A) {
  const char* name = nullptr;
  PetscReal bytes = 0;
  OK(GraftMatGetFormat(A, &name, &bytes));
  return {name, bytes};
}

std::vector<std::string> formats() {
  if (!has_device_memory()) return {"auto"};
  std::vector<std::string> names{"auto",     "tune",  "csr",       "sell",       "narrow",
                                 "diagonal", "block", "symmetric", "dictionary", "packed"};
  if (backend() == "cuda") names.emplace_back("cusparse");
  if (backend() == "kokkos") names.emplace_back("kokkos");
  return names;
}

Verdict mult_agrees(const MatPair& A, PetscInt terms) {
  Random random(1);
  const VecPair x = right_vecs(A, random);
  return product_agrees(MatMult, A, x, left_vecs(A, random), terms);
}

Verdict both_ways_agree(const MatPair& A, PetscInt terms) {
  Random random(2);
  const VecPair y = left_vecs(A, random);
  const Verdict forward = mult_agrees(A, terms);
  const Verdict backward = product_agrees(MatMultTranspose, A, y, right_vecs(A, random), terms);
  if (!forward) return {"MatMult: " + forward.fault};
  return {backward ? "" : "MatMultTranspose: " + backward.fault};
}

void check_device_operations(const MatPair& A, PetscInt terms) {
  Random random(3);
  const VecPair x = right_vecs(A, random);
  const VecPair y = left_vecs(A, random);
  const VecPair like_x = duplicate(x);
  const VecPair like_y = duplicate(y);

  CHECK(product_agrees(MatMult, A, x, like_y, terms));
  CHECK(product_agrees(MatMultTranspose, A, y, like_x, terms));
  CHECK(product_agrees(MatMultHermitianTranspose, A, y, like_x, terms));
  for (const auto multiply_add : {MatMultTransposeAdd, MatMultHermitianTransposeAdd}) {
    INFO((multiply_add == MatMultTransposeAdd ? "MatMultTransposeAdd" : "MatMultHermitianTransposeAdd"));
    check_with_addend(multiply_add, A, y, x, terms);
  }
  check_with_addend(MatMultAdd, A, x, y, terms);

  BOTH(VecSet, like_y, scalar(not_a_number));
  BOTH(MatResidual, A, y, x, like_y);
  CHECK(agree(like_y, terms));

  PetscBool square = PETSC_FALSE;
  OK(MatHasCongruentLayouts(A.stock, &square));
  if (square == PETSC_TRUE) {
    BOTH(VecSet, like_y, scalar(not_a_number));
    BOTH(MatGetDiagonal, A, like_y);
    CHECK(agree(like_y));
  }
  CHECK(agree(x, exactly));
  CHECK(agree(y, exactly));
}

}  // namespace test
