// The time in which the standard vectors of a communicator are on the devices of its groups.
//
// Every rank makes the same calls on the program's own vectors. A leader does each for its whole group, on a vector
// that has all the members' entries, and the others only keep account of where the values are current. So whatever
// moves values is collective here, even VecGetArray; and the program's code, which need not know that, runs only in a
// Pause.
#pragma once

#include "petsc/stopwatch.hpp"
#include "vec/scatters.hpp"
#include "vec/shared/copies.hpp"

namespace graft {

class SharedScope : public GroupCopies {
 public:
  // The group has started. What has not been brought to the host by the end, or left behind, is lost.
  explicit SharedScope(Group& group);
  ~SharedScope();

  // The scope that objects on this communicator are in, or null.
  static SharedScope* around(MPI_Comm comm) {
    return active_ != nullptr && have_same_ranks(active_->group().comm(), comm) ? active_ : nullptr;
  }
  // The same for a vector, if it is a standard one.
  static SharedScope* of(Vec v);
  static bool any_is_open() { return active_ != nullptr; }

  // Differs between scopes, and changes whenever the program's code may have run.
  std::uint64_t epoch() const { return epoch_; }

  // These come before and after the program's code, which may use those vectors on one rank alone, and may write to any
  // array that is current. The first returns the bytes that have come to the host.
  std::int64_t show(const std::vector<Vec>& vectors);
  void distrust_copies();
  // Gives the scope that is showing this vector while its values are only on the device, or null.
  static SharedScope* showing(Vec v) { return showing_ != nullptr && showing_->host_is_stale(v) ? showing_ : nullptr; }
  // Runs a collective step of the program's on the devices. The vectors that it returns are shown too from then on.
  void resume_for(const std::function<std::vector<Vec>()>& step);

  // All is stock for its lifetime. Not collective.
  class Pause {
    ScopedValue<SharedScope*> paused_{active_, nullptr};
    Timing on_host_{Timed::on_device, false};
  };
  // Interrupts that.
  class Resumption : Pause {
   public:
    explicit Resumption(SharedScope& scope) { active_ = &scope; }

   private:
    Timing on_device_{Timed::on_device};
  };

 private:
  static inline SharedScope* active_ = nullptr;
  static inline SharedScope* showing_ = nullptr;
  static inline std::uint64_t epochs_ = 0;

  SharedScope* outer_;
  Timing on_device_{Timed::on_device};
  std::uint64_t epoch_ = ++epochs_;
};

// These are collective. The second does all of a scatter that the first takes.
bool scatters_in_group(const Scatter& scatter);
void scatter_in_group(const Scatter& scatter);

}  // namespace graft
