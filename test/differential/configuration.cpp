// The choice of a method and a preconditioner that suit each other and the matrices.
#include <sstream>

#include "program.hpp"

namespace {

constexpr unsigned kGmres = kSturdy | kMinimises;

const std::vector<Method> kMethods{
    {KSPCG, "", kSturdy | kTransposes},
    {KSPCG, "ksp_norm_type unpreconditioned", kSturdy | kTransposes},
    {KSPCG, "ksp_norm_type natural", 0},
    {KSPGMRES, "ksp_gmres_restart 30", kGmres | kTransposes},
    {KSPGMRES, "ksp_gmres_restart 3 ksp_gmres_modifiedgramschmidt 1", kGmres | kTransposes},
    {KSPGMRES, "ksp_pc_side right ksp_gmres_cgs_refinement_type refine_always", kGmres},
    {KSPFGMRES, "", kGmres},
    {KSPFGMRES, "ksp_gmres_restart 4", kGmres},
    {KSPLGMRES, "ksp_gmres_restart 5", kGmres},
    {KSPGCR, "", kGmres},
    {KSPFCG, "", kSturdy},
    {KSPBCGS, "", kSturdy | kTransposes},
    {KSPRICHARDSON, "ksp_richardson_scale 0.75", kSturdy | kTransposes},
    {KSPCHEBYSHEV, "ksp_chebyshev_eigenvalues 0.2,3", kSturdy},
    {KSPPREONLY, "", kSturdy | kTransposes | kNoIterations},
    {KSPPIPECG, "", kSturdy},
    {KSPGROPPCG, "", kSturdy},
    {KSPCHEBYSHEV, "esteig_ksp_max_it 3", 0},
    {KSPPIPECR, "", 0},
#ifndef PETSC_USE_COMPLEX
    {KSPPIPEFCG, "", 0},
    {KSPPIPEGCR, "", 0},
    {KSPPIPEFGMRES, "", 0},
#endif
    {KSPPGMRES, "", 0},
    {KSPFBCGS, "", 0},
    {KSPCR, "", 0},
    {KSPCGS, "", 0},
    {KSPTFQMR, "", 0},
    {KSPBICG, "", kAdjoint},
    {KSPLSQR, "", kAdjoint},
};

struct Preconditioner {
  std::string type, options;
  bool transposes = false, is_local = false;
};

// With a nearly exact preconditioner, a delicate method or a projection would divide rounding errors by each other.
bool needs_weak(const Program& p, const Method& method) { return p.has_null_spaces || !(method.traits & kSturdy); }

std::string inner_solver(Program& p, const std::string& prefix, const std::string& pc) {
  const std::string type = p.random.pick({KSPPREONLY, KSPPREONLY, KSPGMRES, KSPCG, KSPRICHARDSON});
  return " " + prefix + "ksp_type " + type + " " + prefix + "ksp_max_it 2 " + prefix + "ksp_rtol 1e-3 " + prefix +
         "pc_type " + pc;
}

std::string block_solver(Program& p, const std::string& prefix) {
  const bool upper = p.pmat().format == Format::kSbaij;
  const char* incomplete =
      upper || (p.grid.symmetric && p.pmat().format == Format::kAij && p.random.one_in(2)) ? PCICC : PCILU;
  return inner_solver(p, prefix, p.random.pick({incomplete, incomplete, PCJACOBI, upper ? PCJACOBI : PCLU}));
}

// In these releases not even an assembly renews the inverses that SOR keeps of BAIJ's diagonal blocks.
bool relaxes_with_new_values(const Matrix& m) {
  return m.format == Format::kAij || PETSC_VERSION_LT(3, 20, 0) || PETSC_VERSION_GE(3, 26, 0);
}

std::vector<Preconditioner> weak_preconditioners(Program& p, const Method& method) {
  const Matrix& m = p.pmat();
  const bool aij = m.format == Format::kAij;
  std::vector<Preconditioner> all{{PCNONE, "", true, true}, {PCJACOBI, "", true, true}, {PCSHELL, "", true, true}};
  all.push_back(all[1]);
  if (method.traits & kAdjoint) return all;
  if (aij) all.push_back({PCJACOBI, "pc_jacobi_type rowmax", true, false});
  // PETSc does not resize its inverse of the diagonal blocks for a late block size.
  if (m.knows_block_size && m.format != Format::kSbaij) all.push_back({PCPBJACOBI, ""});
  if (m.format == Format::kSbaij) return all;
  if (relaxes_with_new_values(m)) all.push_back({PCSOR, "", false, true});
  if (aij) all.push_back({PCSOR, "pc_sor_local_forward 1", false, true});
  return all;
}

void add_strong_preconditioners(Program& p, std::vector<Preconditioner>& all) {
  const Grid& g = p.grid;
  const Matrix& m = p.pmat();
  const bool aij = m.format == Format::kAij, upper = m.format == Format::kSbaij;
  if (p.ranks == 1 && !upper) {
    all.push_back({PCILU, "", aij});
    all.push_back({PCILU, "pc_factor_levels 1 pc_factor_mat_ordering_type rcm", aij});
    all.push_back({PCLU, "", aij});
  }
  if (p.ranks == 1 && g.symmetric && (aij || upper)) all.push_back({PCICC, "", aij});
  if (upper && g.has_empty_rank) return;  // PETSc's ICC crashes on an empty block
  all.push_back({PCBJACOBI, "", aij, true});
  all.push_back({PCBJACOBI, block_solver(p, "sub_"), false, true});
  all.push_back({PCKSP, inner_solver(p, "ksp_", PCJACOBI)});
  if (upper) return;
  if (!g.has_empty_rank) all.push_back({PCBJACOBI, "pc_bjacobi_local_blocks 3" + block_solver(p, "sub_")});
  all.push_back({PCASM, "", aij});
  all.push_back({PCASM, "pc_asm_overlap 2 pc_asm_type basic" + block_solver(p, "sub_")});
  all.push_back({PCASM, "sub_pc_type lu", aij});
  if (!g.has_empty_rank) all.push_back({PCBJACOBI, "pc_bjacobi_local_blocks 2 sub_pc_type lu", aij});
  const std::string sum = p.random.pick({"additive", "multiplicative"});
  const std::string second = relaxes_with_new_values(m) ? PCSOR : PCJACOBI;
  all.push_back({PCCOMPOSITE, "pc_composite_type " + sum + " pc_composite_pcs jacobi," + second});
  if (!aij) return;
  all.push_back({PCREDUNDANT, ""});
  // An estimate of eigenvalues that runs until its residual is small amplifies rounding errors.
  all.push_back({PCGAMG,
                 "pc_gamg_coarse_eq_limit 20 pc_gamg_esteig_ksp_max_it 4 mg_levels_esteig_ksp_max_it 4 "
                 "mg_levels_pc_type jacobi"});
  if (p.amat().format == Format::kAij)
    all.push_back({PCMG, "pc_mg_levels 2 pc_mg_galerkin both mg_levels_ksp_type richardson mg_levels_pc_type " +
                             std::string(p.random.pick({PCJACOBI, PCSOR}))});
  // On several ranks it needs inodes on each.
  if (p.matrices.size() == 1 && p.ranks == 1) all.push_back({PCEISENSTAT, ""});
  if (g.fields > 1) {
    std::string options = "pc_fieldsplit_type " + sum;
    for (PetscInt f = 0; f < g.fields; ++f) {
      const char* exact = p.ranks == 1 ? PCLU : PCREDUNDANT;
      options += inner_solver(p, "fieldsplit_" + std::to_string(f) + "_", p.random.pick({PCJACOBI, PCBJACOBI, exact}));
    }
    all.insert(all.end(), 3, {PCFIELDSPLIT, options});
  }
}

// Piecewise constant, on three rows at a time.
void set_interpolation(const Program& p, PC pc) {
  const Grid& g = p.grid;
  Mat interpolation = nullptr;
  PetscInt first_column = 0;
  ok(MatCreateAIJ(p.comm, g.local_rows, (g.local_rows + 2) / 3, g.rows(), PETSC_DETERMINE, 1, nullptr, 0, nullptr,
                  &interpolation));
  ok(MatGetOwnershipRangeColumn(interpolation, &first_column, nullptr));
  for (PetscInt i = 0; i < g.local_rows; ++i) {
    ok(MatSetValue(interpolation, g.first_row + i, first_column + i / 3, 1, INSERT_VALUES));
  }
  assemble(interpolation);
  ok(PCMGSetInterpolation(pc, 1, interpolation));
  ok(MatDestroy(&interpolation));
}

// By index sets, since splits by block size ask the same of every vector.
void set_splits(const Program& p, PC pc) {
  const Grid& g = p.grid;
  for (PetscInt f = 0; f < g.fields; ++f) {
    IS rows = nullptr;
    ok(ISCreateStride(p.comm, g.local_rows / g.fields, g.first_row + f, g.fields, &rows));
    ok(PCFieldSplitSetIS(pc, std::to_string(f).c_str(), rows));
    ok(ISDestroy(&rows));
  }
}

// They stay in the database, since inner solvers read theirs at set-up.
void set_options(Program& p, const Solver& s, const std::string& pairs, std::vector<std::string>& names) {
  std::istringstream words(pairs);
  std::string text = "configure " + s.prefix;
  for (std::string name, value; words >> name >> value;) {
    names.push_back("-" + s.prefix + name);
    ok(PetscOptionsSetValue(nullptr, names.back().c_str(), value.c_str()));
    text.append(" -").append(name).append(" ").append(value);
  }
  p.out.step(text);
}

void choose_method(Program& p, Solver& s, bool any) {
  do {
    s.method = p.random.among(kMethods);
  } while (!any && !(s.method.traits & kSturdy));
  const bool long_run = (s.method.traits & kMinimises) && !p.has_null_spaces && p.random.one_in(3);
  const int iterations = long_run ? 14 : p.random.between(2, p.has_null_spaces ? 3 : 4);
  s.nonzero_guess = !(s.method.traits & kNoIterations) && p.random.one_in(3);
  // A method that was set up takes no new restart or eigenvalues, and a new one need not have the old side and norm.
  ok(KSPSetType(s.ksp, KSPSYMMLQ));
  ok(KSPSetPCSide(s.ksp, PC_SIDE_DEFAULT));
  ok(KSPSetNormType(s.ksp, KSP_NORM_DEFAULT));
  clear_options(s.method_options);
  // The tolerance stops a solve long before its residual is noise.
  std::ostringstream options;
  options << "ksp_type " << s.method.type << " ksp_max_it " << iterations << " ksp_rtol "
          << std::cbrt(PETSC_MACHINE_EPSILON) << " ksp_initial_guess_nonzero " << s.nonzero_guess << ' '
          << s.method.options;
  set_options(p, s, options.str(), s.method_options);
}

void choose_preconditioner(Program& p, Solver& s, PC pc) {
  std::vector<Preconditioner> all = weak_preconditioners(p, s.method);
  if (!needs_weak(p, s.method)) add_strong_preconditioners(p, all);
  const Preconditioner& choice = p.random.among(all);
  s.pc = choice.type;
  p.relaxes = p.relaxes || s.pc == PCEISENSTAT || (s.pc + choice.options).find(PCSOR) != std::string::npos;
  s.pc_transposes = choice.transposes;
  s.pc_is_local = choice.is_local;
  drop_inner(s);
  ok(PCSetType(pc, PCMAT));
  ok(PCSetUseAmat(pc, PETSC_FALSE));
  clear_options(s.pc_options);
  set_options(p, s, "pc_type " + choice.type + " " + choice.options, s.pc_options);
}

}  // namespace

void clear_options(std::vector<std::string>& names) {
  for (const std::string& name : names) ok(PetscOptionsClearValue(nullptr, name.c_str()));
  names.clear();
}

void configure(Program& p, Solver& s, bool method, bool pc) {
  // LSQR's set-up depends on whether there is a preconditioner.
  method = method || std::string(s.method.type) == KSPLSQR;
  PC handle = nullptr;
  ok(KSPGetPC(s.ksp, &handle));
  if (method) choose_method(p, s, pc);
  if (pc) choose_preconditioner(p, s, handle);
  // A preconditioner that stays must not read its options again: a composite one would grow.
  ok(KSPSetSkipPCSetFromOptions(s.ksp, truth(!pc)));
  ok(method ? KSPSetFromOptions(s.ksp) : PCSetFromOptions(handle));
  if (!pc) return;
  if (s.pc == PCSHELL) make_shell(p, handle);
  if (s.pc == PCMG) set_interpolation(p, handle);
  if (s.pc == PCFIELDSPLIT) set_splits(p, handle);
  ok(KSPSetOperators(s.ksp, p.amat().mat, p.pmat().mat));
}
