// PETSc's code that asks for AIJ by its exact name.
#include <petsc/private/matimpl.h>

#include "ksp_fixtures.hpp"
#include "mat_comparison.hpp"

namespace test {
namespace {

struct Grid {
  MatPair A = make_mats(stencil(7, 6, 5), symmetric(diffusion_values(1)));
};

Indices indices_of(IS set) {
  PetscInt count = 0;
  const PetscInt* list = nullptr;
  OK(ISGetLocalSize(set, &count));
  OK(ISGetIndices(set, &list));
  Indices copy(list, list + count);
  OK(ISRestoreIndices(set, &list));
  return copy;
}

TEST_CASE_METHOD(Grid, "A rank's rows come out as a sequential matrix", "[subclass][inner-redirects]") {
  MatPair local;
  BOTH(MatAIJGetLocalMat, A, &local);
  CHECK(entries_agree(local, exactly));
  if (ranks() == 1) return;
  MatPair condensed;
  BOTH(MatMPIAIJGetLocalMatCondensed, A, MAT_INITIAL_MATRIX, nullptr, nullptr, &condensed);
  CHECK(entries_agree(condensed, exactly));
}

TEST_CASE_METHOD(Grid, "Orderings and colourings are stock's", "[subclass][inner-redirects]") {
  Pair<OwnedIS> rows;
  Pair<OwnedIS> columns;
  BOTH(MatGetOrdering, A, MATORDERINGRCM, &rows, &columns);
  CHECK(indices_of(rows.graft) == indices_of(rows.stock));
  for (const MatColoringType type : {MATCOLORINGJP, MATCOLORINGGREEDY}) {
    CAPTURE(type);
    Pair<Handle<MatColoring, MatColoringDestroy>> method;
    Pair<Handle<ISColoring, ISColoringDestroy>> colouring;
    BOTH(MatColoringCreate, A, &method);
    BOTH(MatColoringSetType, method, type);
    BOTH(MatColoringApply, method, &colouring);
    Pair<PetscInt> size;
    Pair<const ISColoringValue*> colours;
    BOTH(ISColoringGetColors, colouring, &size, nullptr, &colours);
    CHECK(std::equal(colours.graft, colours.graft + size.graft, colours.stock, colours.stock + size.stock));
  }
}

TEST_CASE_METHOD(Grid, "Kronecker products take the subclass", "[subclass][inner-redirects]") {
  const Scalars shift = {1, 2, 3, 4};
  const Scalars factor = {1, -1, 0.5, 2};
  MatPair K;
  BOTH(MatCreateKAIJ, A, 2, 2, shift.data(), factor.data(), &K);
  CHECK(mult_agrees(K));
  const MatPair small = make_mats(stencil(3, 2, 1), random_values(1), Split::serial);
  MatPair kron;
  BOTH(MatSeqAIJKron, small, small, MAT_INITIAL_MATRIX, &kron);
  CHECK(entries_agree(kron));
}

TEST_CASE("A product that another type keeps for AIJ takes the subclass", "[subclass][inner-redirects]") {
  const Pattern nodes = stencil(4, 3, 2);
  const MatPair A = make_mats(blocked(nodes, 2, true), random_values(1));
  const OwnedMat scalar_interpolation = make_mat(nodes, random_values(2), MATAIJ);
  OwnedMat P;
  OK(MatCreateMAIJ(scalar_interpolation, 2, P.out()));
  MatPair coarse;
  BOTH(MatPtAP, A, P, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &coarse);
  CHECK(entries_agree(coarse));
  BOTH(MatScale, A, 2);
  BOTH(MatPtAP, A, P, MAT_REUSE_MATRIX, PETSC_DEFAULT, &coarse);
  CHECK(entries_agree(coarse));
}

TEST_CASE_METHOD(Grid, "A duplicate keeps the viewer that its original was given", "[subclass]") {
  static int views = 0;
  PetscErrorCode (*view)(Mat, PetscViewer) = [](Mat, PetscViewer) {
    ++views;
    return static_cast<PetscErrorCode>(0);
  };
  views = 0;
  static_cast<Mat>(A.graft)->ops->view = view;
  assemble(A.graft);
  OwnedMat duplicate;
  OK(MatDuplicate(A.graft, MAT_COPY_VALUES, duplicate.out()));
  OK(MatView(duplicate, PETSC_VIEWER_STDOUT_WORLD));
  CHECK(views == 1);
}

TEST_CASE_METHOD(Grid, "Classical multigrid takes the subclass", "[subclass][real][optimised][inner-redirects]") {
  // A debugging PETSc 3.25 fails to make a second classical multigrid, with stock matrices too.
  const ScopedOption classical("-pc_gamg_type", "classical");
  const ScopedOption direct("-pc_gamg_classical_type", "direct");
  check_solve(A, KSPGMRES, PCGAMG);
}

TEST_CASE_METHOD(Grid, "An application is told the exact type, and may change it", "[subclass]") {
  PetscBool same = PETSC_TRUE;
  OK(PetscObjectTypeCompareAny(A.graft.object(), &same, MATSEQAIJ, MATMPIAIJ, ""));
  CHECK(same == PETSC_FALSE);
  OK(PetscObjectTypeCompare(A.graft.object(), type_of(A.stock).c_str(), &same));
  CHECK(same == PETSC_FALSE);
  OK(MatSetType(A.graft, MATAIJ));
  CHECK(type_of(A.graft) == type_of(A.stock));
}

}  // namespace
}  // namespace test
