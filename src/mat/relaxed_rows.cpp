#include "mat/relaxed_rows.hpp"

#include "mat/block_storage.hpp"
#include "mat/types.hpp"
#include "mat/usage.hpp"
#include "sparse/blocks.hpp"

namespace graft {

std::vector<HostIndex> relaxed_inodes(Mat A, Real omega, Real shift) {
  PetscInt count = 0;
  PetscInt* list = nullptr;
  check(MatInodeGetInodeSizes(A, &count, &list, nullptr));
  if (list == nullptr || count == 0 || A->rmap->n != A->cmap->n || omega != 1 || shift != 0) return {};
  std::vector<HostIndex> sizes(list, list + count);
  // Newer versions list where each starts.
  if (list[0] == 0) std::transform(list + 1, list + count + 1, list, sizes.begin(), std::minus<>());
  return sizes;
}

RelaxedRows::RelaxedRows(Mat A, Real omega, Real shift)
    : settings{omega, stores_upper_triangle(A) ? 0 : shift, current_usage.multicolor, current_usage.precision} {
  if (is_block_matrix(A)) {
    size = static_cast<Index>(A->rmap->bs);
    return;
  }
  inodes = relaxed_inodes(A, omega, shift);
  if (inodes.empty()) return;
  size = static_cast<Index>(inodes[0]);
  if (!std::equal(inodes.begin() + 1, inodes.end(), inodes.begin()) || !is_made_of_blocks(host_csr(A), size)) size = 0;
}

bool device_can_relax(Mat A, Real omega, Real shift, MatSORType type, PetscInt local_its) {
  if ((type & (SOR_APPLY_UPPER | SOR_APPLY_LOWER)) != 0) return false;
  if (!is_block_matrix(A)) return true;
  if ((type & SOR_EISENSTAT) != 0) return false;
  if (stores_upper_triangle(A)) return A->rmap->bs == 1 && (local_its == 1 || !is_parallel(A));
  return omega == 1 && shift == 0 && (A->rmap->bs > 1 || current_usage.multicolor || !passes_of(type, 1).backward);
}

std::optional<std::vector<Scalar>> invert_diagonal_blocks(Mat A, const std::vector<HostIndex>& sizes) {
  std::vector<Scalar> inverses(BlockDiagonal::values_for(sizes));
  if (sizes.empty()) return inverses;
  const std::vector<PetscInt> given(sizes.begin(), sizes.end());
  const MatFactorError before = std::exchange(A->factorerrortype, MAT_FACTOR_NOERROR);
  check(MatInvertVariableBlockDiagonal(A, static_cast<PetscInt>(given.size()), given.data(),
                                       petsc_scalars(inverses.data())));
  const bool regular =
      std::exchange(A->factorerrortype, before) == MAT_FACTOR_NOERROR &&
      std::all_of(inverses.begin(), inverses.end(), [](Scalar v) { return magnitude(v) < infinity(); });
  return regular ? std::optional(std::move(inverses)) : std::nullopt;
}

}  // namespace graft
