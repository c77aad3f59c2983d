#include "mat/inodes.hpp"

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
