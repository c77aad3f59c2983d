// A SharedScope, with the solvers and preconditioners that have been prepared to run in it.
#pragma once

#include <list>
#include <map>

#include "pc/schwarz.hpp"
#include "ksp/decision.hpp"

namespace graft {

// What PETSc would put off until it first applies the preconditioner. Collective.
void finish_set_up(PC pc);

// All its calls are collective, but for the destructor.
class SharedSolvers : Immovable {
 public:
  // The group has started. The program may look at the `solution`, if there is one, whenever its code runs.
  explicit SharedSolvers(std::shared_ptr<Group> group, Vec solution = nullptr);
  ~SharedSolvers();

  // Those that an inner solver belongs with, or null. Not collective.
  static SharedSolvers* around(KSP inner);

  SharedScope& scope() { return scope_; }

  // These give an obstacle, or nothing. The second is for a preconditioner alone.
  std::string prepare(KSP ksp);
  std::string prepare(PC pc, Vec b, Vec x);
  // Prepares an inner solver. False if it must run on the host.
  bool include(KSP ksp);

  // These bracket the program's code, which runs in a Pause. The first is false if a leader has failed.
  bool show_to_application();
  void take_from_application() { scope_.distrust_copies(); }

  // Before the end. The first brings all that one rank may look at by itself; the second only the program's own vectors
  // and what later solves need. The rest can be left behind, to come when they are asked for.
  void bring_results();
  void bring_memories();

  // Ends them after a leader has failed. It throws that on, unless the host can make up for it.
  static void give_way(std::optional<SharedSolvers>& solvers, const Error& failure);

 private:
  void apply_on_devices(PC pc);
  void bring_vectors_of_solvers();
  bool all_forget() const;

  static inline SharedSolvers* innermost_ = nullptr;

  SharedScope scope_;
  SharedSolvers* outer_;
  Vec solution_;
  std::vector<Handle<KSP, KSPDestroy>> solvers_;   // that have run there, in order
  std::vector<Handle<Vec, VecDestroy>> supplied_;  // to their multigrids, by the program
  std::map<KSP, bool> included_;                   // since the program's code last ran
  std::list<SharedApplication> applications_;
};

}  // namespace graft
