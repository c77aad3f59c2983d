// When Graft's multigrid may stand in for another: only where nothing but the speed of convergence depends on it.
//
// That is so within the preconditioner of a solve that seeks a reachable tolerance, has room in its iteration limit,
// and has its result checked. The solve may be a linear one or an eigensolver's, and at any depth above the multigrid.
// Every other application gets the method that was asked for: one that the program makes by itself, one under `preonly`
// or a fixed number of cycles alone, and one that is part of an operator or of a monitor.
#pragma once

#include <petscksp.h>

#include "petsc/guards.hpp"

namespace graft {

// Whether the method tests a norm of its residual.
bool tests_residual(KSP ksp);
// Whether a solve is of the kind that the rule asks for. The second is for one that is not a KSP.
bool may_vouch(KSP ksp);
bool may_vouch(PetscReal tolerance, PetscInt most_iterations);

// Marks a run of a method, for its own lifetime.
class RunningMethod : Immovable {
 public:
  explicit RunningMethod(KSP ksp) : ksp_(ksp), outer_(std::exchange(innermost_, this)) {}
  ~RunningMethod() { innermost_ = outer_; }

  // It is such a solve, or stands for an eigensolver that is one and takes its preconditioner.
  void vouch();
  bool vouches() const { return vouches_; }
  // While it is multiplying, whatever is applied belongs to its operator, even its own preconditioner.
  void set_multiplying(bool multiplying) { is_multiplying_ = multiplying; }

  // The rule itself: whether a solve that vouches is applying its preconditioner now.
  static bool covers_call();

 private:
  friend class Applying;

  static inline RunningMethod* innermost_ = nullptr;

  KSP ksp_;
  RunningMethod* outer_;
  bool vouches_ = false;
  bool is_multiplying_ = false;
  bool is_preconditioning_ = false;
};

// Marks an application of a preconditioner, for its own lifetime. A method that vouches sees to that for all types but
// those whose operations Graft has replaced, which do it themselves.
class Applying : Immovable {
 public:
  explicit Applying(PC pc);
  ~Applying() {
    if (method_ != nullptr) method_->is_preconditioning_ = false;
  }

 private:
  RunningMethod* method_ = nullptr;  // that vouches for it
};

}  // namespace graft
