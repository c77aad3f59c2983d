// Steps that fetch inner solvers and factors, keep them, and use them directly.
#include "program.hpp"

namespace {

std::vector<KSP> inner_solvers_of(const Solver& s, PC pc) {
  PetscInt count = 0;
  KSP* list = nullptr;
  KSP one = nullptr;
  if (s.pc == PCBJACOBI) ok(PCBJacobiGetSubKSP(pc, &count, nullptr, &list));
  if (s.pc == PCASM) ok(PCASMGetSubKSP(pc, &count, nullptr, &list));
  if (s.pc == PCFIELDSPLIT) ok(PCFieldSplitGetSubKSP(pc, &count, &list));
  std::vector<KSP> all(list, list + count);
  if (s.pc == PCFIELDSPLIT) ok(PetscFree(list));
  if (s.pc == PCKSP) ok(PCKSPGetKSP(pc, &one));
  if (s.pc == PCREDUNDANT) ok(PCRedundantGetKSP(pc, &one));
  if (s.pc == PCMG || s.pc == PCGAMG) {
    ok(PCMGGetLevels(pc, &count));
    ok(PCMGGetSmoother(pc, count - 1, &one));
  }
  if (one) all.push_back(one);
  return all;
}

Mat factor_of(Program& p, PC pc) {
  PetscBool factors = PETSC_FALSE;
  ok(PetscObjectTypeCompareAny(object(pc), &factors, PCILU, PCICC, PCLU, ""));
  if (!factors) return nullptr;
  MatSolverType package = nullptr;
  Mat factor = nullptr;
  ok(PCFactorGetMatSolverType(pc, &package));
  ok(PCFactorGetMatrix(pc, &factor));
  p.out.name("solver type", package);
  p.out.type("factor", factor);
  return factor;
}

void solve_with_factor(Program& p, Mat factor, Vec b, Vec x) {
  MatInfo info;
  ok(MatGetInfo(factor, MAT_LOCAL, &info));
  MatFactorType type = MAT_FACTOR_NONE;
  ok(MatGetFactorType(factor, &type));
  // Complete factors may be graftlu's, which has an ordering of its own.
  if (type != MAT_FACTOR_LU && type != MAT_FACTOR_CHOLESKY)
    p.out.count("nonzeros of a factor", static_cast<std::int64_t>(info.nz_used));
  ok(MatSolve(factor, b, x));
  p.out.entries("MatSolve", x);
}

void solve_directly(Program& p, KSP inner, std::uint64_t salt) {
  Mat mat = nullptr;
  PC pc = nullptr;
  Vec x = nullptr, b = nullptr;
  ok(KSPGetOperators(inner, nullptr, &mat));
  ok(MatCreateVecs(mat, &x, &b));
  p.out.type("inner matrix", mat);
  p.out.type("inner vector", x);
  fill(p, b, salt);
  ok(VecZeroEntries(x));
  ok(KSPSolve(inner, b, x));
  p.out.entries("inner solution", x);
  ok(KSPGetPC(inner, &pc));
  if (Mat factor = factor_of(p, pc)) solve_with_factor(p, factor, b, x);
  ok(MatMult(mat, b, x));
  p.out.entries("inner product", x);
  ok(VecDestroy(&x));
  ok(VecDestroy(&b));
}

void reconfigure_inner(KSP inner, KSPType type) {
  PC pc = nullptr;
  ok(KSPSetType(inner, type));
  ok(KSPSetTolerances(inner, static_cast<PetscReal>(1e-3), PETSC_DEFAULT, PETSC_DEFAULT, 2));
  ok(KSPGetPC(inner, &pc));
  ok(PCSetType(pc, PCJACOBI));
}

void fetch(Program& p, Solver& s) {
  p.out.step("set up " + s.prefix + " and keep its inner solvers and factor");
  drop_inner(s);
  PC pc = nullptr;
  ok(KSPGetPC(s.ksp, &pc));
  ok(KSPSetUp(s.ksp));
  ok(PCSetUp(pc));
  s.inner = inner_solvers_of(s, pc);
  s.factor = factor_of(p, pc);
  for (KSP inner : s.inner) ok(PetscObjectReference(object(inner)));
  if (s.factor) ok(PetscObjectReference(object(s.factor)));
}

}  // namespace

void fetch_inner(Program& p) { fetch(p, p.random.among(p.solvers)); }

void drop_inner(Solver& s) {
  for (KSP& inner : s.inner) ok(KSPDestroy(&inner));
  s.inner.clear();
  ok(MatDestroy(&s.factor));
}

void use_inner(Program& p) {
  Solver& s = p.random.among(p.solvers);
  if (s.inner.empty() && !s.factor) fetch(p, s);
  if (s.factor) {
    const auto [x, b, unused] = three_vectors(p);
    p.out.step(x->label + " = MatSolve with the kept factor of " + s.prefix + " and " + b->label);
    solve_with_factor(p, s.factor, b->vec, x->vec);
  }
  if (s.inner.empty()) return;
  const std::uint64_t salt = p.random.bits();
  KSP inner = s.inner[salt % s.inner.size()];
  const int choice = p.random.below(4);
  if (choice == 0) {
    const std::string type = p.random.pick({KSPGMRES, KSPRICHARDSON});
    p.out.step("give an inner solver of " + s.prefix + " " + type + " and jacobi");
    reconfigure_inner(inner, type.c_str());
    s.pc_transposes = false;
  } else if (choice == 1) {
    p.out.step("monitor an inner solver of " + s.prefix);
    add_inner_monitor(p, inner, salt);
  } else {
    p.out.step("solve with an inner solver of " + s.prefix);
    solve_directly(p, inner, salt);
  }
}
