// Columns and submatrices of a dense matrix, over its own storage.
#include "graft.h"
#include "mat/dense/dense.hpp"
#include "vec/types.hpp"

namespace graft {
namespace {

template <Intent How>
PetscErrorCode MatDenseGetColumnVec_Graft(Mat A, PetscInt j, Vec* result) {
  return guarded([&] {
    Mat local = local_rows(A);
    require_nothing_lent(local);
    OwnedVec& column = dense_state(A).column;
    if (column == nullptr || static_cast<Vec>(column)->map != A->rmap) column = vector_over(A->rmap, VECGRAFT);
    Vec v = column;
    const DenseShape shape = shape_of(local);
    // The old values stay even for writing: KSPMatSolve finds its initial guesses there.
    state_of(v)->span = span_of_values(local).part(shape.rows > 0 ? static_cast<Index>(j) * shape.ld : 0, shape.rows);
    check(PetscObjectStateIncrease(header(v)));
    if (How == Intent::read) check(VecLockReadPush(v));
    dense_state(local).lends_column = true;
    *result = v;
  });
}

template <Intent How>
PetscErrorCode MatDenseRestoreColumnVec_Graft(Mat A, PetscInt /*j*/, Vec* lent) {
  return guarded([&] {
    Mat local = local_rows(A);
    Vec v = dense_state(A).column;
    if (v == nullptr || !std::exchange(dense_state(local).lends_column, false)) {
      throw Error(Cause::wrong_state, "MatDenseGetColumnVec() must come first");
    }
    check(How == Intent::read ? VecLockReadPop(v) : PetscObjectStateIncrease(header(local)));
    // A solver keeps its last vectors, and must not keep the matrix's storage with them.
    state_of(v)->span = Span(std::make_shared<Mirror>(device(), state_of(v)->span.size()));
    check(PetscObjectStateIncrease(header(v)));
    if (lent != nullptr) *lent = nullptr;
  });
}

// The same object serves while the sizes stay, since a product may refer to it.
Mat point_at(OwnedMat& view, Mat A, Range rows, Range columns) {
  const DenseShape shape{rows.size(), columns.size(), shape_of(A).ld};
  Mat V = view;
  if (V == nullptr || !is_dense_graft(V) || V->rmap->n != shape.rows || V->cmap->n != shape.columns) {
    view = {};
    check(MatCreate(comm_of(A), view.out()));
    V = view;
    check(MatSetSizes(V, shape.rows, shape.columns, shape.rows, shape.columns));
    check(MatSetType(V, MATSEQDENSEGRAFT));
  }
  const auto extent = static_cast<Index>(shape.extent());
  const Index offset = extent > 0 ? rows.begin + columns.begin * shape.ld : 0;
  const Span span = span_of_values(A).part(offset, extent);
  check(MatSeqDenseSetPreallocation(V, host_array_of(A) + offset));
  call_dense_parent("MatDenseSetLDA_C", V, static_cast<PetscInt>(shape.ld));
  dense_state(V).storage = {DenseStorage::Owner::other_matrix, span};
  check(PetscObjectStateIncrease(header(V)));
  return V;
}

Range between(PetscInt begin, PetscInt end) { return {static_cast<Index>(begin), static_cast<Index>(end)}; }

PetscErrorCode MatDenseGetSubMatrix_Graft(Mat A, PetscInt top, PetscInt bottom, PetscInt left, PetscInt right,
                                          Mat* result) {
  return guarded([&] {
    require_nothing_lent(A);
    DenseState& state = dense_state(A);
    *result = point_at(state.submatrix, A, between(top, bottom), between(left, right));
    state.lends_submatrix = header(*result)->state;
  });
}

PetscErrorCode MatDenseRestoreSubMatrix_Graft(Mat A, Mat* lent) {
  return guarded([&] {
    DenseState& state = dense_state(A);
    Mat V = state.submatrix;
    if (!state.lends_submatrix || *lent != V) {
      throw Error(Cause::wrong_state, "the matrix is not one that MatDenseGetSubMatrix() has lent");
    }
    if (std::exchange(state.lends_submatrix, {}) != header(V)->state) check(PetscObjectStateIncrease(header(A)));
    *lent = nullptr;
    // A product of two stock matrices does so to its result.
    if (!is_dense_graft(V) || dense_state(V).storage.owner != DenseStorage::Owner::other_matrix) {
      throw Error(Cause::wrong_state, "the submatrix was given another type or array, and its values went there");
    }
  });
}

// The parent's would be a second matrix over the host array.
PetscErrorCode MatGetDiagonalBlock_MPIDenseGraft(Mat A, Mat* block) {
  return guarded([&] {
    PetscBool congruent = PETSC_FALSE;
    check(MatHasCongruentLayouts(A, &congruent));
    if (congruent == PETSC_FALSE)
      throw Error(Cause::unsupported, "a diagonal block needs rows and columns split alike");
    *block = point_at(dense_state(A).diagonal_block, local_rows(A), between(0, A->rmap->n),
                      between(A->cmap->rstart, A->cmap->rend));
  });
}

template <Intent How>
void install_columns(std::vector<NamedFunction>& functions, const std::string& suffix) {
  functions.push_back(named("MatDenseGetColumnVec" + suffix, MatDenseGetColumnVec_Graft<How>));
  functions.push_back(named("MatDenseRestoreColumnVec" + suffix, MatDenseRestoreColumnVec_Graft<How>));
}

}  // namespace

void install_dense_views(_MatOps& ops, std::vector<NamedFunction>& functions, bool parallel) {
  install_columns<Intent::update>(functions, "_C");
  install_columns<Intent::read>(functions, "Read_C");
  install_columns<Intent::update>(functions, "Write_C");
  if (parallel) {
    ops.getdiagonalblock = MatGetDiagonalBlock_MPIDenseGraft;
    return;
  }
  functions.push_back(named("MatDenseGetSubMatrix_C", MatDenseGetSubMatrix_Graft));
  functions.push_back(named("MatDenseRestoreSubMatrix_C", MatDenseRestoreSubMatrix_Graft));
}

}  // namespace graft
