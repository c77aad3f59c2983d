// Tells matrices that they are at work for multigrid or for SOR: they may then be rounded, and relaxed in another
// order.
#include "mat/usage.hpp"

#include <array>

#include "graft.h"
#include "pc/amg/rule.hpp"
#include "ksp/preconditioners.hpp"
#include "ksp/wrapping.hpp"
#include "petsc/type_name.hpp"

namespace graft {
namespace {

struct SorOrdering {
  static constexpr const char* kName = "GraftSorOrdering";
};

std::array<_PCOps, 2> stock{};  // of multigrid, and of SOR

// These are not guarded, so that an exception of the application's passes as it would without Graft. Richardson's short
// cut takes its residuals from the matrix that it is given, so it asks for no rounding of its own.
template <bool Sor, auto Operation, bool Rounds, class... Arguments>
PetscErrorCode PCApply_InUsage(PC pc, Arguments... arguments) {
  const Applying marked(pc);
  Usage usage = current_usage;
  if (Rounds) usage.precision = preconditioner_precision();
  const PetscErrorCode code = Sor ? guarded([&] { usage.multicolor = relaxes_by_colours(pc); }) : PETSC_SUCCESS;
  const ScopedValue in_usage(current_usage, usage);
  return code != PETSC_SUCCESS ? code : (stock[Sor].*Operation)(pc, arguments...);
}

PetscErrorCode PCSetFromOptions_SORGraft(PC pc, compat::OptionItems PetscOptionsObject) {
  return guarded([&] {
    check(stock[1].setfromoptions(pc, PetscOptionsObject));
    const std::array<const char*, 2> names{MATORDERINGNATURAL, MATORDERINGMULTICOLOR};
    PetscInt choice = relaxes_by_colours(pc) ? 1 : 0;
    check(PetscOptionsEList("-pc_sor_ordering_type", "The order in which Graft's device relaxes the rows", nullptr,
                            names.data(), 2, names[choice], &choice, nullptr));
    choice == 1 ? (void)attached<SorOrdering>(pc) : check(PetscObjectCompose(header(pc), SorOrdering::kName, nullptr));
  });
}

PetscErrorCode PCView_SORGraft(PC pc, PetscViewer viewer) {
  return guarded([&] {
    check(stock[1].view(pc, viewer));
    if (has_type(viewer, PETSCVIEWERASCII) && relaxes_by_colours(pc)) {
      check(PetscViewerASCIIPrintf(viewer, "  ordering on Graft's device: " MATORDERINGMULTICOLOR "\n"));
    }
  });
}

// GAMG and the other kinds of multigrid begin as PCMG.
template <bool Sor>
void take_over_applications(PC pc) {
  _PCOps& ops = *pc->ops;
  take_over(ops.apply, PCApply_InUsage<Sor, &_PCOps::apply, true>, stock[Sor].apply);
  take_over(ops.applytranspose, PCApply_InUsage<Sor, &_PCOps::applytranspose, true>, stock[Sor].applytranspose);
  if (!Sor) return;
  take_over(ops.applyrichardson, PCApply_InUsage<Sor, &_PCOps::applyrichardson, false>, stock[Sor].applyrichardson);
  take_over(ops.setfromoptions, PCSetFromOptions_SORGraft, stock[Sor].setfromoptions);
  take_over(ops.view, PCView_SORGraft, stock[Sor].view);
}

}  // namespace

bool relaxes_by_colours(PC pc) { return attachment<SorOrdering>(header(pc), SorOrdering::kName) != nullptr; }

void wrap_usages() {
  WrappedConstructors<PC, take_over_applications<false>, 1>::install(PCList, {PCMG});
  WrappedConstructors<PC, take_over_applications<true>, 1>::install(PCList, {PCSOR});
}

}  // namespace graft
