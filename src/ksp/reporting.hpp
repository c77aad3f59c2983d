// Tells the journal of a Krylov method's solves, and of the preconditioners that a program applies by itself.
#pragma once

#include "ksp/decision.hpp"
#include "petsc/journal.hpp"

namespace graft {

// The blockers are those of a SolveKind. `stand_in` is the name of the one that has served, or is empty.
void report_solve(KSP ksp, bool has_moved, std::array<Blocker, 3> blockers, const char* stand_in);
// Does the same for a solve that is plainly stock's.
void report_plain_solve(KSP ksp);
// Does the same for an estimate. The solve `began` at that time of the solvers' clock. If it is a part of an
// eigensolve, its time goes to that.
void report_estimate(KSP ksp, double began, bool is_part_of_another);

// Counts the matrices' growth during assembly, which too little preallocation causes.
void report_reallocations(PC pc);

// Times a call of PCApply or its like that is inside no solver, and reports it at its end.
class BareApplication : Immovable {
 public:
  static bool is_due() { return !is_clock_on(Timed::solver) && Frame::current_phase() == Phase::outside; }

  explicit BareApplication(PC pc);
  ~BareApplication();

 private:
  PC pc_;
  Timing solving_{Timed::solver};
  Period<BareApplication> applying_;
};

}  // namespace graft
