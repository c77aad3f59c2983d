// VecGetSubVector: a view of the parent's storage where PETSc's own vectors would give one, and else a copy.
#include "graft.h"
#include "vec/selection.hpp"

namespace graft {

// What the ranks have agreed on for one index set and one layout of the parent.
struct SubvectorPlan {
  enum class Way { view, kernel, scatter };

  Way way = Way::view;
  Index view_start = 0;
  PetscInt parent_block = 0;
  Handle<PetscLayout, PetscLayoutDestroy> layout;
  Handle<VecScatter, VecScatterDestroy> scatter;  // made on first use
};

struct SubvectorOrigin {
  std::shared_ptr<Selection> selection;
  std::shared_ptr<SubvectorPlan> plan;
  PetscObjectState state_when_lent;
};

namespace {

using Way = SubvectorPlan::Way;

std::shared_ptr<SubvectorPlan> agree_on_plan(Vec parent, IS is, const Selection& selection) {
  MPI_Comm comm = comm_of(parent);
  auto plan = std::make_shared<SubvectorPlan>();
  plan->parent_block = PetscAbs(parent->map->bs);
  PetscInt start = 0;
  PetscBool contiguous = PETSC_FALSE;
  const bool owned = !selection.has_negative_index() && !selection.has_index_of_another_rank();
  check(ISContiguousLocal(is, parent->map->rstart, parent->map->rend, &start, &contiguous));
  if (!all_ranks(comm, owned && contiguous == PETSC_TRUE))
    plan->way = all_ranks(comm, owned) ? Way::kernel : Way::scatter;
  plan->view_start = selection.size() > 0 ? static_cast<Index>(start) : 0;

  PetscInt block = 1;
  PetscInt size = 0;
  check(ISGetBlockSize(is, &block));
  check(ISGetSize(is, &size));
  if (block <= 1 && plan->way == Way::view && all_ranks(comm, selection.size() % plan->parent_block == 0)) {
    block = plan->parent_block;
  }
  check(PetscLayoutCreateFromSizes(comm, selection.size(), size, block, plan->layout.out()));
  return plan;
}

void run_scatter(VecScatter scatter, Vec from, Vec to, ScatterMode mode) {
  check(VecScatterBegin(scatter, from, to, INSERT_VALUES, mode));
  check(VecScatterEnd(scatter, from, to, INSERT_VALUES, mode));
}

PetscErrorCode VecGetSubVector_Graft(Vec parent, IS is, Vec* result) {
  return device_call("VecGetSubVector", [&](Call& call) {
    const std::shared_ptr<Selection> selection = Selection::of(is, parent);
    std::shared_ptr<SubvectorPlan>& plan = selection->subvector_plan;
    if (!all_ranks(comm_of(parent), plan && plan->parent_block == PetscAbs(parent->map->bs))) {
      plan = agree_on_plan(parent, is, *selection);
    }
    OwnedVec sub;
    if (plan->way == Way::view) {
      *sub.out() = create_view(parent, plan->layout, size_of(comm_of(parent)) > 1,
                               state_of(parent)->span.part(plan->view_start, selection->size()));
      PetscInt locks = 0;
      check(VecLockGet(parent, &locks));
      if (locks != 0) check(VecLockReadPush(*sub.out()));
    } else {
      *sub.out() = create_view(parent, plan->layout, std::strcmp(parent_type_of(parent), VECMPI) == 0,
                               Span(std::make_shared<Mirror>(device(), selection->size())));
    }
    if (plan->way == Way::kernel) call.attempt([&] { selection->gather(call, parent, sub); });
    if (plan->way == Way::scatter) {
      if (plan->scatter == nullptr) check(VecScatterCreate(parent, is, sub, nullptr, plan->scatter.out()));
      run_scatter(plan->scatter, parent, sub, SCATTER_FORWARD);
    }
    state_of(sub)->origin =
        std::make_shared<SubvectorOrigin>(SubvectorOrigin{selection, plan, header(*sub.out())->state});
    *result = sub.release();
  });
}

PetscErrorCode VecRestoreSubVector_Graft(Vec parent, IS is, Vec* sub) {
  return device_call("VecRestoreSubVector", [&](Call& call) {
    VecState* state = state_of(*sub);
    if (state == nullptr || !state->origin) {
      if (is_named(parent))
        throw Error(Cause::wrong_state, "VecRestoreSubVector was given a vector that VecGetSubVector did not make");
      // PETSc made it before the parent was on the device.
      const ScopedValue as_standard(parent->ops->restoresubvector, nullptr);
      return check(VecRestoreSubVector(parent, is, sub));
    }
    const SubvectorOrigin& origin = *state->origin;
    if (header(*sub)->state != origin.state_when_lent) {
      check(VecSetErrorIfLocked(parent, 1));
      if (origin.plan->way == Way::kernel) call.attempt([&] { origin.selection->scatter(call, *sub, parent); });
      if (origin.plan->way == Way::scatter) run_scatter(origin.plan->scatter, *sub, parent, SCATTER_REVERSE);
      check(PetscObjectStateIncrease(header(parent)));
    }
    state->origin.reset();
  });
}

}  // namespace

void install_subvectors(_VecOps& ops) {
  ops.getsubvector = VecGetSubVector_Graft;
  ops.restoresubvector = VecRestoreSubVector_Graft;
}

}  // namespace graft
