#include "vec/shared/copies.hpp"

#include "device/hash.hpp"
#include "graft.h"
#include "vec/exposure.hpp"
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
    return member.is_last_reference() && !member.is_shown && member_of_.erase(member.vector) > 0;
  });
  make_shareable(v);
  Member& member = members_.emplace_back();
  member.vector = referenced<VecDestroy>(v);
  member.displs = group_.displacements_in(v->map->range);
  member_of_[v] = &member;
  return member;
}

GroupCopies::Stamp GroupCopies::stamp_of(Vec v) const {
  if (!is_exposed(v)) return {header(v)->state, 0};
  if (!has_run_program_) return {};
  return {header(v)->state, hash_bytes(parent_data(v).array, sizeof(Scalar) * v->map->n)};
}

Vec GroupCopies::use(Vec v, Intent intent) {
  if (member_of_.count(v) == 0) fetch_on_demand(v, intent);
  Member& member = join(v);
  if (std::exchange(member.is_doubted, false) && member.on_device && intent != Intent::write)
    member.on_device = all_ranks(group_.comm(), member.stamp.second && member.stamp == stamp_of(v));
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
  if (uploads && intent == Intent::read) member.stamp = stamp_of(v);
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
  join(v).stamp = {};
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
    member.stamp = stamp_of(v);
  }
  member.loan = -1;
  member.on_host = true;
  if (intent != Intent::read) member.on_device = false;
}

void GroupCopies::bring_all_to_host() {
  bring_shown_to_host();
  for (const Member& member : members_) {
    if (!member.is_last_reference()) bring_to_host(member.vector, Intent::read);
  }
}

void GroupCopies::forget_norms() const {
  for (const Member& member : members_) check(PetscObjectStateIncrease(header(static_cast<Vec>(member.vector))));
}

void GroupCopies::fetch_on_demand(Vec v, Intent intent) {
  for (GroupCopies* copies : on_demand()) {
    if (!copies->host_is_stale(v)) continue;
    if (copies->join(v).loan >= 0) return copies->fetch_own_part(copies->join(v));
    copies->bring_to_host(v, intent);
    // No solve is under way that would report it.
    if (copies->is_left_behind_ && intent != Intent::write) copies->group_.raise_failure();
    return;
  }
}

void GroupCopies::fetch_if_lent(Vec v) {
  for (GroupCopies* copies : on_demand()) {
    if (copies->host_is_stale(v) && copies->join(v).loan >= 0) copies->fetch_own_part(copies->join(v));
  }
}

void GroupCopies::fetch_own_part(Member& member) {
  if (member.has_own_part) return;
  Vec v = member.vector;
  group_.loans().read(member.loan, sizeof(Scalar) * member.displs[group_.member()], sizeof(Scalar) * v->map->n,
                      parent_data(v).array);
  member.has_own_part = true;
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
    if (member->on_host || member->is_last_reference()) continue;
    left->member_of_.insert(member_of_.extract(member->vector));
    left->members_.splice(left->members_.end(), members_, member);
  }
  left->is_left_behind_ = true;
  left->set_on_demand(true);
  return left;
}

// One rank's Python may keep a vector that the others have dropped.
std::vector<std::pair<GroupCopies::Member*, bool>> GroupCopies::stale_shown_members() {
  enum Need : int { dropped, lent, on_host };
  std::vector<Member*> shown;
  std::vector<int> needs;
  const bool can_lend = !group_.leads() || device().info().serves_other_threads;
  for (Member& member : members_) {
    if (!member.is_shown) continue;
    const bool may_stay =
        can_lend && !member.is_wanted && shown.size() < Loans::kMostArrays && !is_exposed(member.vector);
    needs.push_back(member.is_last_reference() ? dropped : may_stay ? lent : on_host);
    shown.push_back(&member);
  }
  if (shown.empty()) return {};
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, needs.data(), static_cast<int>(needs.size()), MPI_INT, MPI_MAX, group_.comm()),
            "agree on a callback's vectors");
  std::vector<std::pair<Member*, bool>> stale;
  for (std::size_t s = 0; s < shown.size(); ++s) {
    shown[s]->is_shown = needs[s] != dropped;
    if (shown[s]->is_shown && !shown[s]->on_host) stale.emplace_back(shown[s], needs[s] == on_host);
  }
  return stale;
}

void GroupCopies::bring_shown_to_host() {
  for (const auto& [member, must_come] : stale_shown_members()) bring_to_host(member->vector, Intent::read);
}

std::int64_t GroupCopies::lend(const std::vector<Vec>& vectors) {
  has_run_program_ = true;
  for (Vec whole : vectors) {
    for (Vec v : leaves_of(whole))
      host_is_stale(v) ? (void)(join(v).is_shown = true) : fetch_on_demand(v, Intent::read);
  }
  std::int64_t bytes = 0;
  int loans = 0;
  for (const auto& [member, must_come] : stale_shown_members()) {
    Vec v = member->vector;
    if (must_come) {
      bring_to_host(v, Intent::read);
      bytes += v->map->n * static_cast<std::int64_t>(sizeof(Scalar));
      continue;
    }
    member->loan = loans++;
    Vec whole = member->whole;
    group_.lead([&] { group_.loans().lend(loans - 1, array_of(whole, Intent::read), device().backend()); });
  }
  if (loans > 0) group_.lead([] { device().wait(device().record()); });
  return bytes;
}

void GroupCopies::take_back() {
  has_run_program_ = true;
  const auto any = [&](auto holds) { return std::any_of(members_.begin(), members_.end(), holds); };
  const bool was_used =
      any([](const Member& one) { return one.loan >= 0; }) &&
      any_rank(group_.comm(), any([](const Member& one) { return one.loan >= 0 && one.has_own_part; }));
  for (Member& member : members_) {
    if (member.loan >= 0 && was_used) {
      fetch_own_part(member);
      std::tie(member.on_host, member.on_device, member.is_wanted) = std::tuple(true, false, true);
    }
    std::tie(member.loan, member.has_own_part, member.is_doubted) = std::tuple(-1, false, member.on_host);
  }
  if (!was_used) return;
  wait_asleep(group_.comm());
  group_.lead([&] { device().count_download(group_.loans().take_bytes_read()); });
}

}  // namespace graft
