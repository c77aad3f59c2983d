// Watches a solve in which Graft's multigrid may work. If that fails, the solve is done again with a better
// preconditioner: new levels, where they were made for other values, and else the method that was asked for.
#pragma once

#include <petsc/private/kspimpl.h>

#include <string>
#include <vector>

#include "petsc/boundary.hpp"

namespace graft {

// Makes a solver ready for another attempt, from that guess or else from zero.
void restart(KSP ksp, Vec guess);

// One for each run of a method, inner ones too.
class Supervision {
 public:
  explicit Supervision(KSP ksp) : ksp_(ksp), outer_(std::exchange(innermost_, this)) {}
  ~Supervision();
  Supervision(const Supervision&) = delete;
  Supervision& operator=(const Supervision&) = delete;

  // These are collective: before a solve is judged, and before and after each attempt. If the last returns true, the
  // solver is ready for another.
  void begin();
  void begin_attempt();
  bool end_attempt();
  // In the place of the last, for an attempt that says nothing of the multigrid.
  void unwrap();

  // For a PC that is applying Graft's multigrid.
  static void note_use(PC pc);

  // On this rank, in the last attempt; and what kept a multigrid in it from serving.
  bool was_served() const { return !used_.empty(); }
  const std::string& trouble() const { return trouble_; }

 private:
  using Test = PetscErrorCode (*)(KSP, PetscInt, PetscReal, KSPConvergedReason*, void*);

  static PetscErrorCode test_progress(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason* reason,
                                      void* data);
  bool has_stalled(PetscInt iteration, PetscReal norm);
  bool has_failed() const;
  bool can_do_better() const;

  static inline Supervision* innermost_ = nullptr;

  KSP ksp_;
  Supervision* outer_;
  bool watches_ = false;
  std::vector<Handle<PC, PCDestroy>> used_;
  std::vector<PC> nearest_;  // of those, the ones with no other watched solve in between
  std::string trouble_;
  Handle<Vec, VecDestroy> guess_;
  bool guess_is_zero_ = true;

  // What the solver had before an attempt.
  Test test_ = nullptr;
  bool raises_errors_ = false;

  PetscReal first_norm_ = 0, least_norm_ = 0, mark_ = 0;
  PetscInt marked_at_ = 0;
  bool stalled_ = false;
};

}  // namespace graft
