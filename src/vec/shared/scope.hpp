// The time in which the standard vectors of a communicator are on the devices of its groups.
//
// Every rank makes the same calls on the program's own vectors. A leader does each for its whole group, on a vector
// that has all the members' entries, and the others only keep account of where the values are current. So whatever
// moves values is collective here, even VecGetArray; and the program's code, which need not know that, runs only in a
// Pause.
#pragma once

#include <list>
#include <unordered_map>

#include "comm/group.hpp"
#include "petsc/stopwatch.hpp"
#include "vec/scatters.hpp"
#include "vec/types.hpp"

namespace graft {

class SharedScope {
 public:
  // The group has started. What has not been brought to the host by the end is lost.
  explicit SharedScope(std::shared_ptr<Group> group);
  ~SharedScope();
  SharedScope(const SharedScope&) = delete;
  SharedScope& operator=(const SharedScope&) = delete;

  // The scope that objects on this communicator are in, or null.
  static SharedScope* around(MPI_Comm comm) {
    return active_ != nullptr && have_same_ranks(active_->group_->comm(), comm) ? active_ : nullptr;
  }
  // The same for a vector, if it is a standard one.
  static SharedScope* of(Vec v);

  Group& group() const { return *group_; }
  // Differs between scopes, and changes whenever the program's code may have run.
  std::uint64_t epoch() const { return epoch_; }

  // The rest are collective. This gives the group's vector on a leader that still works, and else null.
  Vec use(Vec v, Intent intent);
  // Before its first use: where a leader is to keep its values.
  void give_storage(Vec v, const Span& storage) { join(v).storage = std::make_unique<Span>(storage); }
  // For a vector whose host array holds zeros.
  void use_zeros(Vec v);
  void bring_to_host(Vec v, Intent intent);
  void bring_all_to_host();
  // After the program's code has run, which may have written to any array that was current.
  void distrust_copies();

  // All is stock for its lifetime. Not collective.
  class Pause {
   public:
    Pause() : paused_(std::exchange(active_, nullptr)) {}
    ~Pause() { active_ = paused_; }
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;

   private:
    SharedScope* paused_;
    Timing on_host_{Timed::on_device, false};
  };

  // Interrupts that.
  class Resumption : Pause {
   public:
    explicit Resumption(SharedScope& scope) { active_ = &scope; }

   private:
    Timing on_device_{Timed::on_device};
  };

  // Not collective.
  bool host_is_stale(Vec v) const;

 private:
  struct Member {
    Handle<Vec, VecDestroy> vector;
    Handle<Vec, VecDestroy> whole;
    std::unique_ptr<Span> storage;
    Spread spread;
    bool on_host = true;
    bool on_device = false;
  };

  Member& join(Vec v);

  static inline SharedScope* active_ = nullptr;
  static inline std::uint64_t epochs_ = 0;

  std::shared_ptr<Group> group_;
  SharedScope* outer_;
  Timing on_device_{Timed::on_device};
  std::uint64_t epoch_ = ++epochs_;
  std::list<Member> members_;  // in the same order on all ranks
  std::unordered_map<Vec, Member*> member_of_;
};

// Null for none.
inline const Span* span_of(Vec whole) { return whole != nullptr ? &state_of(whole)->span : nullptr; }
// A leader's vector as the queue takes it, and as any other kernel does.
inline Scalar* operand_of(Vec whole, Intent intent) { return state_of(whole)->span.operand(intent); }
inline Scalar* array_of(Vec whole, Intent intent) { return state_of(whole)->span.device(intent); }

// Gives a standard parallel vector, and so its duplicates, operations that are PETSc's own outside a scope.
void make_shareable(Vec v);

// These are collective. The second does all of a scatter that the first takes.
bool scatters_in_group(const Scatter& scatter);
void scatter_in_group(const Scatter& scatter);

}  // namespace graft
