// MAIJ, which applies one matrix to each component, as a DMDA's interpolation does. The device gets it written out.
#include "mat/operators.hpp"
#include "mat/types.hpp"
#include "mat/wrapped_products.hpp"
#include "petsc/attachment.hpp"
#include "petsc/type_name.hpp"
#include "vec/scopes.hpp"

namespace graft {
namespace {

struct WrittenOut {
  static constexpr const char* kName = "GraftWrittenOut";

  OwnedMat matrix;
  std::vector<DeviceCopies::Version> versions;  // of the blocks that it was made from
  std::uint64_t shared_epoch = 0;
};

// Collective.
Mat written_out(Mat A, Mat one) {
  auto& kept = attached<WrittenOut>(header(A), WrittenOut::kName);
  const SharedScope* shared = SharedScope::around(comm_of(A));
  if (shared != nullptr && std::exchange(kept.shared_epoch, shared->epoch()) == shared->epoch()) return kept.matrix;
  std::vector<DeviceCopies::Version> versions;
  for (Mat block : block_list_of(one)) versions.push_back(state_of(block).copies.version(block));
  if (all_ranks(comm_of(A), versions == kept.versions)) return kept.matrix;
  const OutsideScopes on_host;
  kept.matrix = {};
  check(MatConvert(A, is_parallel(one) ? MATMPIAIJ : MATSEQAIJ, MAT_INITIAL_MATRIX, kept.matrix.out()));
  if (is_named(one)) graft_in_place(kept.matrix);
  kept.versions = std::move(versions);
  return kept.matrix;
}

bool multiply(Mat A, const MatVec& request) {
  Mat one = parts_of(A).at(0);
  const bool named = is_named(one) && is_named(request.x) && !keeps_petsc_kernels();
  if (!named && !(is_stock_aij(one) && in_scope(comm_of(A)))) return false;
  multiply_as_asked(written_out(A, one), request);
  return true;
}

}  // namespace

void make_maij_adoptable(Mat A) {
  constexpr std::size_t kKernels = 16;
  if (has_type(A, MATSEQMAIJ) || has_type(A, MATMPIMAIJ)) wrap_products<multiply, kKernels>(*A->ops);
}

}  // namespace graft
