// Standard vectors with a second copy on their group's device, and the account of where their values are current.
#pragma once

#include <list>
#include <unordered_map>

#include "comm/group.hpp"
#include "vec/types.hpp"

namespace graft {

// Its calls are collective, unless they say otherwise.
class GroupCopies : Immovable {
 public:
  explicit GroupCopies(Group& group) : group_(group) {}
  ~GroupCopies();

  Group& group() const { return group_; }

  // The group's vector on a leader that still works, and else null.
  Vec use(Vec v, Intent intent);
  // Before its first use: where a leader is to keep its values.
  void give_storage(Vec v, const Span& storage) { join(v).storage = std::make_unique<Span>(storage); }
  // For a vector whose host array holds zeros.
  void use_zeros(Vec v);
  void bring_to_host(Vec v, Intent intent);
  void bring_all_to_host();
  // These are the vectors that have been lent, or might have been.
  void bring_shown_to_host();
  // Not collective. PETSc has cached what a leader that had failed gave for them.
  void forget_norms() const;
  // Not collective.
  bool host_is_stale(Vec v) const;

  // While the program's code runs, a solver's work vectors stay on the device, and come to the host if it uses them.
  // This comes before any such use of a vector's host array. It is collective only if the values must travel.
  static void fetch_on_demand(Vec v, Intent intent);
  // Not collective. Fetches this rank's part of a vector that has been lent.
  static void fetch_if_lent(Vec v);
  // These two are not collective.
  static bool any_is_on_demand() { return !on_demand().empty(); }
  void set_on_demand(bool wanted);
  // Not collective. Hands the values that are only on the device to an owner that outlives this, which fetches them on
  // demand.
  std::unique_ptr<GroupCopies> leave_behind();

 protected:
  // The program's code is about to run, and may use these on one rank alone, as it may those of earlier calls. One
  // whose array it may hold, or that it has used before, comes to the host. The others are lent. It returns the bytes
  // that came.
  std::int64_t lend(const std::vector<Vec>& vectors);
  // The program's code has run. Values that it has changed on the host are uploaded when they are next used. This is
  // collective only if there are loans.
  void take_back();

 private:
  // This changes with the values on the host. It has no hash while that is not worth taking.
  using Stamp = std::pair<PetscObjectState, std::optional<std::uint64_t>>;

  struct Member {
    bool is_last_reference() const { return header(static_cast<Vec>(vector))->refct == 1; }

    OwnedVec vector;
    OwnedVec whole;
    std::unique_ptr<Span> storage;
    Displacements displs;
    bool on_host = true;
    bool on_device = false;
    bool is_doubted = false;  // The program's code has run since both sides had the same values.
    Stamp stamp{};            // This is from that time.
    bool is_shown = false;    // The program may use it on one rank alone.
    int loan = -1;
    bool has_own_part = false;  // This rank has fetched it during the loan.
    bool is_wanted = false;     // It has been fetched during a loan.
  };

  static std::vector<GroupCopies*>& on_demand() { return lasting<std::vector<GroupCopies*>>(); }
  Member& join(Vec v);
  Stamp stamp_of(Vec v) const;
  void fetch_own_part(Member& member);
  // Each comes with whether it cannot be lent.
  std::vector<std::pair<Member*, bool>> stale_shown_members();

  Group& group_;
  std::list<Member> members_;  // in the same order on all ranks
  std::unordered_map<Vec, Member*> member_of_;
  bool is_on_demand_ = false;
  bool is_left_behind_ = false;
  bool has_run_program_ = false;
};

// Null for none.
inline const Span* span_of(Vec whole) { return whole != nullptr ? &state_of(whole)->span : nullptr; }
// A leader's vector as the queue takes it, and as any other kernel does.
inline Scalar* operand_of(Vec whole, Intent intent) { return state_of(whole)->span.operand(intent); }
inline Scalar* array_of(Vec whole, Intent intent) { return state_of(whole)->span.device(intent); }

// Gives a standard parallel vector, and so its duplicates, operations that are PETSc's own outside a scope.
void make_shareable(Vec v);

}  // namespace graft
