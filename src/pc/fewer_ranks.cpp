// PCREDUNDANT and PCTELESCOPE move the whole system to fewer ranks. If the solver there is a direct one, graftlu
// factors the matrix as it was before the move, which gives the same solutions. With any other solver they work on the
// host.
#include "mat/types.hpp"
#include "pc/describe.hpp"
#include "pc/direct/forms.hpp"
#include "pc/direct/parts.hpp"
#include "pc/weighing.hpp"

namespace graft {
namespace {

// The matrix had these at the last set-up.
struct SetUpFor {
  static constexpr const char* kName = "GraftSetUpFor";

  Versions versions;
};

// With a DM, the program may assemble the inner matrix anew, with its rows in another order. The norms tell whether
// that has given the same matrix.
bool has_other_matrix(PC pc) {
  const std::vector<Inner> inner = kind_of(pc).inner(pc);
  if (!any_rank(comm_of(pc), !inner.empty() && inner[0].ksp->dm != nullptr && inner[0].ksp->dmActive)) return false;
  const OutsideScopes on_host;
  bool differs = false;
  for (const NormType type : {NORM_FROBENIUS, NORM_INFINITY}) {
    PetscReal outer = 0;
    check(MatNorm(pc->pmat, type, &outer));
    PetscReal own = outer;
    if (!inner.empty()) check(MatNorm(inner[0].pc->pmat, type, &own));
    const double noise = 16 * PETSC_MACHINE_EPSILON * std::sqrt(pc->pmat->rmap->N);
    differs = differs || !(std::abs(own - outer) <= noise * outer);
  }
  return any_rank(comm_of(pc), differs);
}

class WholeForm final : public GroupForm {
  Blocker update(Group& group, PC pc) override {
    std::vector<PC> parts;
    std::vector<double> numbers{PcRecord::of(pc).set_up_number};
    for (const Inner& inner : kind_of(pc).inner(pc))
      numbers.push_back(PcRecord::of(parts.emplace_back(inner.pc)).set_up_number);
    if (watch_.sees_change(group, {}, numbers)) trouble_ = factor(group, pc, parts);
    if (!trouble_) solve_.update(group, pc->pmat->rmap);
    return trouble_;
  }

  Blocker factor(Group& group, PC pc, const std::vector<PC>& parts) {
    if (any_rank(group.comm(), attached<SetUpFor>(pc).versions != versions_of(pc->pmat)))
      return {Reason::unsupported_on_device, "the matrix has changed since the preconditioner was set up"};
    if (has_other_matrix(pc)) return {Reason::host_preconditioner, type_name(pc)};
    GatheredSolver& solver = solver_ ? *solver_ : solver_.emplace(comm_of(pc));
    return serve_parts(group, solver, parts, [&] {
      solver.read(pc->pmat);
      if (!machine().weighs) return true;
      DirectWork work = solver.estimate();
      if (parts.empty()) return false;
      work.ranks = size_of(comm_of(parts[0]));
      return DirectGain(part_of(parts[0])->as_requested(work), rates_of(comm_of(pc))).pays_within_solve();
    });
  }

  void apply(Group& group, PC pc, const Span* b, const Span* x, bool transposed) override {
    solve_.apply(group, solver_.value(), b, x, transposed);
    note_inner_solves(pc);
  }

  Watch watch_;
  std::optional<GatheredSolver> solver_;
  Blocker trouble_;
  WholeSolve solve_;
};

struct OnFewerRanks : Kind {
  OnFewerRanks() { std::tie(on_host, inner_role) = std::pair(Reason::host_preconditioner, Role::whole); }

  bool may_leave_host(PC pc) const override {
    return pc->setupcalled && may_hold_direct_solvers(pc) && is_adoptable(pc->pmat);
  }
  Blocker blocker(PC pc, bool /*is_shared*/) const override {
    for (const Inner& one : inner(pc)) {
      if (!is_complete_factor(one.pc) || one.pc->pmat == nullptr) return {Reason::host_preconditioner, type_name(pc)};
      if (Blocker found = first_of({skipping_blocker(one.ksp), kind_of(one.pc).block_blocker(one.pc)})) return found;
    }
    return {};
  }

  PetscErrorCode set_up(PC pc, StockSetUp stock) const override {
    const PetscErrorCode code = stock(pc);
    return code != PETSC_SUCCESS ? code : guarded([&] {
      const bool may_be_read = may_hold_direct_solvers(pc) && is_adoptable(pc->pmat);
      attached<SetUpFor>(pc).versions = may_be_read ? versions_of(pc->pmat) : Versions();
    });
  }

  std::unique_ptr<GroupForm> group_form() const override { return std::make_unique<WholeForm>(); }
};

struct Redundant : OnFewerRanks {
  std::vector<Inner> inner(PC pc) const override {
    KSP solver = nullptr;
    if (pc->setupcalled) check(PCRedundantGetKSP(pc, &solver));
    return with_role(Role::whole, &solver, 1);
  }
};

// Only some ranks have its inner solver.
struct Telescope : OnFewerRanks {
  std::vector<Inner> inner(PC pc) const override {
    KSP solver = nullptr;
    if (pc->setupcalled) check(PCTelescopeGetKSP(pc, &solver));
    return with_role(Role::whole, &solver, 1);
  }
  // The inner solver of one with a coarse DM is for another grid.
  Blocker blocker(PC pc, bool is_shared) const override {
    PetscBool has_coarse_dm = PETSC_FALSE;
    check(PCTelescopeGetUseCoarseDM(pc, &has_coarse_dm));
    return has_coarse_dm == PETSC_TRUE ? Blocker{Reason::host_preconditioner, type_name(pc)}
                                       : OnFewerRanks::blocker(pc, is_shared);
  }
};

}  // namespace

const Kind& redundant_kind() { return the<Redundant>(); }
const Kind& telescope_kind() { return the<Telescope>(); }

}  // namespace graft
