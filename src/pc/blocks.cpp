#include "pc/blocks.hpp"

#include "ksp/inspection.hpp"
#include "ksp/preconditioners.hpp"
#include "ksp/wrapping.hpp"
#include "mat/block_storage.hpp"
#include "mat/factor_mat.hpp"
#include "mat/relaxed_rows.hpp"
#include "mat/shared/analysis.hpp"
#include "mat/shared/operations.hpp"
#include "mat/types.hpp"
#include "mat/usage.hpp"
#include "vec/scopes.hpp"

namespace graft {
namespace {

struct LastSetUp {
  static constexpr const char* kName = "GraftLastSetUp";

  double number = 0;
  DeviceCopies::Version factored;  // of an incomplete factor's matrix
};

std::vector<double> set_ups_of(const std::vector<PC>& blocks) {
  std::vector<double> numbers;
  numbers.reserve(blocks.size());
  for (PC pc : blocks) numbers.push_back(attached<LastSetUp>(pc).number);
  return numbers;
}

// Collective. settings_of(pc) gives an array of doubles.
template <class SettingsOf>
bool require_alike(Group& group, const std::vector<PC>& blocks, SettingsOf settings_of) {
  auto first = settings_of(blocks[0]);
  check_mpi(MPI_Bcast(first.data(), static_cast<int>(first.size()), MPI_DOUBLE, 0, group.comm()), "compare blocks");
  return group.require(std::all_of(blocks.begin(), blocks.end(), [&](PC pc) { return settings_of(pc) == first; }),
                       "the blocks' solvers differ in their settings");
}

// Jacobi and its forms with small blocks. Their matrices are found by applying them, whatever their variant.
class Diagonals final : public BlockSolver {
 public:
  void update(SharedScope& scope, const std::vector<PC>& blocks) override {
    if (!watch_.sees_change(scope, {}, set_ups_of(blocks))) return;
    Group& group = scope.group();
    is_pointwise_ = has_type(blocks[0], PCJACOBI);
    OwnedCsr matrix;
    for (PC pc : blocks) is_pointwise_ ? add_diagonal(pc, matrix.value) : add_blocks(pc, matrix);
    if (!is_pointwise_) return blocks_.update(group, LocalRows::block(matrix.view()));
    diagonal_ = group.gather<Scalar>(group.displacements_of(static_cast<std::int64_t>(matrix.value.size())),
                                     matrix.view().value);
  }

  void solve(Group& group, const Span* b, const Span* x, bool transposed) override {
    if (!is_pointwise_) {
      const ScopedValue rounded(current_usage, {preconditioner_precision()});
      return blocks_.multiply(group, transposed, [&] {
        return Product{b->operand(Intent::read), x->operand(Intent::write)};
      });
    }
    group.lead([&] {
      Operation operation("PCApply", b->size(), nullptr);
      operation.kind = StepKind::multiply;
      for (const Scalar* factor : {b->operand(Intent::read), diagonal_.data()})
        operation.term[operation.terms++] = {factor, 1};
      operation.out = x->operand(Intent::write);
      device().queue().push(operation);
    });
  }

 private:
  static std::vector<Scalar> applied(PC pc, const std::vector<Scalar>& input) {
    const SharedScope::Pause on_host;
    std::vector<Scalar> output(input.size());
    const PetscLayout rows = pc->pmat->rmap;
    check(pc->ops->apply(pc, standard_vector(rows, petsc_scalars(const_cast<Scalar*>(input.data()))),
                         standard_vector(rows, petsc_scalars(output.data()))));
    return output;
  }

  static void add_diagonal(PC pc, std::vector<Scalar>& values) {
    const std::vector<Scalar> own =
        applied(pc, std::vector<Scalar>(static_cast<std::size_t>(pc->pmat->rmap->n), Scalar(1)));
    values.insert(values.end(), own.begin(), own.end());
  }

