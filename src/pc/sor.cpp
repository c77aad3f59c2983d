// PCSOR. Its matrix does the sweeps, and Graft adds the option to take the rows by colours.
#include "graft.h"
#include "mat/block_storage.hpp"
#include "mat/gathered_sor.hpp"
#include "mat/relaxed_rows.hpp"
#include "pc/blocks.hpp"
#include "pc/describe.hpp"
#include "petsc/option_reader.hpp"
#include "petsc/wrappers.hpp"

namespace graft {
namespace {

struct Ordering {
  static constexpr const char* kName = "GraftSorOrdering";

  static PetscErrorCode call(decltype(_PCOps::setfromoptions) stock, PC pc, compat::OptionItems items) {
    return guarded([&] {
      check(stock(pc, items));
      OptionReader(items, prefix_of(pc))
          .choice("-pc_sor_ordering_type", "The order in which Graft's device relaxes the rows",
                  {MATORDERINGNATURAL, MATORDERINGMULTICOLOR}, attached<Ordering>(pc).is_multicolor);
    });
  }
  static PetscErrorCode call(decltype(_PCOps::view) stock, PC pc, PetscViewer viewer) {
    return guarded([&] {
      check(stock(pc, viewer));
      if (has_type(viewer, PETSCVIEWERASCII) && attached<Ordering>(pc).is_multicolor)
        check(PetscViewerASCIIPrintf(viewer, "  ordering on Graft's device: " MATORDERINGMULTICOLOR "\n"));
    });
  }

  bool is_multicolor = false;
};

Usage usage_of(PC pc) { return {preconditioner_precision(), attached<Ordering>(pc).is_multicolor}; }

GatheredSor::Settings settings_of(PC pc) {
  GatheredSor::Settings settings{};
  check(PCSORGetOmega(pc, &settings.omega));
  check(PCSORGetSymmetric(pc, &settings.type));
  check(PCSORGetIterations(pc, &settings.its, &settings.local_its));
  settings.type = static_cast<MatSORType>(settings.type | SOR_ZERO_INITIAL_GUESS);
  return settings;
}

Blocker matrix_type_blocker(PC pc) {
  const GatheredSor::Settings s = settings_of(pc);
  const ScopedValue usage(current_usage, usage_of(pc));
  if (!is_block_matrix(pc->pmat) || device_can_relax(pc->pmat, s.omega, 0, s.type, s.local_its)) return {};
  return {Reason::unsupported_on_device,
          std::string("PETSc's SOR has rules of its own for this ") + type_name(pc->pmat)};
}

// Symmetric SOR is its own transpose where the matrices are known to be symmetric.
class Relaxations final : public BlockSolver {
  void update(Group& group, const std::vector<PC>& blocks) override {
    const auto numbers = [](PC pc) {
      const GatheredSor::Settings s = settings_of(pc);
      return std::vector<double>{s.omega, static_cast<double>(s.its), static_cast<double>(s.local_its),
                                 static_cast<double>(usage_of(pc).multicolor)};
    };
    if (!require_alike(group, blocks, numbers)) return;
    settings_ = settings_of(blocks[0]);
    std::vector<Mat> matrices(blocks.size());
    std::transform(blocks.begin(), blocks.end(), matrices.begin(), [](PC pc) { return pc->pmat; });
    const ScopedValue usage(current_usage, usage_of(blocks[0]));
    sor_.update(group, matrices, settings_);
    const auto is_symmetric = [](Mat A) { return A->symmetric == PETSC_BOOL3_TRUE; };
    is_symmetric_ = all_ranks(group.comm(), std::all_of(matrices.begin(), matrices.end(), is_symmetric));
  }

  void solve(Group& group, const Span* b, const Span* x, bool transposed) override {
    if (transposed && !is_symmetric_) group.stop({Cause::unsupported, "SOR has no transpose for these blocks"});
    sor_.relax(group, settings_, b, x);
  }

  GatheredSor::Settings settings_{};
  bool is_symmetric_ = false;
  GatheredSor sor_;
};

struct Sor : Kind {
  Sor() { is_leaf = true; }

  // A group finds a chain when it has joined its members' levels.
  Blocker blocker(PC pc, bool is_shared) const override {
    if (pc->pmat == nullptr) return {};
    if (is_shared) return first_of({matrix_blocker(pc->pmat, true), matrix_type_blocker(pc)});
    const Workload own = sizes_of(pc->pmat, !usage_of(pc).multicolor);
    const bool is_chain = forms_chain(2 * std::llround(own.levels), std::llround(own.nonzeros), 1);
    return is_chain ? Blocker{Reason::chain_of_rows} : matrix_type_blocker(pc);
  }
  Blocker settings_blocker(PC pc) const override { return pc->pmat != nullptr ? matrix_type_blocker(pc) : Blocker(); }

  void after_creation(PC pc) const override {
    attached<Ordering>(pc) = {};
    wrap_stock<Ordering, 1>(pc->ops->setfromoptions);
    wrap_stock<Ordering, 1>(pc->ops->view);
  }

  // Richardson's short cut takes its residuals from the matrix that it is given, so it asks for no rounding of its own.
  Usage usage(PC pc, bool iterates) const override {
    return {iterates ? current_usage.precision : preconditioner_precision(), usage_of(pc).multicolor};
  }

  std::unique_ptr<BlockSolver> block_solver() const override { return std::make_unique<Relaxations>(); }
  Blocker block_blocker(PC pc) const override {
    PetscBool is_shifted = PETSC_FALSE;
    check(PetscOptionsHasName(header(pc)->options, header(pc)->prefix, "-pc_sor_diagonal_shift", &is_shifted));
    const int type = settings_of(pc).type & ~SOR_ZERO_INITIAL_GUESS;
    if ((type == SOR_LOCAL_SYMMETRIC_SWEEP || type == SOR_SYMMETRIC_SWEEP) && is_shifted == PETSC_FALSE)
      return matrix_type_blocker(pc);
    return {Reason::unsupported_blocks, "a block's SOR is shifted, or not symmetric"};
  }
};

}  // namespace

const Kind& sor_kind() { return the<Sor>(); }

}  // namespace graft
