// MatAXPY on the host where it adds no entries, as twice on each level of GAMG's set-up. AIJ would build a new matrix
#include "mat/types.hpp"

#include <atomic>

#include "device/host_threads.hpp"
#include "mat/state.hpp"

namespace graft {
namespace {

template <class Visit>
void for_rows(Index rows, Visit visit) {
  constexpr std::size_t kRowBytes = 128;  // about what a row holds
  share_out(rows * kRowBytes, [&](std::size_t offset, std::size_t bytes) {
    for (std::size_t row = offset / kRowBytes; row < (offset + bytes) / kRowBytes; ++row) visit(row);
  });
}

bool includes(const HostCsr& y, const HostCsr& x) {
  if (y.rows != x.rows || y.columns != x.columns || y.nonzeros() < x.nonzeros()) return false;
  std::atomic<bool> all{true};
  for_rows(y.rows, [&](std::size_t row) {
    if (all && !std::includes(y.column + y.row_start[row], y.column + y.row_start[row + 1], x.column + x.row_start[row],
                              x.column + x.row_start[row + 1])) {
      all = false;
    }
  });
  return all;
}

}  // namespace

bool add_if_subset(Mat Y, PetscScalar alpha, Mat X) {
  const HostCsr y = host_csr(Y);
  const HostCsr x = host_csr(X);
  if (!includes(y, x)) return false;
  PetscScalar* array = nullptr;
  check(MatSeqAIJGetArray(Y, &array));
  for_rows(y.rows, [&, factor = to_scalar(alpha), values = scalars(array)](std::size_t row) {
    HostIndex to = y.row_start[row];
    for (HostIndex from = x.row_start[row]; from < x.row_start[row + 1]; ++from) {
      while (y.column[to] != x.column[from]) ++to;
      values[to] += factor * x.value[from];
    }
  });
  check(MatSeqAIJRestoreArray(Y, &array));
  // As after the assembly with which AIJ's ways end.
  if (Y->symmetry_eternal == PETSC_FALSE) Y->symmetric = Y->hermitian = PETSC_BOOL3_UNKNOWN;
  if (Y->spd_eternal == PETSC_FALSE) Y->spd = PETSC_BOOL3_UNKNOWN;
  check(PetscLogFlops(2.0 * x.nonzeros()));
  return true;
}

}  // namespace graft
