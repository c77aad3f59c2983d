#include "vec/device_scope.hpp"

#include "petsc/fallbacks.hpp"
#include "petsc/hooks.hpp"
#include "vec/in_place.hpp"

namespace graft {

DeviceScope::DeviceScope(MPI_Comm comm, std::shared_ptr<SolverStore> store)
    : outer_(innermost_), ranks_(size_of(comm)), store_(std::move(store)) {
  ++epoch_;
  for (Vec v : store_->residents) attach(v);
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
  return innermost_ != nullptr && innermost_->ranks_ >= size_of(comm) ? innermost_ : nullptr;
}

void DeviceScope::observe() {
  if (std::exchange(observed_, true)) return;
  for (Vec v : attached_) {
    Mirror& mirror = state_of(v)->span.mirror();
    if (mirror.is_exposed()) mirror.set_shared(true);
  }
}

std::uint64_t DeviceScope::epoch() { return innermost_ == nullptr || innermost_->observed_ ? ++epoch_ : epoch_; }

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
  if ((state_of(v) == nullptr && !is_standard(v)) || has_application_operation(*v->ops)) return false;
  // A local form that was met first goes with its vector from now on.
  if (Vec local = local_form_of(v); local != nullptr && state_of(local) != nullptr) detach(local);
  bool shared = observed_;
  if (state_of(v) == nullptr) {
    graft_in_place(v, Residency::borrowed);
    if (parent_data(v).array != nullptr) state_of(v)->span.mirror().expose();
    shared = share_aliases_of(v) || shared;
  }
  enlist(v);
  const VecState& state = *state_of(v);
  if (state.span.mirror().is_exposed() && !state.unplaced) state.span.mirror().set_shared(shared);
  return true;
}

void DeviceScope::add_resident(Vec v) {
  state_of(v)->store = store_;
  store_->residents.insert(v);
  enlist(v);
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
