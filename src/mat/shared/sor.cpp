// SOR within each rank's own block, as PETSc does it, in a SharedScope.
#include "mat/inodes.hpp"
#include "mat/shared/analysis.hpp"
#include "mat/shared/operations.hpp"
#include "mat/types.hpp"
#include "petsc/attachment.hpp"

namespace graft {
namespace {

struct SharedSor {
  static constexpr const char* kName = "GraftSharedSOR";

  GatheredSor sweeps;
  Watch watch;
  GatheredMatrix off_diagonal;
};

GatheredMatrix& off_diagonal_of(SharedScope& scope, Mat A, SharedSor& state) {
  if (state.watch.sees_change(scope, {stock_blocks_of(A).off_diagonal}, {static_cast<double>(header(A)->state)})) {
    LocalRows rows = LocalRows::of(A);
    const std::vector<HostIndex> no_entries(static_cast<std::size_t>(rows.inner.rows) + 1);
    rows.inner.row_start = no_entries.data();
    state.off_diagonal.update(scope.group(), rows, FormatRequest::csr);
  }
  return state.off_diagonal;
}

[[noreturn]] void refuse(const char* what) { throw Error(Cause::unsupported, std::string("SOR meets ") + what); }

}  // namespace

bool GatheredSor::takes(MatSORType type) {
  return (type & (SOR_SYMMETRIC_SWEEP | SOR_LOCAL_SYMMETRIC_SWEEP)) != 0 &&
         (type & (SOR_EISENSTAT | SOR_APPLY_UPPER | SOR_APPLY_LOWER)) == 0;
}

// If any block has inodes, each row of the others counts as one.
void GatheredSor::update(SharedScope& scope, const std::vector<Mat>& blocks, const Settings& settings) {
  if (!watch_.sees_change(scope, blocks, {settings.omega, settings.shift})) return;
  Group& group = scope.group();
  std::vector<std::vector<HostIndex>> sizes;
  std::vector<HostCsr> relaxed;
  by_inodes_ = by_rows_ = false;
  for (Mat block : blocks) {
    sizes.push_back(relaxed_inodes(block, settings.omega, settings.shift));
    relaxed.push_back(host_csr(block));
    if (block->rmap->n > 0) (sizes.back().empty() ? by_rows_ : by_inodes_) = true;
  }
  by_inodes_ = !everywhere(group.comm(), !by_inodes_);
  by_rows_ = !everywhere(group.comm(), !by_rows_);

  std::vector<OwnedCsr> scaled(blocks.size());
  OwnedCsr inverses;
  bool regular = true;
  for (std::size_t b = 0; b < blocks.size() && by_inodes_; ++b) {
    if (sizes[b].empty()) sizes[b].assign(static_cast<std::size_t>(relaxed[b].rows), 1);
    const std::optional<std::vector<Scalar>> values = invert_diagonal_blocks(blocks[b], sizes[b]);
    regular = regular && values;
    if (!values) continue;
    append_dense_blocks(inverses, sizes[b], values->data());
    scaled[b] = scaled_by_blocks(relaxed[b], sizes[b], values->data());
    relaxed[b] = scaled[b].view();
  }
  if (!group.require(regular, "SOR meets a singular block on the diagonal")) return;
  if (by_inodes_) inverses_.update(group, LocalRows::block(inverses.view()));

  const StackedBlocks stack(relaxed);
  const Gathering gathering(group, stack.rows());
  if (!key_.still_fits(group, stack.rows().pattern_hash())) {
    relaxation_.reset();
    const CsrPattern pattern = gathering.pattern();
    if (std::optional<DeviceAnalysis> analysis = analyse_together(group, stack.rows().inner)) {
      group.lead([&] { relaxation_.emplace(device()).take_pattern(pattern, std::move(*analysis)); });
    }
  }
  const SharedValues values = gathering.values();
  group.lead([&] {
    if (!relaxation_.value().fill(values, settings.omega, settings.shift)) {
      refuse("a zero on the diagonal");
    }
    scaled_ = Buffer<Scalar>(device(), static_cast<std::size_t>(by_inodes_ ? inverses_.rows() : 0));
  });
}

void GatheredSor::relax(Group& group, const Settings& settings, const Span* b, const Span* x) {
  if (by_inodes_) inverses_.multiply(group, false, [&] { return Product{b->operand(Intent::read), scaled_.data()}; });
  group.lead([&] {
    if (by_inodes_ && by_rows_ && settings.local_its != 1)
      refuse("inodes on some ranks only, and several local sweeps");
    const Passes passes = passes_of(settings.type, settings.its * (by_inodes_ ? 1 : settings.local_its));
    device().queue().settle({scaled_.data(), scaled_.bytes()}, Intent::read);
    const Scalar* from = by_inodes_ ? scaled_.data() : b->device(Intent::read);
    relaxation_.value().relax(from, x->device(passes.from_zero ? Intent::write : Intent::update), passes);
  });
}

// Each sweep takes the other ranks' part of x as it was before.
PetscErrorCode MatSOR_Shared(Mat A, Vec b, PetscReal omega, MatSORType type, PetscReal shift, PetscInt its,
                             PetscInt local_its, Vec x) {
  SharedScope* scope = SharedScope::of(b);
  if (scope == nullptr || SharedScope::of(x) == nullptr || (type & SOR_LOCAL_SYMMETRIC_SWEEP) == 0 ||
      !GatheredSor::takes(type)) {
    return parent_ops(true).sor(A, b, omega, type, shift, its, local_its, x);
  }
  return guarded([&] {
    auto& state = attached<SharedSor>(header(A), SharedSor::kName);
    GatheredSor::Settings local{omega, shift, type, local_its, 1};
    state.sweeps.update(*scope, {stock_blocks_of(A).diagonal}, local);
    const auto sweep = [&](Vec right, Intent intent) {
      const Span* whole = span_of(scope->use(right, Intent::read));
      state.sweeps.relax(scope->group(), local, whole, span_of(scope->use(x, intent)));
    };
    if ((type & SOR_ZERO_INITIAL_GUESS) != 0) {
      sweep(b, Intent::write);
      --its;
    }
    local.type = static_cast<MatSORType>(type & ~SOR_ZERO_INITIAL_GUESS);
    Handle<Vec, VecDestroy> rest;
    if (its > 0) check(VecDuplicate(b, rest.out()));
    for (; its > 0; --its) {
      multiply(*scope, off_diagonal_of(*scope, A, state), false, x, b, rest, -1);
      sweep(rest, Intent::update);
    }
    A->factorerrortype = MAT_FACTOR_NOERROR;
  });
}

}  // namespace graft