  static void add_blocks(PC pc, OwnedCsr& matrix) {
    const PetscInt rows = pc->pmat->rmap->n;
    const PetscInt size = PetscAbs(pc->pmat->rmap->bs);
    std::vector<HostIndex> sizes(static_cast<std::size_t>(rows / size), size);
    if (has_type(pc, PCVPBJACOBI)) sizes.assign(pc->pmat->bsizes, pc->pmat->bsizes + pc->pmat->nblocks);
    std::vector<Scalar> values(BlockDiagonal::values_for(sizes));
    const HostIndex largest = sizes.empty() ? 0 : *std::max_element(sizes.begin(), sizes.end());
    for (HostIndex j = 0; !all_ranks(comm_of(pc), j >= largest); ++j) {
      std::vector<Scalar> column;
      for (const HostIndex count : sizes) {
        for (HostIndex i = 0; i < count; ++i) column.emplace_back(i == j ? 1 : 0);
      }
      column = applied(pc, column);
      auto from = column.begin();
      auto to = values.begin();
      for (const HostIndex count : sizes) {
        if (j < count) std::copy_n(from, count, to + j * count);
        from += count;
        to += count * count;
      }
    }
    append_dense_blocks(matrix, sizes, values.data());
  }

  Watch watch_;
  bool is_pointwise_ = true;
  Buffer<Scalar> diagonal_;
  GatheredMatrix blocks_;
};

// Symmetric SOR. It is its own transpose where the matrices are known to be symmetric.
class Relaxations final : public BlockSolver {
 public:
  void update(SharedScope& scope, const std::vector<PC>& blocks) override {
    const auto numbers = [](PC pc) {
      const GatheredSor::Settings s = settings_of(pc);
      return std::array<double, 4>{s.omega, static_cast<double>(s.its), static_cast<double>(s.local_its),
                                   static_cast<double>(relaxes_by_colours(pc))};
    };
    if (!require_alike(scope.group(), blocks, numbers)) return;
    settings_ = settings_of(blocks[0]);
    std::vector<Mat> matrices(blocks.size());
    std::transform(blocks.begin(), blocks.end(), matrices.begin(), [](PC pc) { return pc->pmat; });
    const ScopedValue usage(current_usage, {preconditioner_precision(), relaxes_by_colours(blocks[0])});
    sor_.update(scope, matrices, settings_);
    is_symmetric_ = all_ranks(scope.group().comm(), std::all_of(matrices.begin(), matrices.end(), [](Mat A) {
                                return A->symmetric == PETSC_BOOL3_TRUE;
                              }));
  }

  void solve(Group& group, const Span* b, const Span* x, bool transposed) override {
    if (transposed && !is_symmetric_)
      group.lead([] { throw Error(Cause::unsupported, "SOR has no transpose for these blocks"); });
    sor_.relax(group, settings_, b, x);
  }

 private:
  static GatheredSor::Settings settings_of(PC pc) {
    GatheredSor::Settings settings{1, 0, static_cast<MatSORType>(SOR_SYMMETRIC_SWEEP | SOR_ZERO_INITIAL_GUESS), 1, 1};
    check(PCSORGetOmega(pc, &settings.omega));
    check(PCSORGetIterations(pc, &settings.its, &settings.local_its));
    return settings;
  }

