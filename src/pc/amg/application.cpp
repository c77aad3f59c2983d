// The operations of a PC for which Graft's multigrid stands in. Each call goes to that or to the method that was asked
// for, as the rule says.
#include "pc/amg/request.hpp"
#include "pc/amg/rule.hpp"
#include "pc/stand_in.hpp"
#include "ksp/supervision.hpp"
#include "petsc/type_name.hpp"

namespace graft {
namespace {

// `own` does the work with Graft's multigrid.
template <auto Operation, class Own, class... Arguments>
PetscErrorCode dispatch(Own own, PC pc, Arguments... arguments) {
  const Applying marked(pc);
  return guarded([&] {
    try {
      if (may_serve_call(pc)) {
        attached<Request>(pc).was_applied = true;
        return own(*PcMultigrid::of(pc));
      }
    } catch (const Error& error) {
      if (error.cause() != Cause::out_of_memory || !PcMultigrid::of(pc)->group()) throw;
      give_way(pc, error.what());
    }
    // GAMG chooses one of its operations as it makes its levels.
    const auto kept = attached<Request>(pc).stock.*Operation;
    const auto stock = kept != nullptr || may_give_way(pc) ? kept : pc->ops[0].*Operation;
    if (stock == nullptr) throw Error(Cause::unsupported, std::string(type_name(pc)) + " does not have this operation");
    check(stock(pc, arguments...));
  });
}

template <auto Operation, bool Transposed>
PetscErrorCode PCApply_StandIn(PC pc, Vec b, Vec x) {
  return dispatch<Operation>([&](PcMultigrid& multigrid) { multigrid.apply(pc, b, x, Transposed); }, pc, b, x);
}

// hypre has no absolute tolerance.
PetscErrorCode PCApplyRichardson_StandIn(PC pc, Vec b, Vec x, Vec work, PetscReal rtol, PetscReal abstol,
                                         PetscReal dtol, PetscInt cycles, PetscBool guess_is_zero, PetscInt* done,
                                         PCRichardsonConvergedReason* reason) {
  const auto own = [&](PcMultigrid& multigrid) {
    const bool is_hypre = has_type(pc, PCHYPRE);
    multigrid.iterate(pc, b, x, work,
                      {rtol, is_hypre ? 0 : abstol, dtol, cycles, guess_is_zero == PETSC_TRUE, is_hypre, true}, done,
                      reason);
  };
  return dispatch<&_PCOps::applyrichardson>(own, pc, b, x, work, rtol, abstol, dtol, cycles, guess_is_zero, done,
                                            reason);
}

PetscErrorCode PCView_StandIn(PC pc, PetscViewer viewer) {
  return guarded([&] {
    if (!has_type(viewer, PETSCVIEWERASCII)) return;
    check(PetscViewerASCIIPrintf(viewer, "  served by graftamg; -graft_amg 0 runs %s itself\n", type_name(pc)));
    PcMultigrid::of(pc)->view(viewer);
  });
}

// The entries that it leaves null are those that PETSc makes up for by single applications.
_PCOps serving_operations() {
  _PCOps own{};
  own.apply = PCApply_StandIn<&_PCOps::apply, false>;
  own.applytranspose = PCApply_StandIn<&_PCOps::applytranspose, true>;
  own.applyrichardson = PCApplyRichardson_StandIn;
  own.view = PCView_StandIn;
  return own;
}

// Calls visit(entry, Graft's, the type's own) for all entries that apply or view the preconditioner.
template <class Visit>
void for_each_operation(PC pc, Visit visit) {
  static const _PCOps own = serving_operations();
  _PCOps lasting{};
  lasting.setup = lasting.reset = lasting.destroy = pc->ops->setup;
  lasting.setfromoptions = pc->ops->setfromoptions;
  lasting.load = pc->ops->load;
  auto& stock = entries_of(attached<Request>(pc).stock);
  for (std::size_t k = 0; k < stock.size(); ++k) {
    if (entries_of(lasting)[k] == nullptr) visit(entries_of(*pc->ops)[k], entries_of(own)[k], stock[k]);
  }
}

}  // namespace

// A matrix-free solve may have put its own entries over Graft's, and those stay. The ones beneath then pass each call
// on.
void start_serving(PC pc) {
  const bool is_again = std::exchange(attached<Request>(pc).is_served, true);
  for_each_operation(pc, [&](void*& entry, void* own, void*& stock) {
    if (entry != own && !(is_again && is_in_graft(entry))) stock = std::exchange(entry, own);
  });
}

void stop_serving(PC pc) {
  if (std::exchange(attached<Request>(pc).is_served, false)) {
    for_each_operation(pc, [](void*& entry, void* own, void*& stock) {
      if (entry == own) entry = stock;
    });
  }
  PcMultigrid::of(pc)->drop_levels();
}

bool may_serve_call(PC pc) {
  if (RunningMethod::covers_call()) return may_give_way(pc);
  if (is_standing_in(pc)) {
    hand_over(pc,
              "the result depends on the multigrid itself, since no solve to a tolerance, with room in its iteration "
              "limit, has it as a preconditioner");
  }
  return false;
}

}  // namespace graft
