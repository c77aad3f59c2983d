// A solve whose ranks share devices. Its method runs on all ranks as ever, and may move to the devices after any
// iteration, once it is plain that enough work remains.
#pragma once

#include "ksp/prospect.hpp"
#include "ksp/offload.hpp"

namespace graft {

// All its calls are collective, but for the destructor.
class SharedSolve {
 public:
  SharedSolve(KSP ksp, std::shared_ptr<Group> group);

  // Before the method begins; and at each of its convergence tests while it may_move().
  void begin();
  void note_progress(PetscInt iteration, PetscReal norm);
  bool may_move() const { return !solvers_ && reason_.empty(); }
  // Returns whether it must be done again, on the host. The solver is then ready for that.
  bool end();

  // Null unless it is on the devices.
  SharedSolvers* solvers() { return solvers_ ? &*solvers_ : nullptr; }
  // Why it has not been there, or has left; empty otherwise.
  const std::string& reason() const { return reason_; }

  // After a callback of the method's, which may have changed the solver too.
  void review();

 private:
  void move_if_gainful(double iterations, double done = 0);
  void move();
  void take_failure(const Error& failure);

  KSP ksp_;
  Vec solution_;  // a method may show its callbacks another
  std::shared_ptr<Group> group_;
  Adoption& adoption_;
  std::string reason_;
  std::optional<Prospect> prospect_;
  Progress progress_;
  bool has_begun_ = false;
  bool has_moved_ = false;
  bool guess_is_zero_;
  Handle<Vec, VecDestroy> guess_;

  std::optional<SharedSolvers> solvers_;
};

}  // namespace graft
