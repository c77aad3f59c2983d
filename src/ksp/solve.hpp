// One run of a Krylov method, the outermost or an inner one. The method runs on all ranks as ever.
#pragma once

#include "ksp/callbacks.hpp"
#include "ksp/offload.hpp"
#include "ksp/supervision.hpp"
#include "mat/host_products.hpp"

namespace graft {

// Lets a method that is about to be set up or to iterate work in a scope on the rank's own device.
void enter_own_scope(KSP ksp, DeviceScope& scope);
// A debugging PETSc wants all the vectors of a call to bear one name, so for this one's lifetime a solve's two take
// that of the matrix's.
class NamesAlike : Immovable {
 public:
  explicit NamesAlike(KSP ksp);
  ~NamesAlike();

 private:
  std::vector<OwnedVec> renamed_;
};

// Its calls are collective.
class KspSolve final : public Frame {
 public:
  KspSolve(KSP ksp, Role role);

  // These come before and after each attempt. If the second returns true, the solver is ready for another.
  void begin_attempt();
  bool end_attempt();

  // Gives the solve whose operator multiplies on the host and that is now calling this preconditioner, or null. Each
  // such call is a stay of its own, so the program finds all else as it would without Graft.
  static KspSolve* matrix_free_with(PC pc);
  PetscErrorCode apply_on_device(const Application& call, PetscErrorCode (*apply)(const Application&));

 private:
  friend class Callbacks;

  static bool may_stay_on_host(Role role, Frame* around);
  static Phase phase_of(KSP ksp, Role role);
  void decide_and_move();
  void join_shared(Offload& outer);
  void keep_guess();
  // A solve on shared devices may move after any iteration, once it is plain that enough work remains.
  bool may_move() const {
    return decision_.site == Decision::Site::device && decision_.estimate && !decision_.host_product;
  }
  void move_if_gainful(double remaining, double done);
  void move(bool has_begun);
  void stay_on_host(const Blocker& why) { decision_ = {Decision::Site::host, why}; }
  // Gives the stay that the method itself runs in, or null.
  Offload* stay() { return offload_ ? &*offload_ : on_host_ ? nullptr : outer_stay_; }
  // These come after each of the method's convergence tests, and after each of the program's callbacks.
  void after_test(PetscInt iteration, PetscReal norm, KSPConvergedReason& reason);
  void after_program();
  bool leave_outer_stay();
  void finish();

  KSP ksp_;
  Role role_;
  bool is_inner_, may_stay_on_host_;
  bool guess_is_zero_;
  Vec solution_;  // A method may show its callbacks another.
  OwnedVec guess_;
  Supervision supervision_;
  bool has_begun_ = false;

  // The rest belongs to one attempt.
  Offload* outer_stay_ = nullptr;
  std::optional<SharedScope::Pause> on_host_;  // for an inner solve that cannot run on the shared device
  bool is_shown_ = false;                      // to the program, for the whole of such a solve
  Decision decision_;
  Progress progress_;
  double applications_ = 0;
  bool has_failed_ = false;
  std::optional<Timing> on_device_;
  std::optional<HostProducts> host_products_;
  std::optional<Offload> offload_;
  std::optional<NamesAlike> names_;
  std::optional<Callbacks> callbacks_;
};

}  // namespace graft
