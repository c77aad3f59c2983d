// PCLU, PCCHOLESKY and PETSc's other direct solvers. Where graftlu serves, a solve on the device applies its factors
// there. A package such as MUMPS lays vectors over its own arrays, and writes to those unannounced. So no vector moves
// to the device while PETSc applies one of these.
#include "pc/direct/forms.hpp"
#include "pc/direct/parts.hpp"
#include "petsc/wrappers.hpp"

namespace graft {
namespace {

class DirectForm final : public GroupForm {
  Blocker update(Group& group, PC pc) override {
    solve_.update(group, pc->pmat->rmap);
    return {};
  }
  void apply(Group& group, PC pc, const Span* b, const Span* x, bool transposed) override {
    if (!kind_of(pc).may_leave_host(pc)) return group.stop({Cause::unsupported, "graftlu has given way meanwhile"});
    solve_.apply(group, direct_factor_in(pc)->solver(), b, x, transposed);
  }

  WholeSolve solve_;
};

struct Direct : Kind {
  Direct() {
    on_host = Reason::direct_solver;
    work = {4, false};
    is_leaf = true;
  }

  // A singular factor fails the check of each system that is not consistent, and the package then has to take over.
  bool may_leave_host(PC pc) const override {
    const DirectFactor* factor = direct_factor_in(pc);
    return factor != nullptr && factor->serves() && factor->facts().outcome == direct::Outcome::regular &&
           !factor->objection();
  }
  Service service(PC pc) const override {
    const DirectFactor* factor = direct_factor_in(pc);
    if (factor == nullptr) return {};
    return {factor->serves() || factor->is_served_as_part() ? kDirectSolverName : "", factor->trouble};
  }

  PetscErrorCode set_up(PC pc, StockSetUp stock) const override {
    PetscErrorCode code = guarded([&] { DirectRequest::before_set_up(pc); });
    if (code == PETSC_SUCCESS) code = stock(pc);
    return code != PETSC_SUCCESS ? code : guarded([&] { DirectRequest::after_set_up(pc); });
  }

  template <class Operand>
  static PetscErrorCode call(PetscErrorCode (*stock)(PC, Operand, Operand), PC pc, Operand b, Operand x) {
    const DeviceScope::Suspension on_host;
    PetscInt count = 1;
    if constexpr (std::is_same_v<Operand, Mat>) count = b->cmap->N;
    const PetscErrorCode code = guarded([&] { DirectRequest::before_solves(pc, count); });
    return code != PETSC_SUCCESS ? code : stock(pc, b, x);
  }
  void after_creation(PC pc) const override { wrap_stock<Direct, 4>(pc->ops->matapply); }
  PetscErrorCode apply(const Application& one) const override {
    const PetscErrorCode code = call(one.stock, one.pc, one.b, one.x);
    // A package that takes over in a solve may find only then that the matrix is singular.
    return code != PETSC_SUCCESS ? code : guarded([&] {
      if (Mat F = complete_factor_of(one.pc); F != nullptr && F->factorerrortype != MAT_FACTOR_NOERROR)
        one.pc->failedreason = static_cast<PCFailedReason>(F->factorerrortype);
    });
  }

  std::unique_ptr<GroupForm> group_form() const override { return std::make_unique<DirectForm>(); }
  std::unique_ptr<BlockSolver> block_solver() const override { return make_forest(); }
  Blocker block_blocker(PC pc) const override {
    const bool is_due = !pc->setupcalled && is_complete_factor(pc) && options().direct;
    return is_due ? Blocker() : part_blocker(pc);
  }
};

}  // namespace

bool is_complete_factor(PC pc) {
  if (!has_type_among(pc, {PCLU, PCCHOLESKY})) return false;
  PetscBool is_in_place = PETSC_FALSE;
  check(PCFactorGetUseInPlace(pc, &is_in_place));
  return is_in_place == PETSC_FALSE;
}

Mat complete_factor_of(PC pc) {
  Mat F = nullptr;
  if (is_complete_factor(pc)) check(PCFactorGetMatrix(pc, &F));
  return F;
}

DirectFactor* direct_factor_in(PC pc) {
  Mat F = pc->setupcalled ? complete_factor_of(pc) : nullptr;
  return F != nullptr ? DirectFactor::of(F) : nullptr;
}

const Kind& direct_kind() { return the<Direct>(); }

}  // namespace graft
