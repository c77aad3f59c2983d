// What a program does with its solver.
#include <algorithm>

#include "program.hpp"

namespace {

constexpr bool kIsDouble = sizeof(PetscReal) == sizeof(double);
constexpr bool kHasHypre = PetscDefined(HAVE_HYPRE) != 0 && PetscDefined(HAVE_HYPRE_DEVICE) == 0;
constexpr PetscInt kMostIterations = 150;

void set_option(Program& p, const std::string& name, const std::string& value) {
  ok(PetscOptionsSetValue(nullptr, name.c_str(), value.c_str()));
  p.options.push_back(name);
}

void set_method(Program& p, KSPType type, double tolerance, PetscInt most, KSPNormType norm = KSP_NORM_DEFAULT) {
  // A solver that keeps its type keeps its side and its norm.
  ok(KSPSetType(p.ksp, KSPPREONLY));
  ok(KSPSetType(p.ksp, type));
  ok(KSPSetNormType(p.ksp, norm));
  ok(KSPSetPCSide(p.ksp, PC_SIDE_DEFAULT));
  ok(KSPSetTolerances(p.ksp, static_cast<PetscReal>(tolerance), 0, PETSC_DEFAULT, most));
  ok(KSPSetInitialGuessNonzero(p.ksp, PETSC_FALSE));
}

KSPConvergedReason reason_of(KSP ksp) {
  KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
  ok(KSPGetConvergedReason(ksp, &reason));
  return reason;
}

PetscInt iterations_of(KSP ksp) {
  PetscInt iterations = 0;
  ok(KSPGetIterationNumber(ksp, &iterations));
  return iterations;
}

// Relative to the solution, since the data have any scale.
void observe_values(Program& p, const std::string& label, Vec v) {
  PetscReal size = 0;
  ok(VecNorm(p.exact, NORM_INFINITY, &size));
  ok(VecAXPBY(p.work, 1 / size, 0, v));
  p.out.entries(label, p.work);
}

PetscErrorCode read_complexity(KSP /*ksp*/, PetscInt iteration, PetscReal /*norm*/, void* context) {
  Program& p = *static_cast<Program*>(context);
  PetscReal grids = 0, operators = 0;
  if (iteration != 0) return kSuccess;
  ok(PCMGGetGridComplexity(p.pc, &grids, &operators));
  p.out.value("operator complexity", scalar(operators));
  return kSuccess;
}

PetscErrorCode count_calls(KSP /*ksp*/, PetscInt /*iteration*/, PetscReal /*norm*/, void* calls) {
  ++*static_cast<int*>(calls);
  return kSuccess;
}

struct Budget {
  int calls;
  KSPConvergedReason reason;
};

PetscErrorCode spend(KSP /*ksp*/, PetscInt /*iteration*/, PetscReal /*norm*/, KSPConvergedReason* reason,
                     void* context) {
  Budget& budget = *static_cast<Budget*>(context);
  *reason = --budget.calls <= 0 ? budget.reason : KSP_CONVERGED_ITERATING;
  return kSuccess;
}

// S = I + A M A / c, where M is one cycle of the program's preconditioner.
struct CycleOperator {
  Program& p;
  KSP cycle;  // or null, to apply the preconditioner itself
  Vec u, v;
};

PetscErrorCode multiply_with_cycle(Mat S, Vec x, Vec y) {
  CycleOperator* own = nullptr;
  ok(MatShellGetContext(S, &own));
  Program& p = own->p;
  ok(MatMult(p.amat, x, own->u));
  ok(own->cycle != nullptr ? KSPSolve(own->cycle, own->u, own->v) : PCApply(p.pc, own->u, own->v));
  ok(MatMult(p.amat, own->v, y));
  ok(VecAYPX(y, scalar(1 / (p.pressure.scale * (p.pressure.contrast + p.pressure.inertia))), x));
  return kSuccess;
}

}  // namespace

void make_solver(Program& p) {
  destroy_solver(p);
  p.request = p.random.one_in(2) && kHasHypre ? PCHYPRE : PCGAMG;
  const std::string outer = p.random.pick<std::string>({"", "", "", "", PCCOMPOSITE, PCBJACOBI});
  // The blocks of a singular matrix are another problem.
  p.is_nested = !outer.empty() && (outer != PCBJACOBI || p.is_tame);
  p.out.step("a new solver asks for " + p.request + (p.is_nested ? " within " + outer : ""));
  set_option(p, "-flow_pc_type", p.is_nested ? outer : p.request);
  set_option(p, "-flow_pc_composite_pcs", p.request);
  set_option(p, "-flow_sub_pc_type", p.request);
  ok(KSPCreate(PETSC_COMM_WORLD, &p.ksp));
  ok(KSPSetOptionsPrefix(p.ksp, "flow_"));
  ok(KSPSetOperators(p.ksp, p.amat, p.pmat));
  ok(KSPSetFromOptions(p.ksp));
  ok(KSPGetPC(p.ksp, &p.pc));
  if (p.random.one_in(3)) ok(KSPSetUp(p.ksp));
}

