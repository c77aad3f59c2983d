#include "vec/shared/copies.hpp"

#include "graft.h"
#include "vec/nests.hpp"

namespace graft {

GroupCopies::~GroupCopies() {
  set_on_demand(false);
  // Norms are cached by the state, and were those of the device's values.
  for (const Member& member : members_) {
    if (!member.on_host) (void)PetscObjectStateIncrease(header(static_cast<Vec>(member.vector)));
  }
}

GroupCopies::Member& GroupCopies::join(Vec v) {
  if (const auto found = member_of_.find(v); found != member_of_.end()) return *found->second;
  // Those that all others have destroyed.
  members_.remove_if([&](const Member& member) {
    return header(static_cast<Vec>(member.vector))->refct == 1 && member_of_.erase(member.vector) > 0;
  });
  make_shareable(v);
  Member& member = members_.emplace_back();
  member.vector = referenced<VecDestroy>(v);
  member.displs = group_.displacements_in(v->map->range);
  member_of_[v] = &member;
  return member;
}

Vec GroupCopies::use(Vec v, Intent intent) {
  if (member_of_.count(v) == 0) fetch_on_demand(v, intent);
  Member& member = join(v);
  const bool uploads = intent != Intent::write && !member.on_device;
  Scalar* array = nullptr;
  group_.lead([&] {
    if (member.whole == nullptr) {
      OwnedVec whole = sequential_vector(Group::size_for_device(member.displs.back()), v, VECSEQGRAFT);
      if (member.storage) state_of(whole)->span = *member.storage;
      // Memory that is lacking is then no error of PETSc's, which would be printed.
      operand_of(whole, Intent::write);
      member.whole = std::move(whole);
    }
    if (uploads) array = array_of(member.whole, Intent::write);
  });
  if (uploads) group_.upload(member.displs, array, scalars(static_cast<const PetscScalar*>(parent_data(v).array)));
  member.on_device = true;
  if (intent != Intent::read) {
    member.on_host = false;
    // Some of PETSc's functions leave this to VecRestoreArray.
    check(PetscObjectStateIncrease(header(v)));
  }
  return group_.has_stopped() ? nullptr : static_cast<Vec>(member.whole);
}

void GroupCopies::use_zeros(Vec v) {
  Vec whole = use(v, Intent::write);
  group_.lead([&] { check(whole->ops->set(whole, 0)); });
  join(v).on_host = true;
}

bool GroupCopies::host_is_stale(Vec v) const {
  const auto found = member_of_.find(v);
  return found != member_of_.end() && !found->second->on_host;
}

void GroupCopies::bring_to_host(Vec v, Intent intent) {
  if (v == nullptr) return;
  for (Vec part : parts_of(v)) bring_to_host(part, intent);
  const auto found = member_of_.find(v);
  if (found == member_of_.end()) return fetch_on_demand(v, intent);
  Member& member = *found->second;
  if (!member.on_host && intent != Intent::write) {
    const Scalar* array = nullptr;
    group_.lead([&] { array = array_of(member.whole, Intent::read); });
    group_.download(member.displs, array, scalars(parent_data(v).array));
  }
  member.on_host = true;
  if (intent != Intent::read) member.on_device = false;
}

void GroupCopies::bring_all_to_host() {
  for (const Member& member : members_) {
    if (header(static_cast<Vec>(member.vector))->refct > 1) bring_to_host(member.vector, Intent::read);
  }
}

void GroupCopies::forget_norms() const {
  for (const Member& member : members_) check(PetscObjectStateIncrease(header(static_cast<Vec>(member.vector))));
}

void GroupCopies::fetch_on_demand(Vec v, Intent intent) {
  for (GroupCopies* copies : on_demand()) {
    if (!copies->host_is_stale(v)) continue;
    copies->bring_to_host(v, intent);
    // No solve is under way that would report it.
    if (copies->is_left_behind_ && intent != Intent::write) copies->group_.raise_failure();
    return;
  }
}

void GroupCopies::set_on_demand(bool wanted) {
  if (std::exchange(is_on_demand_, wanted) == wanted) return;
  std::vector<GroupCopies*>& all = on_demand();
  wanted ? all.push_back(this) : (void)all.erase(std::find(all.begin(), all.end(), this));
}

std::unique_ptr<GroupCopies> GroupCopies::leave_behind() {
  auto left = std::make_unique<GroupCopies>(group_);
  for (auto next = members_.begin(); next != members_.end();) {
    const auto member = next++;
    if (member->on_host || header(static_cast<Vec>(member->vector))->refct == 1) continue;
    left->member_of_.insert(member_of_.extract(member->vector));
    left->members_.splice(left->members_.end(), members_, member);
  }
  left->is_left_behind_ = true;
  left->set_on_demand(true);
  return left;
}

void GroupCopies::distrust_device() {
  for (Member& member : members_) member.on_device = !member.on_host;
}

}  // namespace graft
