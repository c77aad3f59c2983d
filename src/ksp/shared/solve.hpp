// A solve whose ranks share devices. Its method runs on all ranks as ever, and may move to the devices after any
// iteration, once it is plain that enough work remains.
#pragma once

#include <list>
#include <map>

#include "ksp/prospect.hpp"
#include "ksp/shared/application.hpp"
#include "ksp/verdict.hpp"

namespace graft {

// All its calls are collective, but for the destructor.
class SharedSolve {
 public:
  SharedSolve(KSP ksp, std::shared_ptr<Group> group);
  ~SharedSolve();
  SharedSolve(const SharedSolve&) = delete;
  SharedSolve& operator=(const SharedSolve&) = delete;

  // The solve that is on the devices, around an inner solver's; or null. Not collective.
  static SharedSolve* around(KSP inner);

  // Before the method begins; and at each of its convergence tests while it may_move().
  void begin();
  void note_progress(PetscInt iteration, PetscReal norm);
  bool may_move() const { return !scope_ && reason_.empty(); }
  // Returns whether it must be done again, on the host. The solver is then ready for that.
  bool end();

  // Null unless it is on the devices.
  SharedScope* scope() { return scope_ ? &*scope_ : nullptr; }
  // Why it has not been there, or has left; empty otherwise.
  const std::string& reason() const { return reason_; }

  // Prepares an inner solver. False if it must run on the host.
  bool include(KSP ksp);

  // These bracket the program's code, which a solver calls in a Pause. The first is false if a leader has failed.
  bool show_to_application();
  void take_from_application(KSP caller);

 private:
  void move_if_gainful(double iterations, double done = 0);
  void move();
  std::string prepare(KSP ksp);
  void apply_on_devices(PC pc);
  void bring_vectors_of_solvers();
  void bring_results();
  void leave();
  void take_failure(const Error& failure);

  static inline SharedSolve* innermost_ = nullptr;

  KSP ksp_;
  Vec solution_;  // a method may show its callbacks another
  SharedSolve* outer_;
  std::shared_ptr<Group> group_;
  Adoption& adoption_;
  std::string reason_;
  std::optional<Prospect> prospect_;
  Progress progress_;
  bool has_begun_ = false;
  bool has_moved_ = false;
  bool guess_is_zero_;
  Handle<Vec, VecDestroy> guess_;

  std::optional<SharedScope> scope_;
  std::vector<Handle<KSP, KSPDestroy>> solvers_;  // that have run there, in order
  std::map<KSP, bool> included_;                  // since the program's code last ran
  std::list<SharedApplication> applications_;
};

}  // namespace graft
