// GraftMatGather and GraftVecGather.
#include "mat_fixtures.hpp"

namespace test {
namespace {

std::vector<PetscMPIInt> roots() { return {GRAFT_ALL_RANKS, 0, ranks() / 2}; }

bool receives(PetscMPIInt root) { return root == GRAFT_ALL_RANKS || root == rank(); }

Scalars all_entries(Mat A) {
  PetscInt rows = 0;
  PetscInt columns = 0;
  OK(MatGetSize(A, &rows, &columns));
  Scalars values(static_cast<std::size_t>(rows * columns));
  for (PetscInt i = 0; i < rows * columns; ++i) OK(MatGetValue(A, i / columns, i % columns, &values[i]));
  return values;
}

void check_gather(Mat A, Mat expected, const std::string& type) {
  for (const PetscMPIInt root : roots()) {
    CAPTURE(root, type_of(A));
    OwnedMat whole;
    OK(GraftMatGather(A, root, whole.out()));
    CHECK((whole != nullptr) == receives(root));
    if (whole == nullptr) continue;
    CHECK(type_of(whole) == type);
    CHECK(agree(all_entries(whole), all_entries(expected), exactly));
  }
}

TEST_CASE("A gathered vector has the device's values, and costs each rank one download of its part", "[gather]") {
  Random random(1);
  for (const Split split : {Split::uneven, Split::gap}) {
    for (const PetscMPIInt root : roots()) {
      const Layout layout(60, split, 3);
      const VecPair v = make_vecs(layout, random);
      BOTH(VecScale, v, scalar(-2));
      OwnedVec whole;
      const GraftCounters cost = cost_of([&] { OK(GraftVecGather(v.graft, root, whole.out())); });
      CHECK(cost.bytes_to_host == (has_device_memory() ? layout.local() * scalar_bytes : 0));
      CHECK(cost.host_fallbacks == 0);

      OwnedScatter to_all;
      OwnedVec expected;
      OK(VecScatterCreateToAll(v.stock, to_all.out(), expected.out()));
      OK(VecScatterBegin(to_all, v.stock, expected, INSERT_VALUES, SCATTER_FORWARD));
      OK(VecScatterEnd(to_all, v.stock, expected, INSERT_VALUES, SCATTER_FORWARD));
      CHECK((whole != nullptr) == receives(root));
      if (whole == nullptr) continue;
      CHECK(type_of(whole) == VECSEQGRAFT);
      CHECK(agree(local_values(whole), local_values(expected), exactly));
    }
  }
}

TEST_CASE("A gathered matrix has the current values, for any distribution", "[gather]") {
  Random random(2);
  for (const Pattern& pattern : {scattered(17, 11, 5, random), Pattern(4, 6), Pattern(0, 3)}) {
    for (const Split split : {Split::uneven, Split::gap}) {
      const MatPair A = make_mats(pattern, random_values(1), split);
      CHECK(mult_agrees(A));
      set_values(A, pattern, random_values(2));
      const OwnedMat expected = make_mat(pattern, random_values(2), MATSEQAIJ, Split::serial);
      check_gather(A.graft, expected, MATSEQAIJGRAFT);
      OwnedMat dense;
      OK(MatConvert(A.stock, MATDENSE, MAT_INITIAL_MATRIX, dense.out()));
      check_gather(dense, expected, MATSEQDENSE);
    }
  }
}

TEST_CASE("Stock sparse matrices gather as AIJ, with both triangles", "[gather]") {
  Random random(3);
  const Pattern pattern = blocked(banded(9, 4, 1, random), 2, true);
  const Values values = symmetric(diffusion_values(1));
  const OwnedMat A = make_mat(pattern, values, MATAIJ);
  const OwnedMat expected = make_mat(pattern, values, MATSEQAIJ, Split::serial);
  OK(MatSetOption(A, MAT_SYMMETRIC, PETSC_TRUE));
  for (const MatType type : {MATAIJ, MATBAIJ, MATSBAIJ}) {
    OwnedMat converted;
    OK(MatConvert(A, type, MAT_INITIAL_MATRIX, converted.out()));
    check_gather(converted, expected, MATSEQAIJ);
  }
}

TEST_CASE("A gather refuses bad input on every rank", "[gather]") {
  const Pattern pattern = stencil(3, 2, 2);
  const OwnedMat A = make_mat(pattern, random_values(1), MATAIJGRAFT);
  OwnedMat whole;
  CHECK(fails_with(GraftMatGather(A, ranks(), whole.out()), "cannot gather on rank"));
  if (ranks() > 1) CHECK(fails_with(GraftMatGather(A, rank(), whole.out()), "different roots"));
  CHECK(fails_with(GraftMatGather(make_empty_mat(pattern, MATSHELL), 0, whole.out()), PETSC_ERR_SUP, "is shell"));
  if (rank() == 0) OK(MatSetValue(A, 0, 0, 1, INSERT_VALUES));
  CHECK(fails_with(GraftMatGather(A, 0, whole.out()), "assembled"));
  assemble(A);
}

}  // namespace
}  // namespace test
