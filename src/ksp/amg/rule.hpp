// When Graft's multigrid may stand in for another: only where nothing but the speed of convergence depends on it.
//
// That is so within the preconditioner of a solve that seeks a reachable tolerance, has room in its iteration limit,
// and has its result checked. The solve may be a linear one or an eigensolver's, and at any depth above the multigrid.
// Every other application gets the method that was asked for: one that the program makes by itself, one under `preonly`
// or a fixed number of cycles alone, and one that is part of an operator or of a monitor.
#pragma once

#include <petscksp.h>

namespace graft {

// Whether the method tests a norm of its residual.
bool tests_residual(KSP ksp);
// Whether a solve is of the kind that the rule asks for. The second is for one that is not a KSP.
bool may_vouch(KSP ksp);
bool may_vouch(PetscReal tolerance, PetscInt most_iterations);

// Marks, for its own lifetime, such a solve with this preconditioner.
class VouchingSolve {
 public:
  explicit VouchingSolve(PC pc);
  ~VouchingSolve() { innermost_ = outer_; }
  VouchingSolve(const VouchingSolve&) = delete;
  VouchingSolve& operator=(const VouchingSolve&) = delete;

  // The rule itself: whether one of them is applying its preconditioner now.
  static bool covers_call();

  // While it is multiplying, whatever is applied belongs to its operator, even its own preconditioner.
  void set_multiplying(bool multiplying) { is_multiplying_ = multiplying; }

 private:
  friend class Applying;

  static inline VouchingSolve* innermost_ = nullptr;

  PC pc_;
  VouchingSolve* outer_;
  int applications_ = 0;  // under way
  bool is_multiplying_ = false;
};

// Marks an application of a preconditioner, for its own lifetime. A VouchingSolve sees to that for all types but those
// whose operations Graft has replaced, which do it themselves.
class Applying {
 public:
  explicit Applying(PC pc) : pc_(pc) { count(1); }
  ~Applying() { count(-1); }
  Applying(const Applying&) = delete;
  Applying& operator=(const Applying&) = delete;

 private:
  void count(int step) const;

  PC pc_;
};

}  // namespace graft
