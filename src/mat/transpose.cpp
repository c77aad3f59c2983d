// MatTranspose of a large sequential matrix, on the host's threads. Multigrid's set-up makes one for each level.
#include "device/host_threads.hpp"
#include "graft.h"
#include "mat/state.hpp"
#include "mat/types.hpp"

namespace graft {
namespace {

void transpose(Mat A, Mat* result) {
  const HostCsr source = host_csr(A);
  const HostTranspose transposed(source);
  OwnedMat B;
  check(MatCreate(comm_of(A), B.out()));
  check(MatSetSizes(B, source.columns, source.rows, source.columns, source.rows));
  check(MatSetBlockSizes(B, PetscAbs(A->cmap->bs), PetscAbs(A->rmap->bs)));
  check(MatSetType(B, header(A)->type_name));
  std::vector<PetscInt> starts(transposed.row_start.begin(), transposed.row_start.end());
  fill_in_place(B, std::move(starts), [&](HostIndex* column, Scalar* value) {
    share_out(transposed.origin.size() * sizeof(Index), [&](std::size_t offset, std::size_t bytes) {
      for (std::size_t e = offset / sizeof(Index); e < (offset + bytes) / sizeof(Index); ++e) {
        column[e] = transposed.column[e];
        value[e] = source.value[transposed.origin[e]];
      }
    });
  });
  assemble(B);
  *result = B.release();
}

}  // namespace

// Setting each row from its own place copies nothing, and tells AIJ that the row is full.
void fill_in_place(Mat A, std::vector<PetscInt> starts, const std::function<void(HostIndex*, Scalar*)>& write) {
  std::vector<PetscInt>& lengths = starts;
  for (PetscInt row = 0; row < A->rmap->n; ++row) lengths[row] = starts[row + 1] - starts[row];
  check(MatSeqAIJSetPreallocation(A, 0, lengths.data()));
  const PetscInt* start = nullptr;
  const PetscInt* column = nullptr;
  PetscScalar* value = nullptr;
  check(MatSeqAIJGetCSRAndMemType(A, &start, &column, &value, nullptr));
  write(const_cast<HostIndex*>(indices(column)), scalars(value));
  check(MatSetOption(A, MAT_SORTED_FULL, PETSC_TRUE));
  for (PetscInt row = 0; row < A->rmap->n; ++row) {
    if (lengths[row] == 0) continue;
    check(A->ops->setvalues(A, 1, &row, lengths[row], column + start[row], value + start[row], INSERT_VALUES));
  }
  check(MatSetOption(A, MAT_SORTED_FULL, PETSC_FALSE));
  check(MatSetOption(A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
}

void install_transpose(_MatOps& ops) {
  ops.transpose = [](Mat A, MatReuse reuse, Mat* result) {
    return guarded([&] {
      const HostCsr host = host_pattern(A);
      if (reuse != MAT_INITIAL_MATRIX || host.value == nullptr || shares_for(host.nonzeros()) == 1) {
        return check(parent_ops(A).transpose(A, reuse, result));
      }
      transpose(A, result);
    });
  };
}

}  // namespace graft
