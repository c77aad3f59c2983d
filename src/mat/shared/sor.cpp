// SOR within each rank's own block, as PETSc does it, in a SharedScope.
#include "mat/relaxed_rows.hpp"
#include "mat/shared/analysis.hpp"
#include "mat/shared/operations.hpp"
#include "mat/types.hpp"
#include "mat/usage.hpp"
#include "petsc/attachment.hpp"
#include "precond/factor_pattern.hpp"
#include "precond/multicolor.hpp"

namespace graft {
namespace {

struct SharedSor {
  static constexpr const char* kName = "GraftSharedSOR";

  GatheredSor sweeps;
  Watch watch;
  GatheredMatrix off_diagonal;
};

GatheredMatrix& off_diagonal_of(SharedScope& scope, Mat A, SharedSor& state) {
  if (state.watch.sees_change(scope, {blocks_of(A).off_diagonal}, {static_cast<double>(header(A)->state)})) {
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

void GatheredSor::analyse(Group& group, const Gathering& gathering, const HostCsr& own, Index size, bool multicolor) {
  relaxation_.reset();
  const CsrPattern pattern = gathering.pattern();
  CsrPattern swept = pattern;
  Buffer<Index> order;
  HostPattern reordered;
  if (multicolor) {
    FactorPlan plan;
    plan.rows = plan.columns = multicolor_order(own, size);
    reordered = factor_pattern(own, plan);
    swept = Gathering(group, LocalRows::block(reordered.view())).pattern();
    order = group.gather_places(plan.rows, group.displacements_of(own.rows));
  }
  if (std::optional<DeviceAnalysis> analysis = analyse_together(group, multicolor ? reordered.view() : own, size)) {
    group.lead(
        [&] { relaxation_.emplace(device()).take_pattern(pattern, swept, std::move(order), std::move(*analysis)); });
  }
}

// Unless all relax blocks of one size, each row that is in no inode counts as one.
void GatheredSor::update(SharedScope& scope, const std::vector<Mat>& blocks, const Settings& settings) {
  const Usage usage = current_usage;
  if (!watch_.sees_change(scope, blocks,
                          {settings.omega, settings.shift, static_cast<double>(usage.multicolor),
                           static_cast<double>(usage.precision)}))
    return;
  Group& group = scope.group();
  std::vector<RelaxedRows> rows;
  std::vector<HostCsr> relaxed;
  // The size and its negative; whether by inodes, by rows, and with a misplaced diagonal.
  std::array<Index, 5> most{0, -kMaxIndex, 0, 0, 0};
  for (Mat block : blocks) {
    const RelaxedRows& own = rows.emplace_back(block, settings.omega, settings.shift);
    if (relaxed.emplace_back(host_csr(block)).rows == 0) continue;
    most[0] = greatest(most[0], own.size);
    most[1] = greatest(most[1], -own.size);
    most[own.inodes.empty() ? 3 : 2] = 1;
    if (own.misplaces_diagonal) most[4] = 1;
  }
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, most.data(), 5, MPI_INT, MPI_MAX, group.comm()), "compare blocks");
  by_inodes_ = most[2] != 0;
  by_rows_ = most[3] != 0;
  const bool is_uniform = most[0] == -most[1] && most[0] > 0;
  is_scaled_ = by_inodes_ && !is_uniform;
  const Index size = is_uniform ? most[0] : 1;

  std::vector<OwnedCsr> scaled(blocks.size());
  OwnedCsr inverses;
  bool regular = true;
  for (std::size_t b = 0; b < blocks.size() && is_scaled_; ++b) {
    std::vector<HostIndex>& sizes = rows[b].inodes;
    if (sizes.empty()) sizes.assign(static_cast<std::size_t>(relaxed[b].rows), 1);
    const std::optional<std::vector<Scalar>> values = invert_diagonal_blocks(blocks[b], sizes);
    regular = regular && values;
    if (!values) continue;
    append_dense_blocks(inverses, sizes, values->data());
    scaled[b] = scaled_by_blocks(relaxed[b], sizes, values->data());
    relaxed[b] = scaled[b].view();
  }
  if (!group.require(regular, "SOR meets a singular block on the diagonal")) return;
  if (is_scaled_) inverses_.update(group, LocalRows::block(inverses.view()));

  const StackedBlocks stack(relaxed);
  const Gathering gathering(group, stack.rows());
  if (!key_.still_fits(group, mix_hash(stack.rows().pattern_hash(), 2 * size + (usage.multicolor ? 1 : 0)))) {
    analyse(group, gathering, stack.rows().inner, size, usage.multicolor);
  }
  const SharedValues values = gathering.values();
  group.lead([&] {
    if (!relaxation_.value().fill(values, rows[0].settings)) refuse("a zero on the diagonal");
    scaled_ = Buffer<Scalar>(device(), static_cast<std::size_t>(is_scaled_ ? inverses_.rows() : 0));
  });
  if (most[4] == 0) return;
  std::vector<Index> list;
  for (std::size_t b = 0; b < blocks.size(); ++b) list_next_rows(relaxed[b].rows, rows[b].misplaces_diagonal, list);
  const Buffer<Index> all = group.gather_places(list, group.displacements_of(static_cast<std::int64_t>(list.size())));
  group.lead([&] { relaxation_.value().misplace_diagonal(all); });
}

void GatheredSor::relax(Group& group, const Settings& settings, const Span* b, const Span* x) {
  if (is_scaled_) inverses_.multiply(group, false, [&] { return Product{b->operand(Intent::read), scaled_.data()}; });
  group.lead([&] {
    if (by_inodes_ && by_rows_ && settings.local_its != 1)
      refuse("inodes on some ranks only, and several local sweeps");
    const Passes passes = passes_of(settings.type, settings.its * (by_inodes_ ? 1 : settings.local_its));
    device().queue().settle({scaled_.data(), scaled_.bytes()}, Intent::read);
    const Scalar* from = is_scaled_ ? scaled_.data() : b->device(Intent::read);
    relaxation_.value().relax(from, x->device(passes.from_zero ? Intent::write : Intent::update), passes);
  });
}

// Each sweep takes the other ranks' part of x as it was before.
PetscErrorCode MatSOR_Shared(Mat A, Vec b, PetscReal omega, MatSORType type, PetscReal shift, PetscInt its,
                             PetscInt local_its, Vec x) {
  SharedScope* scope = SharedScope::of(b);
  if (scope == nullptr || SharedScope::of(x) == nullptr || (type & SOR_LOCAL_SYMMETRIC_SWEEP) == 0 ||
      !GatheredSor::takes(type) || !stock_can_relax(A, omega, shift, type)) {
    return stock_ops(A).sor(A, b, omega, type, shift, its, local_its, x);
  }
  return guarded([&] {
    auto& state = attached<SharedSor>(header(A), SharedSor::kName);
    GatheredSor::Settings local{omega, shift, type, local_repeats(A, type, local_its), 1};
    state.sweeps.update(*scope, {blocks_of(A).diagonal}, local);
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
