#include "vec/scopes.hpp"

#include "vec/call.hpp"
#include "vec/in_place.hpp"
#include "vec/nests.hpp"

namespace graft {
namespace {

void apply_on_leaders(Group& group, Vec b, Vec x, const GroupWork& work) {
  if (!is_standard(b) || !is_standard(x)) {
    const DeviceScope::Suspension on_host;
    const std::array standard{standard_vector(b->map), standard_vector(x->map)};
    check(VecCopy(b, standard[0]));
    apply_on_leaders(group, standard[0], standard[1], work);
    return check(VecCopy(standard[1], x));
  }
  const auto apply_in = [&](SharedScope& scope) {
    const Span* from = span_of(scope.use(b, Intent::read));
    work(from, span_of(scope.use(x, Intent::write)));
  };
  if (SharedScope* open = SharedScope::around(group.comm())) return apply_in(*open);
  const Group::Trial trial(group);
  SharedScope scope(group);
  apply_in(scope);
  scope.bring_to_host(x, Intent::read);
  group.raise_failure();
}

void apply_on_own_device(Group& group, Vec b, Vec x, const GroupWork& work) {
  const bool is_in_scope = DeviceScope::around(group.comm()) != nullptr;
  Call call("PCApply");
  call.will_write(x);
  const auto apply = [&] {
    const Group::Trial trial(group);
    std::optional<DeviceScope> scope;
    if (!is_in_scope && !device().info().shares_host_memory) scope.emplace(group, std::make_shared<SolverStore>());
    Span from;
    Span to;
    group.lead([&] {
      from = call.span(b, b->map->n, Intent::read);
      to = call.span(x, x->map->n, Intent::write);
    });
    group.has_stopped() ? work(nullptr, nullptr) : work(&from, &to);
    group.lead([&] { call.finish(); });
    if (scope) scope->end();
    is_in_scope ? group.raise_own_failure() : group.raise_failure();
  };
  is_in_scope ? (void)call.attempt(apply) : apply();
}

}  // namespace

void apply_in_group(Group& group, Vec b, Vec x, const GroupWork& work) {
  (group.is_shared() ? apply_on_leaders : apply_on_own_device)(group, b, x, work);
}

std::uint64_t scope_epoch(MPI_Comm comm) {
  const SharedScope* shared = SharedScope::around(comm);
  return shared != nullptr ? 2 * shared->epoch() : 2 * DeviceScope::epoch() + 1;
}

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
  return vector_over(layout, size_of(layout->comm) == 1 ? VECSEQ : VECMPI);
}

OwnedVec standard_vector(PetscLayout layout, PetscScalar* array) {
  OwnedVec v;
  if (size_of(layout->comm) == 1) {
    check(VecCreateSeqWithArray(layout->comm, PetscAbs(layout->bs), layout->n, array, v.out()));
    return v;
  }
  // VecCreateMPIWithArray would gather all ranks' sizes for a layout of its own.
  v = standard_vector(layout);
  check(PetscFree(parent_data(v).array_allocated));
  parent_data(v).array = array;
  return v;
}

PetscReal two_norm(Vec v) {
  PetscReal norm = 0;
  check(VecNorm(v, NORM_2, &norm));
  return norm;
}

void keep_duplicate(Vec model, OwnedVec& kept) {
  Vec old = kept;
  const bool fits = old != nullptr && has_type(old, type_name(model)) && old->map->N == model->map->N &&
                    std::equal(old->map->range, old->map->range + size_of(comm_of(old)), model->map->range);
  if (fits) return;
  kept = {};
  check(VecDuplicate(model, kept.out()));
}

}  // namespace graft