  GatheredSor::Settings settings_{};
  bool is_symmetric_ = false;
  GatheredSor sor_;
};

// ILU and ICC. Each rank finds its own factors' patterns, and the leader factors them all as one matrix.
class Factors final : public BlockSolver {
 public:
  void update(SharedScope& scope, const std::vector<PC>& blocks) override {
    if (!watch_.sees_change(scope, {}, set_ups_of(blocks))) return;
    Group& group = scope.group();
    const auto numbers = [](PC pc) {
      const PivotRule rule = rule_of(pc);
      return std::array<double, 5>{static_cast<double>(rule.test), rule.tolerance, rule.nudge, rule.trace_nudge,
                                   static_cast<double>(pivot_block_of(pc->pmat))};
    };
    const auto is_current = [](PC pc) {
      return attached<LastSetUp>(pc).factored == state_of(pc->pmat).copies.version(pc->pmat);
    };
    if (!require_alike(group, blocks, numbers) || !group.require(std::all_of(blocks.begin(), blocks.end(), is_current),
                                                                 "the blocks' factors are those of earlier values"))
      return;

    std::vector<HostCsr> matrices;
    std::vector<FactorPlan> plans;
    std::uint64_t hash = 0;
    for (PC pc : blocks) {
      Mat factor = nullptr;
      check(PCFactorGetMatrix(pc, &factor));
      const FactorPlan& plan = plans.emplace_back(plan_of_stock_factor(factor, pc->pmat));
      hash = mix_hash(mix_hash(hash, matrices.emplace_back(host_csr(pc->pmat)).pattern_hash()), plan.fill_levels);
      hash = mix_hash(hash, plan.pivot_block);
      for (const auto* order : {&plan.rows, &plan.columns})
        hash = std::accumulate(order->begin(), order->end(), hash, mix_hash);
    }
    const StackedBlocks stack(matrices);
    const Gathering gathering(group, stack.rows());
    if (!key_.still_fits(group, hash)) {
      factor_.reset();
      pattern_ = gathering.pattern();
      analyse(group, matrices, plans);
    }
    const Extraction extract = extraction_of(scope, blocks.size() == 1 ? blocks[0]->pmat : nullptr);
    SharedValues values = extract ? nullptr : gathering.values();
    group.lead([&] {
      if (extract) values = extract(pattern_);
      if (!factor_->factor({pattern_, values}, rule_of(blocks[0]), preconditioner_precision())) return;
      throw Error(Cause::unsupported, "a block has a pivot that is too small, or needs a shift of its own");
    });
  }

  void solve(Group& group, const Span* b, const Span* x, bool transposed) override {
    // The first of these has an analysis on the leader's host.
    const bool analyses = transposed && !std::exchange(has_transposed_, true);
    group.lead([&] {
      std::optional<BorrowedCores> cores;
      if (analyses) cores.emplace(neighbours().cores);
      const Scalar* from = b->device(Intent::read);
      transposed ? factor_->solve_transposed(from, x->device(Intent::write))
                 : factor_->solve(from, x->device(Intent::write));
      check(PetscLogFlops(2.0 * factor_->nonzeros()));
    });
    if (analyses) group.wait_for_leaders();
  }

 private:
  static PivotRule rule_of(PC pc) {
    MatFactorInfo info{};
    MatFactorShiftType shift = MAT_SHIFT_NONE;
    check(PCFactorGetZeroPivot(pc, &info.zeropivot));
    check(PCFactorGetShiftAmount(pc, &info.shiftamount));
    check(PCFactorGetShiftType(pc, &shift));
    info.shifttype = static_cast<PetscReal>(shift);
    return rule_from(info, pivot_block_of(pc->pmat), has_type(pc, PCICC));
  }

  // Of all blocks, in the group's numbering.
  static std::vector<Index> order_of(Group& group, const std::vector<HostCsr>& matrices,
                                     const std::vector<FactorPlan>& plans, std::vector<Index> FactorPlan::*which) {
    std::vector<Index> own;
    for (std::size_t b = 0; b < plans.size(); ++b) {
      const std::vector<Index>& order = plans[b].*which;
      const auto first = static_cast<Index>(own.size());
      for (Index i = 0; i < matrices[b].rows; ++i) own.push_back(first + (order.empty() ? i : order[i]));
    }
    const Buffer<Index> all = group.gather_places(own, group.displacements_of(static_cast<std::int64_t>(own.size())));
    group.lead([&] { own = all.fetch(); });
    return own;
  }

