#include "vec/types.hpp"

#include "comm/agreement.hpp"
#include "graft.h"
#include "petsc/runtime.hpp"
#include "vec/in_place.hpp"

namespace graft {
namespace {

struct Kind {
  const char* name;
  const char* parent;
  bool parallel;
  PetscErrorCode (*parent_destroy)(Vec);
};

Kind sequential{VECSEQGRAFT, VECSEQ, false, nullptr};
Kind parallel{VECMPIGRAFT, VECMPI, true, nullptr};

template <Kind& Of>
PetscErrorCode VecDestroy_Graft(Vec v) {
  return guarded([&] {
    const std::unique_ptr<VecState> state(state_of(v));
    parent_data(v).unplacedarray = nullptr;
    check(Of.parent_destroy(v));
  });
}

// The parent would allocate and clear a host array, so it is shown a vector with no entries.
void construct_parent(Vec v, const char* parent) {
  PetscErrorCode (*create)(Vec) = nullptr;
  check(PetscFunctionListFind(VecList, parent, &create));
  Handle<PetscLayout, PetscLayoutDestroy> empty;
  check(PetscLayoutCreateFromSizes(PETSC_COMM_SELF, 0, 0, greatest<PetscInt>(PetscAbs(v->map->bs), 1), empty.out()));
  std::swap(v->map, *empty.out());
  const PetscErrorCode code = create(v);
  std::swap(v->map, *empty.out());
  check(code);
}

template <Kind& Of>
void construct(Vec v);

template <Kind& Of>
PetscErrorCode VecDuplicate_Graft(Vec original, Vec* duplicate) {
  return guarded([&] {
    if (local_form_of(original) != nullptr) return duplicate_ghosted(original, duplicate);
    Handle<Vec, VecDestroy> owner;
    check(VecCreate(comm_of(original), owner.out()));
    Vec v = owner;
    check(PetscLayoutReference(original->map, &v->map));
    construct<Of>(v);
    check(PetscObjectChangeTypeName(header(v), header(original)->type_name));
    // A DM or the application may have replaced some.
    *v->ops = *original->ops;
    v->stash.donotstash = original->stash.donotstash;
    v->stash.ignorenegidx = original->stash.ignorenegidx;
    v->bstash.bs = original->bstash.bs;
    check(PetscObjectListDuplicate(header(original)->olist, &header(v)->olist));
    check(PetscFunctionListDuplicate(header(original)->qlist, &header(v)->qlist));
    *duplicate = owner.release();
  });
}

// The parents' may cut all the vectors from one host array.
PetscErrorCode VecDuplicateVecs_Graft(Vec original, PetscInt count, Vec** duplicates) {
  return guarded([&] {
    if (count <= 0) throw Error(Cause::bad_size, "cannot duplicate a vector " + std::to_string(count) + " times");
    check(PetscCalloc1(count, duplicates));
    for (PetscInt i = 0; i < count; ++i) check(VecDuplicate(original, *duplicates + i));
  });
}

PetscErrorCode VecCreateLocalVector_Graft(Vec v, Vec* local) {
  return guarded([&] {
    check(VecCreate(PETSC_COMM_SELF, local));
    check(VecSetSizes(*local, v->map->n, v->map->n));
    check(VecSetBlockSize(*local, PetscAbs(v->map->bs)));
    check(VecSetType(*local, VECSEQGRAFT));
  });
}

template <Kind& Of>
void attach(Vec v, std::unique_ptr<VecState> state) {
  const bool keeps_kernels = keeps_petsc_kernels();
  // A Vec has no spare pointer unless PETSc was built for a GPU, and the parent places no array from here on.
  parent_data(v).unplacedarray = reinterpret_cast<PetscScalar*>(state.release());
  // Or PETSc would not report VecRestoreArrayRead.
  v->petscnative = PETSC_FALSE;

  _VecOps& ops = *v->ops;
  Of.parent_destroy = ops.destroy;
  ops.destroy = VecDestroy_Graft<Of>;
  ops.duplicate = VecDuplicate_Graft<Of>;
  ops.duplicatevecs = VecDuplicateVecs_Graft;
  ops.createlocalvector = VecCreateLocalVector_Graft;
  install_host_access(ops);
  install_subvectors(ops);
  if (!keeps_kernels) {
    install_strides(ops);
    install_coo(ops);
    install_arithmetic(ops);
    install_reductions(ops, Of.parallel);
  }
}

template <Kind& Of>
void construct(Vec v) {
  start_devices(comm_of(v));
  if (!Of.parallel && size_of(comm_of(v)) > 1) {
    throw Error(Cause::unsupported, "a " VECSEQGRAFT " vector cannot span several ranks; use the type " VECGRAFT);
  }
  check(PetscLayoutSetUp(v->map));
  auto state = std::make_unique<VecState>();
  state->span = Span(std::make_shared<Mirror>(device(), to_index(v->map->n, "vector entries")));
  construct_parent(v, Of.parent);
  attach<Of>(v, std::move(state));
  check(PetscObjectChangeTypeName(header(v), Of.name));
}

template <Kind& Of>
PetscErrorCode VecCreate_GraftKind(Vec v) {
  return guarded([&] { construct<Of>(v); });
}

PetscErrorCode VecCreate_Graft(Vec v) {
  return guarded([&] { size_of(comm_of(v)) == 1 ? construct<sequential>(v) : construct<parallel>(v); });
}

const Kind& kind_of(Vec v) { return v->ops->destroy == VecDestroy_Graft<parallel> ? parallel : sequential; }

}  // namespace

VecState* state_of(Vec v) {
  const bool ours = v->ops->destroy == VecDestroy_Graft<sequential> || v->ops->destroy == VecDestroy_Graft<parallel>;
  return ours ? reinterpret_cast<VecState*>(parent_data(v).unplacedarray) : nullptr;
}

void attach_state(Vec v, bool is_parallel, std::unique_ptr<VecState> state) {
  is_parallel ? attach<parallel>(v, std::move(state)) : attach<sequential>(v, std::move(state));
}

VecType graft_type_of(Vec v) { return kind_of(v).name; }
VecType parent_type_of(Vec v) { return kind_of(v).parent; }

Vec create_view(PetscLayout layout, VecType type, Span span) {
  Handle<Vec, VecDestroy> owner;
  check(VecCreate(layout->comm, owner.out()));
  Vec v = owner;
  check(PetscLayoutDuplicate(layout, &v->map));
  check(VecSetType(v, type));
  state_of(v)->span = std::move(span);
  // A new vector may have its norms cached as zero.
  check(PetscObjectStateIncrease(header(v)));
  return owner.release();
}

void register_vectors() {
  check(VecRegister(VECGRAFT, VecCreate_Graft));
  check(VecRegister(VECSEQGRAFT, VecCreate_GraftKind<sequential>));
  check(VecRegister(VECMPIGRAFT, VecCreate_GraftKind<parallel>));
  redirect_indexed_copy();
  redirect_strides();
  redirect_ghosts();
  redirect_retyping();
}

}  // namespace graft
