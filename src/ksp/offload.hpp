// A solver's stay on the devices of its groups, and the one way back to the host.
//
// Whatever fails on a device during a stay is no error. The rank stops working, and goes on taking part in what is
// collective until the ranks agree. Then they leave the devices, the preconditioners that depend on those are set up
// again on the host, and the caller repeats its step there.
#pragma once

#include <set>

#include "ksp/decision.hpp"

namespace graft {

// Its calls are collective, unless they say otherwise.
class Offload final : public Frame {
 public:
  // The group has started. The program may look at the `solution`, if there is one, whenever its code runs.
  Offload(PetscObject solver, Group& group, Adoption& adoption, Vec solution = nullptr, bool rests = false);

  // Gives the one whose scope objects on this communicator are in, or null. It is not collective.
  static Offload* around(MPI_Comm comm);
  Group& group() const { return group_; }
  // One of these is null, and after the end both are.
  DeviceScope* own() { return own_ ? &*own_ : nullptr; }
  SharedScope* shared() { return shared_ ? &*shared_ : nullptr; }

  // Makes a solver that has been planned ready to run here, or says why it cannot after all. Without a method, that is
  // its preconditioner alone.
  Blocker prepare(PC pc, KSP ksp);
  // Plans one and prepares it, unless it has a blocker. The answer is kept until the program's code runs.
  const Blocker& include(PC pc, KSP ksp, Vec b, Vec x);
  // Applies the preconditioner in its group's form, and returns false if it is not to have that.
  bool applies(const Application& call);

  // Makes this rank deal with its failures by itself, for a set-up that the others may not be in.
  void ask_no_other_rank() { is_collective_ = size_of(group_.comm()) == 1; }

  // These note what may depend on the device. They are not collective.
  void note_use(PC pc);
  void note_set_up(PC pc);
  void note_set_up(KSP ksp);

  // These bracket the program's code, which runs on the host. The first is false if a leader has failed.
  bool show_to_application();
  void take_from_application();
  // Not collective. The program may change any solver.
  void forget_plans();
  // For an inner solve that has broken down: whether a failure is to blame, which all its ranks then take as theirs.
  bool has_failed_in(MPI_Comm comm);

  // A shared device's vectors are left behind at the end, to come when they are asked for. Before that, the first of
  // these brings all that one rank may look at by itself, and the second only what later solves need.
  void bring_results();
  void bring_memories();

  // Both return the blocker if a device has failed, and have then gone back to the host. Otherwise the second ends the
  // stay.
  Blocker look_for_failure();
  Blocker end();

 private:
  bool takes_group_form_alone(const Application& call);
  std::vector<Vec> vectors_of_solvers() const;
  bool all_forget() const;
  void return_to_host(const Error& failure);
  void set_up_on_host(bool is_device_lost);

  Group& group_;
  Adoption& adoption_;
  Vec solution_;
  bool is_collective_ = true;
  std::optional<Group::Trial> trial_;
  std::optional<DeviceScope> own_;
  std::optional<SharedScope> shared_;
  std::vector<Handle<KSP, KSPDestroy>> solvers_;  // These have run on a shared device, in this order.
  std::vector<OwnedVec> supplied_;                // The program has given these to their multigrids.
  std::map<std::pair<PetscObjectId, KSP>, Blocker> included_;
  std::set<PetscObjectId> prepared_, set_up_here_;
  std::map<PetscObjectId, bool> has_direct_parts_;  // on all of a preconditioner's ranks
  std::vector<std::weak_ptr<KSP>> estimating_;      // These have estimated eigenvalues here.
  bool has_inherited_failure_ = false;
};

}  // namespace graft
