// Steps that make, adjust and run an outer solver.
#include "program.hpp"

namespace {

PC pc_of(const Solver& s) {
  PC pc = nullptr;
  ok(KSPGetPC(s.ksp, &pc));
  return pc;
}

void observe_outcome(Program& p, const Solver& s) {
  KSPConvergedReason reason{};
  PetscInt iterations = 0;
  ok(KSPGetConvergedReason(s.ksp, &reason));
  ok(KSPGetIterationNumber(s.ksp, &iterations));
  // Rounding decides whether an exact solve meets the absolute or the relative tolerance.
  p.out.count("reason", reason > 0 ? 1 : reason);
  p.out.count("iterations", iterations);
}

}  // namespace

void add_solver(Program& p) {
  Solver& s = p.solvers.emplace_back();
  s.prefix = "s" + std::to_string(p.solvers.size()) + "_";
  ok(KSPCreate(p.comm, &s.ksp));
  ok(KSPSetOptionsPrefix(s.ksp, s.prefix.c_str()));
  ok(KSPSetOperators(s.ksp, p.amat().mat, p.pmat().mat));
  configure(p, s, true, true);
}

void destroy(Solver& s) {
  drop_inner(s);
  ok(KSPDestroy(&s.ksp));
  clear_options(s.method_options);
  clear_options(s.pc_options);
}

void solve_with(Program& p, Solver& s) {
  const auto [x, b, bystander] = three_vectors(p);
  const bool transposed = (s.method.traits & kTransposes) && s.pc_transposes && p.random.one_in(3);
  const std::uint64_t salt = p.random.bits();
  p.out.step((transposed ? "KSPSolveTranspose " : "KSPSolve ") + s.prefix + " for " + x->label + " from " + b->label);
  // The guess may be the solution of this very system, whose residual is noise.
  if (s.nonzero_guess && x->keeps_pointer) flip_signs(p, *x, salt * 2);
  if (s.nonzero_guess && !x->keeps_pointer) ok(VecScale(x->vec, scalar(0.5)));
  p.solution = x;
  p.bystander = bystander;
  ok((transposed ? KSPSolveTranspose : KSPSolve)(s.ksp, b->vec, x->vec));
  p.solution = p.bystander = nullptr;
  observe_outcome(p, s);
  if (!p.random.one_in(4)) observe(p, "solution", *x);
  if (p.random.one_in(4)) {
    observe(p, "right-hand side", *b);
    p.out.type("solution", x->vec);
  }
}

void solve(Program& p) { solve_with(p, p.random.among(p.solvers)); }

void reconfigure(Program& p) {
  if (p.solvers.size() < 3 && p.random.one_in(4)) return add_solver(p);
  Solver& s = p.random.among(p.solvers);
  const int choice = p.random.below(3);
  configure(p, s, choice != 0, choice != 1);
}

void adjust_solver(Program& p) {
  Solver& s = p.random.among(p.solvers);
  const auto announce = [&](const char* call) { p.out.step(call + (" " + s.prefix)); };
  const int choice = p.random.below(6);
  if (choice == 0) {
    announce("KSPReset");
    drop_inner(s);
    ok(KSPReset(s.ksp));
    ok(KSPSetOperators(s.ksp, p.amat().mat, p.pmat().mat));
    // These methods of PETSc's keep pointers to the vectors that a reset frees, or leak the others.
    const std::string method = s.method.type;
    if (method == KSPLGMRES || method == KSPFCG || method == KSPPIPEFCG || method == KSPPIPEGCR)
      configure(p, s, true, false);
    // A reset takes the levels, splits and blocks that these were given.
    if (s.pc == PCMG || s.pc == PCGAMG || s.pc == PCFIELDSPLIT || s.pc == PCBJACOBI) configure(p, s, false, true);
  } else if (choice == 1) {
    announce("KSPSetUp");
    ok(KSPSetUp(s.ksp));
  } else if (choice == 2) {
    announce("PCSetUp");
    ok(PCSetUp(pc_of(s)));
  } else if (choice == 3) {
    const bool reuse = !p.random.one_in(3);
    announce(reuse ? "reuse the preconditioner of" : "do not reuse the preconditioner of");
    ok(KSPSetReusePreconditioner(s.ksp, truth(reuse)));
  } else if (choice == 4) {
    announce("KSPSetOperators");
    ok(KSPSetOperators(s.ksp, p.amat().mat, p.pmat().mat));
  } else {
    announce("change a parameter, if it has one, of the preconditioner of");
    ok(PCSORSetIterations(pc_of(s), 1, p.random.between(1, 2)));
    ok(PCFactorSetShiftType(pc_of(s), MAT_SHIFT_INBLOCKS));
    ok(PCJacobiSetUseAbs(pc_of(s), PETSC_TRUE));
  }
}

void apply_preconditioner(Program& p) {
  Solver& s = p.random.among(p.solvers);
  if (s.pc == PCEISENSTAT) return;  // it has a meaning only within a solve
  const auto [x, y, unused] = three_vectors(p);
  const bool transposed = s.pc_transposes && p.random.one_in(3);
  p.out.step(y->label + (transposed ? " = PCApplyTranspose " : " = PCApply ") + s.prefix + " to " + x->label);
  ok((transposed ? PCApplyTranspose : PCApply)(pc_of(s), x->vec, y->vec));
  observe(p, "preconditioned vector", *y);
}
