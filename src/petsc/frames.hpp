// The one stack of the steps that are under way: time steps, solves of any kind, set-ups and stays on the device.
#pragma once

#include "petsc/boundary.hpp"

namespace graft {

// A host part is a coarsest grid, or another inner solver that has no device form. An inner solve that belongs to a
// set-up or to a host part counts as that.
enum class Phase { outside, iterating, setting_up, host_part };

// A step derives from this to keep what the steps inside it may look up.
class Frame : Immovable {
 public:
  // With the phase `outside`, it takes that of the frame around it.
  explicit Frame(PetscObject solver, Phase phase = Phase::outside)
      : solver_(solver),
        phase_(phase != Phase::outside && current_phase() <= Phase::iterating ? phase : current_phase()),
        outer_(innermost_, this) {}
  virtual ~Frame() = default;

  static Frame* innermost() { return innermost_; }
  static Phase current_phase() { return innermost_ != nullptr ? innermost_->phase_ : Phase::outside; }
  // Gives the innermost frame of that class that passes the test, or null.
  template <class Class, class Test, class = std::enable_if_t<std::is_class_v<Test>>>
  static Class* find(Test test, Frame* from = innermost_) {
    for (; from != nullptr; from = from->outer()) {
      if (auto* found = dynamic_cast<Class*>(from); found != nullptr && test(*found)) return found;
    }
    return nullptr;
  }
  template <class Class>
  static Class* find(Frame* from = innermost_) {
    return find<Class>([](const Class&) { return true; }, from);
  }

  // Whether a solver on these ranks is an inner one. A step that lacks some of them does not count, since those may be
  // outside any.
  static bool surrounds(MPI_Comm comm, Frame* from = innermost_) {
    return find<Frame>([&](Frame& one) { return one.phase_ != Phase::outside && is_within(comm, one.solver_->comm); },
                       from) != nullptr;
  }

  PetscObject solver() const { return solver_; }
  Frame* outer() const { return outer_.before(); }

  // The step's operator, if that is bound for the device in any case.
  OwnedMat multiplied;

 private:
  static inline Frame* innermost_ = nullptr;
  PetscObject solver_;
  Phase phase_;
  ScopedValue<Frame*> outer_;
};

}  // namespace graft