void destroy_solver(Program& p) {
  ok(KSPDestroy(&p.ksp));
  for (const std::string& name : p.options) ok(PetscOptionsClearValue(nullptr, name.c_str()));
  p.options.clear();
  p.is_frozen = false;
}

void solve(Program& p) {
  const bool is_symmetric = p.pressure.is_symmetric();
  std::string type = p.random.pick({KSPGMRES, KSPGMRES, KSPBCGS, KSPFGMRES, KSPCG, KSPCG, KSPRICHARDSON});
  if ((type == KSPCG && !is_symmetric) || (type == KSPRICHARDSON && (!p.is_tame || p.is_nested))) type = KSPGMRES;
  const double tolerance = kIsDouble ? p.random.pick({1e-5, 1e-8}) : 1e-3;
  const bool has_guess = p.random.one_in(4), smooth_load = p.random.one_in(2);
  const bool reads_levels = p.random.one_in(6) && p.request == PCGAMG && !p.is_nested && p.is_tame && type == KSPCG;
  p.out.step("KSPSolve by " + type + " to " + std::to_string(tolerance * 1e8) + "e-8" +
             (has_guess ? ", from a guess" : "") + (smooth_load ? ", for a smooth load" : "") +
             (reads_levels ? ", with a monitor that reads the levels" : ""));
  set_method(p, type.c_str(), tolerance, kMostIterations);
  set_load(p, smooth_load);
  ok(KSPSetInitialGuessNonzero(p.ksp, truth(has_guess)));
  if (has_guess) ok(VecAXPBY(p.x, scalar(0.5), 0, p.exact));
  if (reads_levels) ok(KSPMonitorSet(p.ksp, read_complexity, &p, nullptr));
  ok(KSPSolve(p.ksp, p.b, p.x));
  ok(KSPMonitorCancel(p.ksp));
  const KSPConvergedReason reason = reason_of(p.ksp);
  observe_bounds(p, tolerance, reason == KSP_CONVERGED_RTOL || reason == KSP_CONVERGED_ATOL);
  if (!p.is_tame || type != KSPCG) return;
  Vec built = nullptr;
  PetscReal gap = 0, load = 0;
  ok(KSPBuildResidual(p.ksp, nullptr, nullptr, &built));
  ok(MatResidual(p.amat, p.b, p.x, p.work));
  ok(VecAXPY(p.work, -1, built));
  ok(VecNorm(p.work, NORM_2, &gap));
  ok(VecNorm(p.b, NORM_2, &load));
  p.out.bound("the built residual's error", gap / load, 1e5 * PETSC_MACHINE_EPSILON);
  ok(VecDestroy(&built));
}

void solve_without_load(Program& p) {
  p.out.step("KSPSolve with no load");
  set_method(p, KSPGMRES, 1e-5, kMostIterations);
  ok(VecSet(p.b, 0));
  ok(KSPSolve(p.ksp, p.b, p.x));
  if (reason_of(p.ksp) > 0 || p.is_tame) p.out.entries("solution", p.x);
}

// Another multigrid reaches another iterate, but it must be a good one, and the program's test has the last word.
void solve_on_budget(Program& p) {
  if (!p.is_tame || p.is_nested || p.is_frozen) return;
  Budget budget{p.random.between(3, 4), p.random.pick({KSP_DIVERGED_ITS, KSP_CONVERGED_ITS, KSP_CONVERGED_RTOL})};
  p.out.step("KSPSolve until a test of the program's has been called " + std::to_string(budget.calls) + " times");
  set_method(p, KSPCG, 1e-5, kMostIterations);
  set_load(p, false);
  ok(KSPSetConvergenceTest(p.ksp, spend, &budget, nullptr));
  ok(KSPSolve(p.ksp, p.b, p.x));
  p.out.count("reason", reason_of(p.ksp));
  p.out.count("iterations", iterations_of(p.ksp));
  p.out.count("calls left", budget.calls);
  observe_bounds(p, 5e-3, true);
  void* usual = nullptr;
  ok(KSPConvergedDefaultCreate(&usual));
  ok(KSPSetConvergenceTest(p.ksp, KSPConvergedDefault, usual, KSPConvergedDefaultDestroy));
}

