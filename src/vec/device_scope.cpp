#include "vec/device_scope.hpp"

#include "petsc/fallbacks.hpp"
#include "petsc/hooks.hpp"
#include "vec/exposure.hpp"
#include "vec/in_place.hpp"

namespace graft {

DeviceScope::DeviceScope(Group& group, std::shared_ptr<SolverStore> store, bool rests)
    : outer_(innermost_), group_(group), guard_(Group::guard(group)), store_(std::move(store)) {
  Mirror::takes_failure = [](const Error& failure) { return Group::take_failure({Cause::device, failure.what()}); };
  ++epoch_;
  rest(rests);
  innermost_ = this;
}

DeviceScope::~DeviceScope() {
  while (!ended_) (void)guarded([&] { end(); });
}

void DeviceScope::end() {
  innermost_ = outer_;
  ++epoch_;
  while (!attached_.empty()) detach(*attached_.begin());
  on_device_.reset();
  ended_ = true;
}

DeviceScope* DeviceScope::around(MPI_Comm comm) {
  return innermost_ != nullptr && is_within(comm, innermost_->group_.comm()) ? innermost_ : nullptr;
}

bool DeviceScope::rest(bool rests) {
  const bool rested = std::exchange(rests_, rests);
  if (!rested || rests) return rested;
  ++epoch_;
  for (Vec v : store_->residents) attach(v);
  return true;
}

void DeviceScope::fetch_results() const {
  for (Vec v : attached_) {
    Mirror& mirror = state_of(v)->span.mirror();
    if (mirror.is_exposed() || state_of(v)->residency == Residency::borrowed) mirror.hand_over();
  }
}

void DeviceScope::abandon() {
  rest(false);
  for (Vec v : attached_) {
    state_of(v)->span.open_host(Intent::update);
    state_of(v)->span.close_host();
    check(PetscObjectStateIncrease(header(v)));
  }
}

void DeviceScope::observe() {
  if (std::exchange(observed_, true)) return;
  for (Vec v : attached_) {
    Mirror& mirror = state_of(v)->span.mirror();
    if (mirror.is_exposed()) mirror.set_shared(true);
  }
}

std::uint64_t DeviceScope::epoch() {
  return innermost_ == nullptr || innermost_->observed_ || innermost_->rests_ ? ++epoch_ : epoch_;
}

void DeviceScope::enlist(Vec v) {
  for (Vec part : {v, local_form_of(v)}) {
    if (part == nullptr) continue;
    VecState& state = *state_of(part);
    state.host_ops = std::make_unique<_VecOps>(*part->ops);
    state.scope = this;
    install_device_operations(part);
  }
  attached_.insert(v);
}

// Each vector has a device side of its own, so those over one host array must meet there.
bool DeviceScope::share_aliases_of(Vec v) {
  const auto array_of = [](Vec of) { return Region::of(scalars(parent_data(of).array), state_of(of)->span.size()); };
  bool found = false;
  for (Vec other : attached_) {
    if (state_of(other)->residency != Residency::borrowed || !array_of(other).overlaps(array_of(v))) continue;
    state_of(other)->span.mirror().set_shared(true);
    found = true;
  }
  return found;
}

bool DeviceScope::attach(Vec v) {
  if (is_attached(v)) return true;
  if (rests_ || (state_of(v) == nullptr && !is_standard(v)) || has_application_operation(*v->ops)) return false;
  // A local form that was met first goes with its vector from now on.
  if (Vec local = local_form_of(v); local != nullptr && state_of(local) != nullptr) detach(local);
  bool shared = observed_;
  if (state_of(v) == nullptr) {
    const bool is_held = is_exposed(v);
    graft_in_place(v, Residency::borrowed);
    const bool has_alias = share_aliases_of(v);
    if (parent_data(v).array != nullptr && (is_held || has_alias)) state_of(v)->span.mirror().expose();
    shared = shared || has_alias;
  }
  enlist(v);
  const VecState& state = *state_of(v);
  if (state.span.mirror().is_exposed() && !state.unplaced) state.span.mirror().set_shared(shared);
  return true;
}

void DeviceScope::add_resident(Vec v, bool is_view) {
  state_of(v)->store = store_;
  store_->residents.insert(v);
  if (!rests_ || is_view) enlist(v);
}

void DeviceScope::detach(Vec v) {
  VecState& state = *state_of(v);
  if (state.scope == nullptr) return;
  state.scope->attached_.erase(v);
  for (Vec part : {v, local_form_of(v)}) {
    if (part == nullptr || state_of(part) == nullptr) continue;
    restore_operations(*part->ops, *state_of(part)->host_ops);
    state_of(part)->scope = nullptr;
  }
  Mirror& mirror = state.span.mirror();
  if (const std::int64_t bytes = mirror.take_shared_bytes()) count_fallback("KSPSolve (callbacks)", bytes, true);
  if (state.residency == Residency::borrowed) return ungraft_in_place(v);
  if (mirror.is_exposed()) mirror.set_shared(true);
}

void DeviceScope::forget(Vec v) {
  const VecState& state = *state_of(v);
  if (state.scope != nullptr) state.scope->attached_.erase(v);
  if (state.store) state.store->residents.erase(v);
}

bool on_device(Vec v) {
  if (is_attached(v)) return true;
  DeviceScope* scope = DeviceScope::around(comm_of(v));
  return scope != nullptr && scope->attach(v);
}

}  // namespace graft
