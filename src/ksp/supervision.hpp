// Watches a solve in which Graft's multigrid may work, and checks its result. If that fails, the solve is done again
// with a better preconditioner: new levels, where they were made for other values, and else the method that was asked
// for.
#pragma once

#include <petsc/private/kspimpl.h>

#include <string>
#include <vector>

#include "pc/amg/richardson.hpp"
#include "pc/amg/rule.hpp"
#include "ksp/true_residual.hpp"

namespace graft {

// Makes a solver ready for another attempt, from that guess or else from zero.
void restart(KSP ksp, Vec guess);

// One for each run of a method, inner ones too.
class Supervision : Immovable {
 public:
  explicit Supervision(KSP ksp) : ksp_(ksp), method_(ksp), outer_(std::exchange(innermost_, this)) {}
  ~Supervision();

  // These are collective. The first comes before a solve is judged, and the others around each attempt: before it,
  // after it while its vectors are still on the device, and then. If the last returns true, the solver is ready for
  // another.
  void begin();
  void begin_attempt();
  void check_attempt();
  bool end_attempt();
  // In the place of the last, for an attempt that says nothing of the multigrid.
  void unwrap();

  // In the place of all those, for an eigensolver that takes this solver's preconditioner as its own. It tests its
  // residuals itself.
  void vouch_for_eigensolver() { method_.vouch(); }

  // For a PC that is applying Graft's multigrid; and whether a solve that is under way has had it do so.
  static void note_use(PC pc);
  static bool is_in_use(PC pc);

  // On this rank, in the last attempt; and what kept a multigrid in it from serving.
  bool was_served() const { return !attempt_.used.empty(); }
  const std::string& trouble() const { return trouble_; }

 private:
  using Test = PetscErrorCode (*)(KSP, PetscInt, PetscReal, KSPConvergedReason*, void*);

  struct Attempt {
    std::vector<Handle<PC, PCDestroy>> used;
    std::vector<PC> nearest;  // of those, the ones with no other watched solve in between
    PetscInt most_iterations = 0;
    PetscReal first_norm = -1, least_norm = 0;  // if the test is wrapped
    Patience patience;
    bool has_stalled = false;
    bool is_stopped_by_program = false;

    std::optional<TrueResidual> residual;
    bool is_accepted = false, is_rejected = false;
    // Of a solve that goes on after its test was met: the reason, and when to look at the residual again.
    KSPConvergedReason withheld = KSP_CONVERGED_ITERATING;
    PetscReal last_excess = 0, next_norm = 0;
    PetscInt next_iteration = 0;
    int checks_in_vain = 0;
  };

  static PetscErrorCode test_progress(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason* reason,
                                      void* data);
  void note_norm(PetscInt iteration, PetscReal norm, KSPConvergedReason& reason);
  bool should_go_on(PetscInt iteration, PetscReal norm);
  bool has_stand_in() const;
  Grade grade(Vec x);
  bool has_failed() const;
  bool can_do_better() const;
  double digits_gained() const;

  static inline Supervision* innermost_ = nullptr;

  KSP ksp_;
  RunningMethod method_;
  Supervision* outer_;
  bool watches_ = false;
  bool checks_ = false;  // since it vouches, and no solve above it does
  Attempt attempt_;
  std::string trouble_;
  Handle<Vec, VecDestroy> guess_;
  bool guess_is_zero_ = true;

  // What the solver had before an attempt.
  Test test_ = nullptr;
  bool raises_errors_ = false;
};

}  // namespace graft
