#include "mat/fingerprint.hpp"
#include "mat/shared/operations.hpp"
#include "mat/types.hpp"
#include "petsc/attachment.hpp"

namespace graft {
namespace {

struct SharedCopy {
  static constexpr const char* kName = "GraftSharedCopy";

  Watch watch;
  PatternKey contents;  // This is of the values too.
  GatheredMatrix matrix;
  std::shared_ptr<Mat> self;
};

// A diagonal block has the way to its matrix under this name.
constexpr const char* kWhole = "GraftWhole";

// With a null z, the operation has none.
template <auto Operation, bool Transposed, class... Vectors>
PetscErrorCode product(Mat A, Vec x, Vec z, Vec y, Vectors... all) {
  SharedScope* scope = SharedScope::around(comm_of(A));
  if (((SharedScope::of(all) == nullptr) || ...)) return (stock_ops(A).*Operation)(A, all...);
  return guarded([&] { multiply(*scope, gathered(*scope, A), Transposed, x, z, y); });
}

}  // namespace

bool Watch::sees_change(const Group& group, const std::vector<Mat>& matrices, std::vector<double> more) {
  const std::uint64_t epoch = scope_epoch(group.comm());
  if (std::exchange(epoch_, epoch) == epoch && more == more_) return false;
  std::vector<std::int64_t> now{group.generation()};
  for (Mat A : matrices) {
    const auto [state, touches] = state_of(A).copies.version(A);
    now.insert(now.end(), {header(A)->id, state, touches});
  }
  const bool same = now == seen_ && more == more_;
  seen_ = std::move(now);
  more_ = std::move(more);
  return !all_ranks(group.comm(), same);
}

GatheredMatrix& gathered(SharedScope& scope, Mat A) {
  auto& copy = attached<SharedCopy>(header(A), SharedCopy::kName);
  const Blocks blocks = blocks_of(A);
  if (copy.watch.sees_change(scope.group(), {blocks.diagonal, blocks.off_diagonal},
                             {static_cast<double>(header(A)->state)})) {
    attached<std::weak_ptr<Mat>>(header(blocks.diagonal), kWhole) = watch(copy.self, A);
    const LocalRows rows = LocalRows::of(A);
    if (copy.contents.still_fits(scope.group(), mix_hash(rows.pattern_hash(), values_key(rows.blocks))))
      return copy.matrix;
    FormatRequest request = FormatRequest::automatic;
    scope.group().lead([&] { request = format_request(A); });
    copy.matrix.update(scope.group(), rows, request, extraction_of(scope.group(), A));
  }
  return copy.matrix;
}

Mat gathered_whole_of(Mat block) {
  const auto* link = attachment<std::weak_ptr<Mat>>(header(block), kWhole);
  Mat whole = link != nullptr ? if_alive(*link) : nullptr;
  const bool is_usable =
      whole != nullptr && is_adoptable(whole) && is_parallel(whole) && whole->assembled == PETSC_TRUE;
  return is_usable && stock_blocks_of(whole).diagonal == block ? whole : nullptr;
}

void multiply(SharedScope& scope, GatheredMatrix& matrix, bool transposed, Vec x, Vec z, Vec y, Real alpha) {
  Vec whole_x = scope.use(x, Intent::read);
  Vec whole_z = z != nullptr ? scope.use(z, Intent::read) : nullptr;
  Vec whole_y = scope.use(y, Intent::write);
  matrix.multiply(scope.group(), transposed, [&] {
    Product product;
    product.alpha = alpha;
    product.x = operand_of(whole_x, Intent::read);
    if (z != nullptr) product.z = operand_of(whole_z, Intent::read);
    product.y = operand_of(whole_y, Intent::write);
    return product;
  });
}

const _MatOps& shared_ops() {
  static const _MatOps table = [] {
    using Ops = _MatOps;
    Ops ops = parent_ops(true);
    ops.mult = [](Mat A, Vec x, Vec y) { return product<&Ops::mult, false>(A, x, nullptr, y, x, y); };
    ops.multadd = [](Mat A, Vec x, Vec z, Vec y) { return product<&Ops::multadd, false>(A, x, z, y, x, z, y); };
    ops.multtranspose = [](Mat A, Vec x, Vec y) { return product<&Ops::multtranspose, true>(A, x, nullptr, y, x, y); };
    ops.multtransposeadd = [](Mat A, Vec x, Vec z, Vec y) {
      return product<&Ops::multtransposeadd, true>(A, x, z, y, x, z, y);
    };
    ops.sor = MatSOR_Shared;
    return ops;
  }();
  return table;
}

}  // namespace graft