void change_values(Program& p) {
  // A frozen preconditioner bears only a small change.
  p.pressure.drift += p.is_frozen ? 0 : p.random.pick({0.3, 1.0, 5.0});
  if (p.is_tame)
    p.pressure.inertia = p.is_frozen ? p.pressure.inertia * 1.5 + 1e-3 : p.random.pick({0.0, 1e-3, 0.1, 2.0});
  set_values(p);
}

void toggle_freeze(Program& p) {
  p.is_frozen = !p.is_frozen;
  p.out.step(p.is_frozen ? "set the preconditioner up, and freeze it" : "thaw it");
  if (p.is_frozen) ok(PCSetUp(p.pc));
  ok(KSPSetReusePreconditioner(p.ksp, truth(p.is_frozen)));
}

void apply_by_itself(Program& p) {
  if (!p.is_tame) return;
  set_load(p, false);
  ok(PCSetUp(p.pc));
  if (p.is_nested || p.random.one_in(2)) {
    p.out.step("PCApply");
    ok(PCApply(p.pc, p.b, p.x));
  } else {
    p.out.step("PCApplyRichardson");
    PetscInt cycles = 0;
    PCRichardsonConvergedReason reason = PCRICHARDSON_CONVERGED_ITS;
    ok(VecSet(p.x, 0));
    ok(PCApplyRichardson(p.pc, p.b, p.x, p.work, 0, 0, 1e5, 3, PETSC_TRUE, &cycles, &reason));
    p.out.count("cycles", cycles);
    p.out.count("reason", reason);
  }
  observe_values(p, "result", p.x);
}

void solve_without_tolerance(Program& p) {
  if (!p.is_tame) return;
  struct Way {
    const char* name;
    KSPType type;
    double tolerance;
    KSPNormType norm;
  };
  const Way way = p.random.pick<Way>({{"preonly", KSPPREONLY, 1e-5, KSP_NORM_DEFAULT},
                                      {"two cycles", KSPRICHARDSON, 0, KSP_NORM_DEFAULT},
                                      {"two steps with no norm", KSPCG, 1e-5, KSP_NORM_NONE},
                                      {"GMRES with a limit of two", KSPGMRES, 1e-14, KSP_NORM_DEFAULT}});
  p.out.step(std::string("solve by ") + way.name);
  set_method(p, way.type, way.tolerance, 2, way.norm);
  set_load(p, false);
  int calls = 0;
  if (p.random.one_in(2)) ok(KSPMonitorSet(p.ksp, count_calls, &calls, nullptr));
  ok(KSPSolve(p.ksp, p.b, p.x));
  ok(KSPMonitorCancel(p.ksp));
  p.out.count("reason", reason_of(p.ksp));
  p.out.count("calls of the monitor", calls);
  observe_values(p, "result", p.x);
}

void solve_with_cycle_in_operator(Program& p) {
  if (!p.is_tame) return;
  p.out.step("solve with an operator that has a cycle in it");
  set_method(p, KSPPREONLY, 1e-5, 1);
  set_load(p, false);
  CycleOperator own{p, p.random.one_in(2) ? p.ksp : nullptr, nullptr, nullptr};
  for (Vec* v : {&own.u, &own.v}) ok(VecDuplicate(p.x, v));
  PetscInt rows = 0;
  Mat S = nullptr;
  KSP outer = nullptr;
  ok(VecGetLocalSize(p.x, &rows));
  ok(MatCreateShell(PETSC_COMM_WORLD, rows, rows, PETSC_DETERMINE, PETSC_DETERMINE, &own, &S));
  ok(MatShellSetOperation(S, MATOP_MULT, function_cast<MatFunction>(multiply_with_cycle)));
  ok(KSPCreate(PETSC_COMM_WORLD, &outer));
  ok(KSPSetOperators(outer, S, S));
  ok(KSPSetTolerances(outer, kIsDouble ? 1e-11 : 1e-5, 0, PETSC_DEFAULT, kMostIterations));
  ok(KSPSolve(outer, p.exact, p.x));
  observe_values(p, "solution", p.x);
  ok(KSPDestroy(&outer));
  ok(MatDestroy(&S));
  for (Vec* v : {&own.u, &own.v}) ok(VecDestroy(v));
}
