// The program's own code that runs within a solve. It draws nothing, since some of it runs on one rank only.
#include "program.hpp"

namespace {

enum Action {
  kReadPointers,
  kReadVectors,
  kWriteBystander,
  kWriteMatrix,
  kFirstCollective,
  kBuildSolution = kFirstCollective,
  kMakeVectors,
  kActions
};
constexpr std::array<const char*, kActions> kActionNames{"reads kept pointers",   "reads the solver's vectors",
                                                         "writes another vector", "writes a matrix entry",
                                                         "builds the solution",   "makes vectors"};

Callback* new_callback(Program& p, int choice, std::uint64_t salt) {
  return &p.callbacks.emplace_back(Callback{&p, choice, salt});
}

// Later calls within a step may be given a residual that is noise, and their number then depends on rounding.
bool is_early(Callback& c) {
  if (c.last_step != c.program->step) c.calls = 0;
  c.last_step = c.program->step;
  return c.calls++ < 2;
}

void read_pointers(Program& p) {
  for (const Vector& v : p.vectors) {
    if (v.keeps_pointer) observe(p, "vector in a callback", v);
  }
}

void read_vectors(Program& p, KSP ksp) {
  Vec x = nullptr, b = nullptr;
  Mat mat = nullptr;
  ok(KSPGetSolution(ksp, &x));
  ok(KSPGetRhs(ksp, &b));
  ok(KSPGetOperators(ksp, &mat, nullptr));
  p.out.entries("right-hand side in a callback", b);
  p.out.entries("solution in a callback", x);
  p.out.type("solution in a callback", x);
  p.out.type("matrix in a callback", mat);
  p.out.count("the solution is the program's", x == p.solution->vec);
}

void make_vectors(Program& p, KSP ksp) {
  Vec x = nullptr, copy = nullptr, residual = nullptr;
  ok(KSPBuildSolution(ksp, nullptr, &x));
  ok(VecDuplicate(x, &copy));
  ok(VecCopy(x, copy));
  ok(KSPBuildResidual(ksp, nullptr, nullptr, &residual));
  p.survivors.insert(p.survivors.end(), {copy, residual});
}

bool can_build_solution(const Program& p, KSP ksp) {
  for (const Solver& s : p.solvers) {
    if (s.ksp == ksp) return (s.method.traits & kSturdy) && s.pc != PCEISENSTAT;
  }
  return false;
}

void act(const Callback& c, KSP ksp, PetscInt iteration) {
  Program& p = *c.program;
  if (c.choice == kReadPointers) read_pointers(p);
  if (c.choice == kReadVectors) read_vectors(p, ksp);
  if (c.choice == kWriteBystander && p.bystander->keeps_pointer) flip_signs(p, *p.bystander, mix(c.salt, iteration));
  if (c.choice == kWriteMatrix && iteration == 1 && p.amat().keeps_pointer && !p.relaxes)
    write_entry(p, p.amat(), c.salt);
  if (c.choice < kFirstCollective || !can_build_solution(p, ksp)) return;
  if (c.choice == kMakeVectors && iteration == 1) make_vectors(p, ksp);
  if (c.choice == kBuildSolution) {
    Vec x = nullptr;
    ok(KSPBuildSolution(ksp, nullptr, &x));
    ok(VecAXPY(p.bystander->vec, scalar(0.125), x));
    observe(p, "sum of built solutions", *p.bystander);
  }
}

PetscErrorCode monitor(KSP ksp, PetscInt iteration, PetscReal norm, void* context) {
  const Callback& c = *static_cast<Callback*>(context);
  c.program->out.value("monitored norm", norm, 10);
  act(c, ksp, iteration);
  return kSuccess;
}

PetscErrorCode test_convergence(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason* reason,
                                void* context) {
  act(*static_cast<Callback*>(context), ksp, iteration);
  const bool small = norm < 10 * std::cbrt(PETSC_MACHINE_EPSILON);
  *reason = iteration >= 3 || (small && iteration > 0) ? KSP_CONVERGED_RTOL : KSP_CONVERGED_ITERATING;
  return kSuccess;
}

PetscErrorCode modify_pc(KSP ksp, PetscInt iteration, PetscInt, PetscReal, void* context) {
  PC pc = nullptr;
  ok(KSPGetPC(ksp, &pc));
  ok(PCSORSetIterations(pc, 1, 1 + iteration % 2));
  read_pointers(*static_cast<Callback*>(context)->program);
  return kSuccess;
}

PetscErrorCode monitor_inner(KSP ksp, PetscInt, PetscReal norm, void* context) {
  Callback& c = *static_cast<Callback*>(context);
  if (!is_early(c)) return kSuccess;
  Transcript& out = c.program->out;
  Vec b = nullptr;
  ok(KSPGetRhs(ksp, &b));
  out.value("inner norm", norm, 10);
  out.entries("inner right-hand side", b);
  out.type("inner right-hand side", b);
  return kSuccess;
}

PetscErrorCode test_inner(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason* reason, void* context) {
  // One iteration, since a second could follow an exact first.
  *reason = iteration > 0 ? KSP_CONVERGED_ITS : KSP_CONVERGED_ITERATING;
  return monitor_inner(ksp, iteration, norm, context);
}

// Scales rows by factors that differ, so that a method cannot undo it.
void damp(Vec vec, std::uint64_t salt) {
  PetscInt size = 0;
  PetscScalar* values = nullptr;
  ok(VecGetLocalSize(vec, &size));
  ok(VecGetArray(vec, &values));
  for (PetscInt i = 0; i < size; ++i) values[i] *= scalar(0.75 + 0.25 * fraction(mix(salt, i)));
  ok(VecRestoreArray(vec, &values));
}

PetscErrorCode apply_shell(PC pc, Vec x, Vec y) {
  Callback* c = nullptr;
  ok(PCShellGetContext(pc, &c));
  Program& p = *c->program;
  ok(VecCopy(x, y));
  if (c->choice != 0) damp(y, c->salt);
  if (c->choice == 2 && is_early(*c)) {
    p.out.type("argument of a shell", x);
    Vec copy = nullptr;
    ok(VecDuplicate(y, &copy));
    ok(VecCopy(y, copy));
    p.survivors.push_back(copy);
  }
  return kSuccess;
}

PetscErrorCode remove_null_space(MatNullSpace, Vec vec, void* context) {
  damp(vec, static_cast<Callback*>(context)->salt);
  return kSuccess;
}

}  // namespace

