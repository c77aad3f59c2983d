#include "vec/scopes.hpp"

#include "vec/nests.hpp"

namespace graft {

void enter_scope(Vec v) {
  make_nest_adoptable(v);
  for (Vec leaf : leaves_of(v))
    SharedScope::around(comm_of(leaf)) != nullptr ? make_shareable(leaf) : (void)on_device(leaf);
}

void leave_scope(Vec v, Intent intent) {
  for (Vec leaf : leaves_of(v)) {
    if (SharedScope* scope = SharedScope::of(leaf)) scope->bring_to_host(leaf, intent);
    if (state_of(leaf) == nullptr || is_named(leaf)) continue;
    // What is to be overwritten need not be fetched.
    const Span& span = state_of(leaf)->span;
    span.open_host(intent);
    span.close_host();
    DeviceScope::detach(leaf);
  }
}

void note_application_ran(MPI_Comm comm) {
  if (SharedScope* scope = SharedScope::around(comm)) scope->distrust_copies();
}

OwnedVec standard_vector(PetscLayout layout) {
  const OutsideScopes on_host;
  OwnedVec v;
  check(VecCreate(layout->comm, v.out()));
  check(VecSetLayout(v, layout));
  check(VecSetType(v, size_of(layout->comm) == 1 ? VECSEQ : VECMPI));
  return v;
}

OwnedVec standard_vector(PetscLayout layout, PetscScalar* array) {
  OwnedVec v;
  const PetscInt block = PetscAbs(layout->bs);
  check(size_of(layout->comm) == 1 ? VecCreateSeqWithArray(layout->comm, block, layout->n, array, v.out())
                                   : VecCreateMPIWithArray(layout->comm, block, layout->n, layout->N, array, v.out()));
  return v;
}

}  // namespace graft
