#include "vec/shared/scope.hpp"

#include "graft.h"
#include "vec/in_place.hpp"
#include "vec/nests.hpp"

namespace graft {

SharedScope::SharedScope(std::shared_ptr<Group> group)
    : group_(std::move(group)), outer_(std::exchange(active_, this)) {}

SharedScope::~SharedScope() {
  active_ = outer_;
  // Norms are cached by the state, and were those of the device's values.
  for (const Member& member : members_) {
    if (!member.on_host) (void)PetscObjectStateIncrease(header(static_cast<Vec>(member.vector)));
  }
  touch_nests(group_->comm());
}

SharedScope* SharedScope::of(Vec v) {
  SharedScope* scope = around(comm_of(v));
  return scope != nullptr && is_standard(v) ? scope : nullptr;
}

SharedScope::Member& SharedScope::join(Vec v) {
  if (const auto found = member_of_.find(v); found != member_of_.end()) return *found->second;
  // Those that all others have destroyed.
  members_.remove_if([&](const Member& member) {
    return header(static_cast<Vec>(member.vector))->refct == 1 && member_of_.erase(member.vector) > 0;
  });
  make_shareable(v);
  Member& member = members_.emplace_back();
  member.vector = referenced<VecDestroy>(v);
  member.spread = group_->spread_in(v->map->range);
  member_of_[v] = &member;
  return member;
}

Vec SharedScope::use(Vec v, Intent intent) {
  Member& member = join(v);
  const bool uploads = intent != Intent::write && !member.on_device;
  Scalar* array = nullptr;
  group_->lead([&] {
    if (member.whole == nullptr) {
      const Index size = Group::size_for_device(member.spread.back());
      Handle<Vec, VecDestroy> whole;
      check(VecCreate(PETSC_COMM_SELF, whole.out()));
      check(VecSetSizes(whole, size, size));
      check(VecSetBlockSize(whole, PetscAbs(v->map->bs)));
      check(VecSetType(whole, VECSEQGRAFT));
      if (member.storage) state_of(whole)->span = *member.storage;
      // Memory that is lacking is then no error of PETSc's, which would be printed.
      operand_of(whole, Intent::write);
      member.whole = std::move(whole);
    }
    if (uploads) array = array_of(member.whole, Intent::write);
  });
  if (uploads) group_->upload(member.spread, array, scalars(static_cast<const PetscScalar*>(parent_data(v).array)));
  member.on_device = true;
  if (intent != Intent::read) {
    member.on_host = false;
    // Some of PETSc's functions leave this to VecRestoreArray.
    check(PetscObjectStateIncrease(header(v)));
  }
  return group_->has_stopped() ? nullptr : static_cast<Vec>(member.whole);
}

void SharedScope::use_zeros(Vec v) {
  Vec whole = use(v, Intent::write);
  group_->lead([&] { check(whole->ops->set(whole, 0)); });
  join(v).on_host = true;
}

bool SharedScope::host_is_stale(Vec v) const {
  const auto found = member_of_.find(v);
  return found != member_of_.end() && !found->second->on_host;
}

void SharedScope::bring_to_host(Vec v, Intent intent) {
  if (v == nullptr) return;
  for (Vec part : parts_of(v)) bring_to_host(part, intent);
  const auto found = member_of_.find(v);
  if (found == member_of_.end()) return;
  Member& member = *found->second;
  if (!member.on_host && intent != Intent::write) {
    const Scalar* array = nullptr;
    group_->lead([&] { array = array_of(member.whole, Intent::read); });
    group_->download(member.spread, array, scalars(parent_data(v).array));
  }
  member.on_host = true;
  if (intent != Intent::read) member.on_device = false;
}

void SharedScope::bring_all_to_host() {
  for (const Member& member : members_) {
    if (header(static_cast<Vec>(member.vector))->refct > 1) bring_to_host(member.vector, Intent::read);
  }
}

void SharedScope::distrust_copies() {
  epoch_ = ++epochs_;
  for (Member& member : members_) member.on_device = !member.on_host;
}

}  // namespace graft
