// PCILU and PCICC. On a device of its own, the factor is made there in place of PETSc's. On a shared one, PETSc makes
// each block's first factor as ever, and the leader makes them all as one. For new values, the host waits until its
// factor is needed.
#include "graft.h"
#include "mat/block_storage.hpp"
#include "mat/factor_mat.hpp"
#include "mat/fingerprint.hpp"
#include "mat/shared/analysis.hpp"
#include "mat/submatrices.hpp"
#include "mat/types.hpp"
#include "pc/blocks.hpp"
#include "petsc/callers.hpp"

namespace graft {
namespace {

// Gives null before the set-up.
Mat factor_in(PC pc) {
  Mat factor = nullptr;
  if (pc->setupcalled) check(PCFactorGetMatrix(pc, &factor));
  return factor;
}

Blocker solver_type_blocker(PC pc) {
  MatSolverType solver = nullptr;
  PetscBool in_place = PETSC_FALSE;
  PetscBool asked = PETSC_FALSE;
  check(PCFactorGetMatSolverType(pc, &solver));
  check(PCFactorGetUseInPlace(pc, &in_place));
  if (in_place == PETSC_TRUE) return {Reason::host_factor, "the matrix is factored in place"};
  // A set-up fills in the default by itself.
  check(PetscOptionsHasName(header(pc)->options, header(pc)->prefix, "-pc_factor_mat_solver_type", &asked));
  if (solver == nullptr || is_among(solver, {MATSOLVERGRAFT, asked == PETSC_TRUE ? "" : MATSOLVERPETSC})) return {};
  return {Reason::host_factor, std::string("the solver type ") + solver + " was asked for"};
}

PivotRule rule_of(PC pc) {
  MatFactorInfo info{};
  MatFactorShiftType shift = MAT_SHIFT_NONE;
  check(PCFactorGetZeroPivot(pc, &info.zeropivot));
  check(PCFactorGetShiftAmount(pc, &info.shiftamount));
  check(PCFactorGetShiftType(pc, &shift));
  info.shifttype = static_cast<PetscReal>(shift);
  return rule_from(info, pivot_block_of(pc->pmat), has_type(pc, PCICC));
}

// A program that sets the blocks up by itself may go on to ask whether one has failed. PETSc's ICC of a block matrix
// keeps data of its own in that matrix.
bool may_postpone(PC pc) {
  if (!std::exchange(PcRecord::of(pc).is_factored_by_group, false) || pc->flag != SAME_NONZERO_PATTERN) return false;
  Mat F = factor_in(pc);
  return F != nullptr && has_stock_plan(F) && F->factorerrortype == MAT_FACTOR_NOERROR && is_adoptable(pc->pmat) &&
         !(has_type(pc, PCICC) && is_block_matrix(pc->pmat)) && is_called_by_solve();
}

class Factors final : public BlockSolver {
  void update(Group& group, const std::vector<PC>& blocks) override {
    if (!sees_new_set_up(group, blocks)) return;
    const auto numbers = [](PC pc) {
      const PivotRule rule = rule_of(pc);
      return std::vector<double>{static_cast<double>(rule.test), rule.tolerance, rule.nudge, rule.trace_nudge,
                                 static_cast<double>(pivot_block_of(pc->pmat))};
    };
    const auto is_current = [](PC pc) {
      return PcRecord::of(pc).factored == state_of(pc->pmat).copies.version(pc->pmat);
    };
    if (!require_alike(group, blocks, numbers) || !group.require(std::all_of(blocks.begin(), blocks.end(), is_current),
                                                                 "the blocks' factors are those of earlier values"))
      return;

    std::vector<HostCsr> matrices;
    std::uint64_t hash = 0;
    for (PC pc : blocks) {
      matrices.push_back(host_csr(pc->pmat));
      hash = mix_hash(mix_hash(hash, pattern_key({pc->pmat})), key_of_stock_plan(factor_in(pc), pc->pmat));
      PcRecord::of(pc).is_factored_by_group = true;
    }
    const StackedBlocks stack(matrices);
    const Gathering gathering(group, stack.rows());
    if (!key_.still_fits(group, hash)) {
      std::vector<FactorPlan> plans(blocks.size());
      std::transform(blocks.begin(), blocks.end(), plans.begin(),
                     [](PC pc) { return plan_of_stock_factor(factor_in(pc), pc->pmat); });
      factor_.reset();
      pattern_ = gathering.pattern();
      factor_ = analyse_factors(group, matrices, plans, [&] { return pattern_; });
      has_transposed_ = false;
    }
    std::vector<Mat> factored(blocks.size());
    std::transform(blocks.begin(), blocks.end(), factored.begin(), [](PC pc) { return pc->pmat; });
    const Extraction extract = extraction_of_blocks(group, factored);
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

  PatternKey key_;
  CsrPattern pattern_;
  std::unique_ptr<IncompleteFactor> factor_;
  bool has_transposed_ = false;
};

struct Incomplete : Kind {
  Incomplete() { is_leaf = true; }