  void analyse(Group& group, const std::vector<HostCsr>& matrices, const std::vector<FactorPlan>& plans) {
    const auto all = [&](auto test) { return all_ranks(group.comm(), std::all_of(plans.begin(), plans.end(), test)); };
    FactorPlan whole{{}, {}, 0, plans[0].symmetric, plans[0].pivot_block};
    const bool plain = all([](const FactorPlan& plan) { return plan.is_plain(); });
    std::vector<HostPattern> own(plans.size());
    std::vector<HostCsr> views = matrices;
    for (std::size_t b = 0; b < plans.size(); ++b) {
      if (!plans[b].is_plain() && find_diagonal(matrices[b]))
        views[b] = (own[b] = factor_pattern(matrices[b], plans[b])).view();
    }
    const StackedBlocks stack(views);
    const CsrPattern filled = plain ? pattern_ : Gathering(group, stack.rows()).pattern();
    if (!all([](const FactorPlan& plan) { return plan.rows.empty(); })) {
      whole.rows = order_of(group, matrices, plans, &FactorPlan::rows);
      whole.columns = order_of(group, matrices, plans, &FactorPlan::columns);
    }
    const HostCsr factors = stack.rows().inner;
    const Index size =
        greatest(whole.pivot_block, group.common_divisor(factors.rows > 0 ? sweep_block_size(factors, whole) : 0));
    if (std::optional<DeviceAnalysis> analysis = analyse_together(group, factors, size)) {
      group.lead([&] { factor_ = std::make_unique<IncompleteFactor>(device(), whole, filled, std::move(*analysis)); });
    }
    has_transposed_ = false;
  }

  Watch watch_;
  PatternKey key_;
  CsrPattern pattern_;
  std::unique_ptr<IncompleteFactor> factor_;
  bool has_transposed_ = false;
};

}  // namespace

std::unique_ptr<BlockSolver> BlockSolver::for_type_of(PC pc) {
  if (is_point_jacobi(pc)) return std::make_unique<Diagonals>();
  if (has_type_among(pc, {PCILU, PCICC})) return std::make_unique<Factors>();
  return has_type(pc, PCSOR) ? std::make_unique<Relaxations>() : nullptr;
}

std::string against_block(PC pc) {
  if (!is_adoptable(pc->pmat) || is_parallel(pc->pmat)) return std::string("a block is of type ") + type_name(pc->pmat);
  if (pc->failedreason != PC_NOERROR) return "a block's set-up has failed";
  if (!BlockSolver::for_type_of(pc)) return std::string("blocks with ") + type_name(pc) + " cannot be solved together";
  if (has_type(pc, PCSOR)) {
    MatSORType type{};
    PetscBool shifted = PETSC_FALSE;
    check(PCSORGetSymmetric(pc, &type));
    check(PetscOptionsHasName(header(pc)->options, header(pc)->prefix, "-pc_sor_diagonal_shift", &shifted));
    PetscReal omega = 1;
    check(PCSORGetOmega(pc, &omega));
    if (!stock_can_relax(pc->pmat, omega, 0, type)) return "a block's type has no such SOR";
    const bool plain = (type == SOR_LOCAL_SYMMETRIC_SWEEP || type == SOR_SYMMETRIC_SWEEP) && shifted == PETSC_FALSE;
    return plain ? "" : "a block's SOR is shifted, or not symmetric";
  }
  if (!has_type_among(pc, {PCILU, PCICC})) return {};
  if (std::string obstacle = against_factor_type(pc); !obstacle.empty() || !pc->setupcalled) return obstacle;
  Mat factor = nullptr;
  check(PCFactorGetMatrix(pc, &factor));
  return has_stock_plan(factor) ? against_stock_factor(factor, pc->pmat) : "a block's factor is not PETSc's own";
}

void note_set_up(PC pc) {
  static double count = 0;
  if (!may_share()) return;
  auto& last = attached<LastSetUp>(pc);
  last.number = ++count;
  if (has_type_among(pc, {PCILU, PCICC}) && is_adoptable(pc->pmat) && !is_parallel(pc->pmat) &&
      pc->pmat->factortype == MAT_FACTOR_NONE) {
    last.factored = state_of(pc->pmat).copies.version(pc->pmat);
  }
}

}  // namespace graft
