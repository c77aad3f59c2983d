#include "vec/types.hpp"

#include "comm/group.hpp"
#include "graft.h"
#include "petsc/hooks.hpp"
#include "vec/device_scope.hpp"
#include "vec/in_place.hpp"
#include "vec/shared/scope.hpp"

namespace graft {
namespace {

struct Kind {
  const char* name;
  const char* parent;
  bool parallel;
  Constructor<Vec> parent_create = nullptr;
  PetscErrorCode (*parent_destroy)(Vec) = nullptr;
};

Kind sequential{VECSEQGRAFT, VECSEQ, false};
Kind parallel{VECMPIGRAFT, VECMPI, true};

template <Kind& Of>
PetscErrorCode VecDestroy_Graft(Vec v) {
  return guarded([&] {
    // Others may go on using its array.
    if (state_of(v)->residency == Residency::borrowed) DeviceScope::detach(v);
    if (state_of(v) == nullptr) return check(v->ops->destroy(v));
    if (Vec local = local_form_of(v); local != nullptr && header(local)->refct > 1) DeviceScope::detach(v);
    DeviceScope::forget(v);
    const std::unique_ptr<VecState> state(state_of(v));
    parent_data(v).unplacedarray = nullptr;
    check(Of.parent_destroy(v));
  });
}

// The parent would allocate and clear a host array, so it is shown a vector with no entries.
void construct_parent(Vec v, const Kind& kind) {
  Handle<PetscLayout, PetscLayoutDestroy> empty;
  check(PetscLayoutCreateFromSizes(PETSC_COMM_SELF, 0, 0, greatest<PetscInt>(PetscAbs(v->map->bs), 1), empty.out()));
  std::swap(v->map, *empty.out());
  const PetscErrorCode code = kind.parent_create(v);
  std::swap(v->map, *empty.out());
  check(code);
}

template <Kind& Of>
void construct(Vec v, Residency residency);

// A DM or the application may have replaced some. Graft's own differ with the vector's tenure, and are not copied.
void copy_operations(Vec from, Vec to) {
  const auto& entries = entries_of(*from->ops);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (!is_in_graft(entries[i]) && entries[i] != nullptr) entries_of(*to->ops)[i] = entries[i];
  }
}

template <Kind& Of>
PetscErrorCode VecDuplicate_Graft(Vec original, Vec* duplicate) {
  return guarded([&] {
    const bool named = has_type(original, Of.name);
    DeviceScope* scope = named ? nullptr : DeviceScope::around(comm_of(original));
    if (scope != nullptr && !is_attached(original) && !scope->rests()) scope = nullptr;
    OwnedVec owner;
    if (local_form_of(original) != nullptr) {
      *owner.out() = duplicate_ghosted(original);
      if (named || scope != nullptr) graft_zeros_in_place(owner, named ? Residency::named : Residency::resident);
      if (named) rename_as_graft(owner);
    } else {
      Vec v = owner = vector_over(original->map, nullptr);
      if (named || scope != nullptr) {
        construct<Of>(v, named ? Residency::named : Residency::resident);
      } else {
        check(Of.parent_create(v));
      }
      copy_operations(original, v);
      v->stash.donotstash = original->stash.donotstash;
      v->stash.ignorenegidx = original->stash.ignorenegidx;
      v->bstash.bs = original->bstash.bs;
      check(PetscObjectListDuplicate(header(original)->olist, &header(v)->olist));
      check(PetscFunctionListDuplicate(header(original)->qlist, &header(v)->qlist));
    }
    if (scope != nullptr) scope->add_resident(owner);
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
  return guarded([&] { *local = sequential_vector(v->map->n, v, is_named(v) ? VECSEQGRAFT : VECSEQ).release(); });
}

void install_device_operations(_VecOps& ops, const Kind& kind) {
  install_subvectors(ops);
  if (keeps_petsc_kernels()) return;
  install_strides(ops);
  install_arithmetic(ops);
  install_reductions(ops, kind.parallel);
  install_scatter_access(ops);
}

template <Kind& Of>
void attach(Vec v, std::unique_ptr<VecState> state) {
  const bool named = state->residency == Residency::named;
  if (named) state->span.mirror().mark_as_precious();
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
  if (!named) return;
  install_ghosts(ops);
  install_device_operations(ops, Of);
  // The plan outlasts a solve, so an adopted vector keeps PETSc's.
  if (!keeps_petsc_kernels()) install_coo(ops);
}

template <Kind& Of>
void construct(Vec v, Residency residency) {
  if (residency == Residency::named) start_devices(comm_of(v));
  if (!Of.parallel && size_of(comm_of(v)) > 1) {
    throw Error(Cause::unsupported, "a " VECSEQGRAFT " vector cannot span several ranks; use the type " VECGRAFT);
  }
  check(PetscLayoutSetUp(v->map));
  auto state = std::make_unique<VecState>();
  state->residency = residency;
  state->span = Span(std::make_shared<Mirror>(device(), to_index(v->map->n, "vector entries")));
  construct_parent(v, Of);
  attach<Of>(v, std::move(state));
  if (residency == Residency::named) check(PetscObjectChangeTypeName(header(v), Of.name));
}

template <Kind& Of>
PetscErrorCode VecCreate_GraftKind(Vec v) {
  return guarded([&] { construct<Of>(v, Residency::named); });
}

bool creating_for_matrix = false;

// A newer PETSc gives a sequential duplicate the layout of its original, then its type, and then all its operations,
// which would take the place of Graft's.
bool may_be_duplicate(Vec v) { return v->map->refcnt > 0 && !creating_for_matrix; }

// Takes the place of PETSc's own in its registry.
template <Kind& Of>
PetscErrorCode VecCreate_StandardKind(Vec v) {
  return guarded([&] {
    DeviceScope* scope = DeviceScope::around(comm_of(v));
    if (scope != nullptr && (Of.parallel || (size_of(comm_of(v)) == 1 && !may_be_duplicate(v)))) {
      construct<Of>(v, Residency::resident);
      return scope->add_resident(v);
    }
    check(Of.parent_create(v));
    accept_device_coo(*v->ops);
    if (Of.parallel && may_share()) make_shareable(v);
  });
}

PetscErrorCode VecCreate_Graft(Vec v) {
  return guarded([&] {
    size_of(comm_of(v)) == 1 ? construct<sequential>(v, Residency::named) : construct<parallel>(v, Residency::named);
  });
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

void install_device_operations(Vec v) { install_device_operations(*v->ops, kind_of(v)); }

PetscErrorCode MatCreateVecs_Announced(Mat A, Vec* right, Vec* left) {
  const ScopedValue as_stock(A->ops->getvecs, nullptr);
  const ScopedValue announced(creating_for_matrix, true);
  return MatCreateVecs(A, right, left);
}

VecType graft_type_of(Vec v) { return kind_of(v).name; }
VecType parent_type_of(Vec v) { return kind_of(v).parent; }

Vec create_view(Vec model, PetscLayout layout, bool is_parallel, Span span) {
  OwnedVec owner;
  check(VecCreate(layout->comm, owner.out()));
  Vec v = owner;
  check(PetscLayoutDuplicate(layout, &v->map));
  const bool named = has_type(model, graft_type_of(model));
  const Residency residency = named || is_named(model) ? Residency::named : Residency::resident;
  is_parallel ? construct<parallel>(v, residency) : construct<sequential>(v, residency);
  if (!named) rename_as_parent(v);
  state_of(v)->span = std::move(span);
  if (residency == Residency::resident) state_of(model)->scope->add_resident(v, true);
  // A new vector may have its norms cached as zero.
  check(PetscObjectStateIncrease(header(v)));
  return owner.release();
}

void register_vectors() {
  check(VecInitializePackage());
  for (Kind* kind : {&sequential, &parallel}) kind->parent_create = constructor_in<Vec>(VecList, kind->parent);
  check(VecRegister(VECSEQ, VecCreate_StandardKind<sequential>));
  check(VecRegister(VECMPI, VecCreate_StandardKind<parallel>));
  check(VecRegister(VECGRAFT, VecCreate_Graft));
  check(VecRegister(VECSEQGRAFT, VecCreate_GraftKind<sequential>));
  check(VecRegister(VECMPIGRAFT, VecCreate_GraftKind<parallel>));
  redirect_indexed_copy();
  redirect_strides();
  redirect_ghosts();
  redirect_retyping();
}

}  // namespace graft