  Blocker blocker(PC pc, bool is_shared) const override {
    if (is_shared) return {Reason::host_factor, "it is another package's"};
    if (Blocker found = solver_type_blocker(pc); found || !pc->setupcalled || depends_on_device(pc, false))
      return found;
    return {
        Reason::host_factor,
        "it was set up apart from this solve, its rows form a long chain, or it is ICC of blocks with fill, or with "
        "a diagonal that is not symmetric"};
  }
  Blocker settings_blocker(PC pc) const override { return solver_type_blocker(pc); }
  bool depends_on_device(PC pc, bool /*has_met_set_up*/) const override {
    return factor_in(pc) != nullptr && device_factor_of(factor_in(pc)) != nullptr;
  }

  PetscErrorCode set_up(PC pc, StockSetUp stock) const override {
    return guarded([&] {
      std::optional<ScopedValue<char*>> name;
      std::string plain = MATSEQAIJ;
      MatFactorShiftType shift = MAT_SHIFT_NONE;
      check(PCFactorGetShiftType(pc, &shift));
      // PCILU turns the shift "nonzero" into "inblocks" unless the matrix's type has exactly AIJ's name.
      if (shift == MAT_SHIFT_NONZERO && has_type(pc, PCILU) && has_type(pc->pmat, MATSEQAIJGRAFT)) {
        MatSolverType solver = nullptr;
        check(PCFactorGetMatSolverType(pc, &solver));
        if (solver == nullptr && !solver_type_blocker(pc)) check(PCFactorSetMatSolverType(pc, MATSOLVERGRAFT));
        name.emplace(header(pc->pmat)->type_name, plain.data());
      }
      std::optional<PostponingFactor> postponing;
      if (may_postpone(pc)) {
        postponing.emplace(factor_in(pc), [watched = watch(PcRecord::of(pc).self, pc)](MatFactorError error) {
          if (PC alive = if_alive(watched)) alive->failedreason = static_cast<PCFailedReason>(error);
        });
      }
      check(stock(pc));
      name.reset();
      const bool may_be_block =
          is_adoptable(pc->pmat) && !is_parallel(pc->pmat) && pc->pmat->factortype == MAT_FACTOR_NONE;
      if (may_be_block && may_be_gathered()) PcRecord::of(pc).factored = state_of(pc->pmat).copies.version(pc->pmat);
    });
  }

  std::unique_ptr<BlockSolver> block_solver() const override { return std::make_unique<Factors>(); }
  Blocker block_blocker(PC pc) const override {
    if (Blocker found = solver_type_blocker(pc); found || !pc->setupcalled) return found;
    const std::string why = has_stock_plan(factor_in(pc)) ? against_stock_factor(factor_in(pc), pc->pmat)
                                                          : "a block's factor is not PETSc's own";
    return why.empty() ? Blocker() : Blocker{Reason::unsupported_blocks, why};
  }
};

}  // namespace

const Kind& incomplete_factor_kind() { return the<Incomplete>(); }

}  // namespace graft
