// A dense matrix's host array: making it, handing it out, and putting another in its place.
#include "mat/dense/dense.hpp"
#include "petsc/fallbacks.hpp"

namespace graft {
namespace {

using Owner = DenseStorage::Owner;

Index extent_of(const DenseShape& shape) {
  if (shape.extent() <= kMaxIndex) return static_cast<Index>(shape.extent());
  throw Error(Cause::bad_size, "a dense matrix has " + std::to_string(shape.extent()) +
                                   " entries on one rank, and the device's 32-bit indices cannot count them");
}

Span open(Mat A, Intent intent) {
  const DenseShape shape = shape_of(A);
  Span span = span_of_values(A);
  const std::int64_t before = device().counters().bytes_to_host;
  // What lies between the columns is not overwritten.
  span.open_host(intent == Intent::write && shape.ld != shape.rows ? Intent::update : intent);
  try {
    if (const std::int64_t fetched = device().counters().bytes_to_host - before) note_host_access(fetched);
  } catch (...) {
    span.close_host();
    throw;
  }
  return span;
}

// An array for reading does not stay open: PETSc forgets to restore some, and each later result would be fetched.
template <Intent How>
PetscErrorCode MatDenseGetArray_Graft(Mat A, PetscScalar** array) {
  return guarded([&] {
    if (dense_state(A).lends_submatrix) require_nothing_lent(A);
    *array = host_array_of(A);
    if (A->preallocated == PETSC_FALSE) return;
    const Span span = open(A, How);
    if (How == Intent::read) span.close_host();
  });
}

PetscErrorCode MatDenseRestoreArray_Graft(Mat A, PetscScalar** array) {
  return guarded([&] {
    if (A->preallocated == PETSC_TRUE) span_of_values(A).close_host();
    if (array != nullptr) *array = nullptr;
  });
}

// The parent has restored the array before it handed the column out.
PetscErrorCode MatDenseRestoreColumn_Graft(Mat A, PetscScalar** column) {
  return guarded([&] {
    use_on_host(A, Intent::update);
    call_dense_parent("MatDenseRestoreColumn_C", A, column);
  });
}

// Given no array, the parent would clear one of its own, which a matrix that stays on the device never touches.
PetscScalar placeholder = 0;

PetscErrorCode MatSeqDenseSetPreallocation_Graft(Mat A, PetscScalar* array) {
  return guarded([&] {
    require_nothing_lent(A);
    hand_back(A);
    DenseStorage& storage = dense_state(A).storage;
    call_dense_parent("MatSeqDenseSetPreallocation_C", A, array != nullptr ? array : &placeholder);
    storage = {};
    if (array != nullptr) return;
    A->preallocated = PETSC_FALSE;
    const DenseShape shape = shape_of(A);
    // As in the parent's, the last column has its gap too.
    const Span span(std::make_shared<Mirror>(device(), extent_of({shape.ld, shape.columns, shape.ld})));
    array = petsc_scalars(span.open_host(Intent::write));
    span.close_host();
    span.note_zeros();
    call_dense_parent("MatSeqDenseSetPreallocation_C", A, array);
    storage = {Owner::mirror, span};
  });
}

// The parent would give the rows its own type again.
PetscErrorCode MatMPIDenseSetPreallocation_Graft(Mat A, PetscScalar* array) {
  return guarded([&] {
    if (local_rows(A) == nullptr) call_dense_parent("MatMPIDenseSetPreallocation_C", A, &placeholder);
    A->preallocated = PETSC_FALSE;
    check(MatSeqDenseSetPreallocation(local_rows(A), array));
    A->preallocated = A->assembled = PETSC_TRUE;
  });
}

PetscErrorCode MatDenseSetLDA_Graft(Mat A, PetscInt ld) {
  return guarded([&] {
    if (dense_state(A).storage.owner == Owner::mirror && shape_of(A).extent() > 0 && ld != shape_of(A).ld) {
      throw Error(Cause::wrong_state, "the leading dimension is fixed once the matrix has allocated its values");
    }
    call_dense_parent("MatDenseSetLDA_C", A, ld);
  });
}

PetscErrorCode MatDensePlaceArray_Graft(Mat A, const PetscScalar* array) {
  return guarded([&] {
    require_nothing_lent(A);
    hand_back(A);
    call_dense_parent("MatDensePlaceArray_C", A, array);
    dense_state(A).unplaced = std::exchange(dense_state(A).storage, {});
  });
}

PetscErrorCode MatDenseResetArray_Graft(Mat A) {
  return guarded([&] {
    require_nothing_lent(A);
    hand_back(A);
    call_dense_parent("MatDenseResetArray_C", A);
    dense_state(A).storage = std::exchange(dense_state(A).unplaced, {}).value_or(DenseStorage());
  });
}

PetscErrorCode MatDenseReplaceArray_Graft(Mat A, const PetscScalar* array) {
  return guarded([&] {
    require_nothing_lent(A);
    hand_back(A);
    call_dense_parent("MatDenseReplaceArray_C", A, array);
    dense_state(A).storage = {Owner::parent, {}};
  });
}

}  // namespace

DenseShape shape_of(Mat A) {
  PetscInt ld = 0;
  is_dense_graft(A) ? call_dense_parent("MatDenseGetLDA_C", A, &ld) : check(MatDenseGetLDA(A, &ld));
  return {to_index(A->rmap->n, "rows"), to_index(A->cmap->n, "columns"), to_index(ld, "rows")};
}

PetscScalar* host_array_of(Mat A) {
  PetscScalar* array = nullptr;
  call_dense_parent("MatDenseGetArray_C", A, &array);
  return array;
}

Span span_of_values(Mat A) {
  if (A->preallocated == PETSC_FALSE) throw Error(Cause::wrong_state, "the dense matrix has not been set up");
  DenseStorage& storage = dense_state(A).storage;
  const Index extent = extent_of(shape_of(A));
  // An array of the caller's may be given a longer leading dimension later.
  if (!storage.span || storage.span->size() < extent) {
    if (storage.owner == Owner::mirror || storage.owner == Owner::other_matrix) {
      throw Error(Cause::bad_size, "the leading dimension reaches past the matrix's array");
    }
    if (storage.span) storage.span->mirror().hand_over();
    storage.span = Span(std::make_shared<Mirror>(device(), extent, scalars(host_array_of(A))));
  }
  return storage.span->part(0, extent);
}

void use_on_host(Mat A, Intent intent) {
  if (A->preallocated == PETSC_TRUE) open(A, intent).close_host();
}

void hand_back(Mat A) {
  const DenseStorage& storage = dense_state(A).storage;
  if (storage.span && storage.owner == Owner::caller) storage.span->mirror().hand_over();
}

void leave_values_to_parent(Mat A) {
  require_nothing_lent(A);
  const DenseState& state = dense_state(A);
  if (state.unplaced || state.storage.owner == Owner::other_matrix) {
    throw Error(Cause::wrong_state, "a submatrix, or a matrix with a placed array, cannot be converted in place");
  }
  if (!state.storage.span) return;
  state.storage.span->mirror().hand_over();
  if (state.storage.owner != Owner::mirror) return;
  const Index size = state.storage.span->size();
  PetscScalar* array = nullptr;
  check(PetscMalloc1(size, &array));
  std::copy_n(host_array_of(A), size, array);
  call_dense_parent("MatDenseReplaceArray_C", A, static_cast<const PetscScalar*>(array));
}

void require_nothing_lent(Mat A) {
  if (dense_state(A).lends_column) throw Error(Cause::wrong_state, "MatDenseRestoreColumnVec() must come first");
  if (dense_state(A).lends_submatrix) throw Error(Cause::wrong_state, "MatDenseRestoreSubMatrix() must come first");
}

DenseAccess::DenseAccess(Mat A, Intent intent) {
  Mat local = local_rows(A);
  if (local == nullptr) throw Error(Cause::wrong_state, "the dense matrix has not been set up");
  shape_ = shape_of(local);
  if (is_dense_graft(local)) {
    span_ = span_of_values(local);
    if (intent != Intent::read) check(PetscObjectStateIncrease(header(local)));
  } else {
    staged_.emplace(local, intent == Intent::read ? intent : Intent::update);
    span_ = Span(std::make_shared<Mirror>(device(), extent_of(shape_), scalars(staged_->data())));
  }
  // What lies between the columns may be another matrix's, or the caller's.
  const bool has_gaps = shape_.ld != shape_.rows;
  for (Index j = has_gaps ? shape_.columns - 1 : 0; j >= 0 && shape_.extent() > 0; --j) {
    data_ = span_.part(j * shape_.ld, has_gaps ? shape_.rows : span_.size()).device(intent);
  }
}

void DenseAccess::finish() { staged_ ? span_.mirror().hand_over() : span_.mirror().publish(); }

void install_dense_storage(std::vector<NamedFunction>& functions, bool parallel) {
  if (parallel) return functions.push_back(named("MatMPIDenseSetPreallocation_C", MatMPIDenseSetPreallocation_Graft));
  functions.insert(functions.end(), {named("MatSeqDenseSetPreallocation_C", MatSeqDenseSetPreallocation_Graft),
                                     named("MatDenseSetLDA_C", MatDenseSetLDA_Graft),
                                     named("MatDenseGetArray_C", MatDenseGetArray_Graft<Intent::update>),
                                     named("MatDenseGetArrayRead_C", MatDenseGetArray_Graft<Intent::read>),
                                     named("MatDenseGetArrayWrite_C", MatDenseGetArray_Graft<Intent::write>),
                                     named("MatDenseRestoreArray_C", MatDenseRestoreArray_Graft),
                                     named("MatDenseRestoreArrayWrite_C", MatDenseRestoreArray_Graft),
                                     named("MatDenseRestoreColumn_C", MatDenseRestoreColumn_Graft),
                                     named("MatDensePlaceArray_C", MatDensePlaceArray_Graft),
                                     named("MatDenseResetArray_C", MatDenseResetArray_Graft),
                                     named("MatDenseReplaceArray_C", MatDenseReplaceArray_Graft)});
}

}  // namespace graft
