#include "mat/direct/own_rows.hpp"

#include "mat/block_storage.hpp"
#include "mat/shared/gathering.hpp"
#include "mat/types.hpp"

namespace graft {
namespace {

// Writes a row's entries in the order of their global columns.
template <class T, class OfInner, class OfOuter>
void merge_row(const LocalRows& rows, PetscInt first_column, Index row, T* to, OfInner of_inner, OfOuter of_outer) {
  HostIndex outer = rows.outer ? rows.outer->row_start[row] : 0;
  const HostIndex end = rows.outer ? rows.outer->row_start[row + 1] : 0;
  for (; outer < end && rows.outer_columns[rows.outer->column[outer]] < first_column; ++outer) *to++ = of_outer(outer);
  for (HostIndex e = rows.inner.row_start[row]; e < rows.inner.row_start[row + 1]; ++e) *to++ = of_inner(e);
  for (; outer < end; ++outer) *to++ = of_outer(outer);
}

}  // namespace

bool OwnRows::read(Mat A) {
  block_size_ = is_block_matrix(A) ? A->rmap->bs : 0;
  is_upper_triangle_ = stores_upper_triangle(A);
  known_ = {{{MAT_SYMMETRIC, A->symmetric}, {MAT_HERMITIAN, A->hermitian}, {MAT_SPD, A->spd}}};
  OwnedMat converted;
  if (!is_adoptable(A) && !is_named(A)) {
    check(MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, converted.out()));
    A = converted;
  }
  return read(is_parallel(A) ? LocalRows::of(A) : LocalRows::block(host_csr(A)), A->rmap, A->cmap->rstart);
}

bool OwnRows::read(MPI_Comm comm, const std::vector<HostCsr>& blocks) {
  const StackedBlocks stack(blocks);
  Handle<PetscLayout, PetscLayoutDestroy> owner;
  check(PetscLayoutCreateFromSizes(comm, stack.rows().inner.rows, PETSC_DETERMINE, 1, owner.out()));
  PetscLayout layout = owner;
  return read(stack.rows(), layout, layout->rstart);
}

bool OwnRows::read(const LocalRows& rows, PetscLayout layout, PetscInt first_column) {
  least_diagonal_.reset();
  std::uint64_t hash = mix_hash(mix_hash(rows.pattern_hash(), layout->rstart), rank_in(layout->comm));
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &hash, 1, MPI_UINT64_T, MPI_SUM, layout->comm), "compare patterns");
  const bool is_new = std::exchange(hash_, hash) != hash || row_start_.empty();
  if (is_new) {
    check(PetscLayoutReference(layout, layout_.out()));
    row_start_.resize(rows.inner.rows + 1);
    for (Index row = 0; row <= rows.inner.rows; ++row)
      row_start_[row] = rows.inner.row_start[row] + (rows.outer ? rows.outer->row_start[row] : 0);
    column_.resize(row_start_.back());
    value_.resize(row_start_.back());
  }
  share_rows(csr(), [&](Index row) {
    merge_row(
        rows, first_column, row, value_.data() + row_start_[row], [&](HostIndex e) { return rows.inner.value[e]; },
        [&](HostIndex e) { return rows.outer->value[e]; });
    if (!is_new) return;
    merge_row(
        rows, first_column, row, column_.data() + row_start_[row],
        [&](HostIndex e) { return first_column + rows.inner.column[e]; },
        [&](HostIndex e) { return rows.outer_columns[rows.outer->column[e]]; });
  });
  return is_new;
}

HostCsr OwnRows::csr() const {
  PetscLayout layout = layout_;
  return {static_cast<Index>(layout->n),
          static_cast<Index>(layout->N),
          1,
          row_start_.data(),
          column_.data(),
          value_.data()};
}

Real OwnRows::least_diagonal() const {
  if (least_diagonal_) return *least_diagonal_;
  PetscLayout layout = layout_;
  Real found = infinity();
  for (PetscInt row = 0; row < layout->n; ++row) {
    const auto end = column_.begin() + row_start_[row + 1];
    const auto place = std::lower_bound(column_.begin() + row_start_[row], end, layout->rstart + row);
    found =
        least(found, place != end && *place == layout->rstart + row ? magnitude(value_[place - column_.begin()]) : 0);
  }
  return least_diagonal_.emplace(found);
}

OwnedMat OwnRows::to_matrix(bool keeps_type) const {
  PetscLayout layout = layout_;
  const auto* start = reinterpret_cast<const PetscInt*>(row_start_.data());
  const auto* column = reinterpret_cast<const PetscInt*>(column_.data());
  const auto* value = reinterpret_cast<const PetscScalar*>(value_.data());
  OwnedMat A;
  check(MatCreate(layout->comm, A.out()));
  check(MatSetSizes(A, layout->n, layout->n, layout->N, layout->N));
  if (block_size_ > 0) check(MatSetBlockSize(A, block_size_));
  check(MatSetType(A, MATAIJ));
  check(MatSeqAIJSetPreallocationCSR(A, start, column, value));
  check(MatMPIAIJSetPreallocationCSR(A, start, column, value));
  const auto set_options = [&] {
    for (const auto& [option, value] : known_) {
      if (value == PETSC_BOOL3_TRUE) check(MatSetOption(A, option, PETSC_TRUE));
    }
  };
  set_options();
  if (block_size_ == 0 || !keeps_type) return A;
  check(MatConvert(A, is_upper_triangle_ ? MATSBAIJ : MATBAIJ, MAT_INPLACE_MATRIX, A.out()));
  set_options();
  return A;
}

}  // namespace graft