void add_callback(Program& p) {
  Solver& s = p.random.among(p.solvers);
  const int action = p.random.below(kActions), kind = p.random.below(6);
  Callback* c = new_callback(p, action, p.random.bits());
  const std::string does = " of " + s.prefix + " that " + kActionNames[action];
  if (kind == 0) {
    p.out.step("a convergence test" + does);
    ok(KSPSetConvergenceTest(s.ksp, test_convergence, c, nullptr));
  } else if (std::string(s.method.type) == KSPFGMRES && kind < 4) {
    p.out.step("a function that modifies the preconditioner of " + s.prefix);
    set_modify_pc(s.ksp, modify_pc, c);
  } else if (kind == 1 && action < kFirstCollective && (s.method.traits & kMinimises)) {
    // Some methods take a norm only when monitored, so this one goes before the method can change.
    const int only = p.random.below(p.ranks);
    p.out.step("for one solve, on rank " + std::to_string(only) + ", a monitor" + does);
    ok(KSPMonitorCancel(s.ksp));
    if (p.rank == only) ok(KSPMonitorSet(s.ksp, monitor, c, nullptr));
    solve_with(p, s);
    ok(KSPMonitorCancel(s.ksp));
  } else {
    p.out.step("a monitor" + does);
    if (++s.monitors % 4 == 0) ok(KSPMonitorCancel(s.ksp));  // PETSc has room for five
    ok(KSPMonitorSet(s.ksp, monitor, c, nullptr));
  }
}

void add_inner_monitor(Program& p, KSP inner, std::uint64_t salt) {
  Callback* c = new_callback(p, 0, salt);
  if (mix(salt, 0) % 3 == 0) {
    ok(KSPSetConvergenceTest(inner, test_inner, c, nullptr));
  } else {
    ok(KSPMonitorCancel(inner));
    ok(KSPMonitorSet(inner, monitor_inner, c, nullptr));
  }
}

void make_shell(Program& p, PC pc) {
  const int choice = p.random.below(3);
  ok(PCShellSetContext(pc, new_callback(p, choice, p.random.bits())));
  ok(PCShellSetApply(pc, apply_shell));
  ok(PCShellSetApplyTranspose(pc, apply_shell));
}

// The matrix stays regular: a solver only projects, which a few iterations show as well.
void set_null_space(Program& p) {
  if (!p.has_null_spaces) return;
  const int choice = p.random.below(4);
  const bool transposed = p.random.one_in(4);
  const std::array kinds{"none", "constants", "a vector", "a function"};
  p.out.step(std::string(transposed ? "transpose " : "") + "null space of A: " + kinds[choice]);
  MatNullSpace space = nullptr;
  Vec basis = nullptr;
  if (choice == 2) {
    ok(MatCreateVecs(p.amat().mat, &basis, nullptr));
    fill(p, basis, p.random.bits());
    ok(VecNormalize(basis, nullptr));
  }
  if (choice != 0) ok(MatNullSpaceCreate(p.comm, truth(choice == 1), choice == 2, &basis, &space));
  if (choice == 3) ok(MatNullSpaceSetFunction(space, remove_null_space, new_callback(p, 0, p.random.bits())));
  ok((transposed ? MatSetTransposeNullSpace : MatSetNullSpace)(p.amat().mat, space));
  ok(MatNullSpaceDestroy(&space));
  ok(VecDestroy(&basis));
}
