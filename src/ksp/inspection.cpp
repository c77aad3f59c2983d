#include "ksp/inspection.hpp"

#include "graft.h"
#include "pc/stand_in.hpp"
#include "ksp/preconditioners.hpp"
#include "mat/factor_mat.hpp"
#include "mat/host_products.hpp"
#include "mat/operators.hpp"
#include "mat/types.hpp"
#include "petsc/hooks.hpp"
#include "petsc/option_list.hpp"

namespace graft {
namespace {

bool has_device_form(std::string_view type) {
  return is_among(type, {"", PCNONE, PCJACOBI, PCPBJACOBI, PCVPBJACOBI, PCSOR, PCILU, PCICC, PCBJACOBI, PCASM, PCGAMG,
                         PCMG, PCFIELDSPLIT, PCKSP, PCCOMPOSITE, PCLSC, PCGRAFTAMG});
}

std::string against_type(const std::string& type) {
  if (has_device_form(type)) return {};
  if (is_direct(type)) return type + " is a direct solver";
  if (is_among(type, {PCSHELL, PCPYTHON})) return "the preconditioner " + type + " is the program's own code";
  return "the preconditioner " + type + " works on the host";
}

std::vector<PC> inner_preconditioners(PC pc) {
  std::vector<PC> inner = composite_parts(pc);
  for (KSP solver : inner_solvers(pc, false)) {
    if (solver->pc != nullptr) inner.push_back(solver->pc);
  }
  return inner;
}

std::string against_factor(PC pc) {
  if (std::string obstacle = against_factor_type(pc); !obstacle.empty()) return obstacle;
  Mat factor = nullptr;
  if (pc->setupcalled) check(PCFactorGetMatrix(pc, &factor));
  if (factor == nullptr || device_factor_of(factor) != nullptr) return {};
  return "the factor is on the host: it was set up apart from this solve, its rows form a long chain, or it is ICC "
         "of blocks with fill, or with a diagonal that is not symmetric";
}

std::string against_part(PC pc) {
  if (std::string obstacle = against_type_of(pc); !obstacle.empty()) return obstacle;
  if (has_type_among(pc, {PCILU, PCICC})) return against_factor(pc);
  if (has_type_among(pc, {PCPBJACOBI, PCVPBJACOBI}) && pc->setupcalled && !has_blocks_on_device(pc)) {
    return "the preconditioner was set up on the host, apart from this solve";
  }
  return {};
}

std::string against_parts_of(PC pc, Fields fields);

std::string against_inner(PC pc, Fields fields) {
  const bool needs_one = fields == Fields::some && has_type(pc, PCFIELDSPLIT);
  std::string first;
  for (PC inner : inner_preconditioners(pc)) {
    std::string obstacle = against_part(inner);
    if (!obstacle.empty()) obstacle.insert(0, std::string("-") + prefix_of(inner) + "pc_type: ");
    if (obstacle.empty()) obstacle = against_parts_of(inner, fields);
    if (obstacle.empty() == needs_one) return obstacle;
    if (first.empty()) first = obstacle;
  }
  return first;
}

std::string against_parts_of(PC pc, Fields fields) {
  const std::string obstacle = pc->setupcalled ? "" : against_inner_options(pc, fields);
  return obstacle.empty() ? against_inner(pc, fields) : obstacle;
}

std::string against_whole(PC pc, Fields fields) {
  const std::string obstacle = against_part(pc);
  return obstacle.empty() ? against_parts_of(pc, fields) : obstacle;
}

constexpr const char* kInnerMark = "GraftInnerSolver";

// Being in PETSc's library is not enough: Fortran's stubs are, and what SNES and Tao hand to a KSP calls the
// application.
template <class Function>
bool calls_application(Function* function) {
  if (function == nullptr) return false;
  const char* found = petsc_function_at(reinterpret_cast<const void*>(function));
  const std::string_view name = found != nullptr ? found : "";
  const auto mentions = [&](const char* part) { return name.find(part) != std::string_view::npos; };
  return !(name.rfind("KSP", 0) == 0 || name.rfind("PCMGResidual", 0) == 0) || mentions("SNES") || mentions("Error");
}

bool calls_application(Mat A) {
  if (A == nullptr) return false;
  for (MatNullSpace space : {A->nullsp, A->transnullsp}) {
    if (space != nullptr && space->remove != nullptr) return true;
  }
  // Its product looks after itself.
  if (HostProducts::covers(A)) return false;
  const std::string_view type = type_name(A);
  const bool stores_entries = type.rfind("seq", 0) == 0 || type.rfind("mpi", 0) == 0;
  const std::vector<Mat> parts = parts_of(A);
  return !(stores_entries || is_composed(A)) || has_application_operation(*A->ops) ||
         std::any_of(parts.begin(), parts.end(), [](Mat part) { return calls_application(part); });
}

bool calls_application(PC pc) {
  const std::string_view type = type_name(pc);
  if (!has_device_form(type) && !is_direct(type) && !is_among(type, {PCREDUNDANT, PCTELESCOPE, PCHYPRE})) return true;
  if (calls_application(pc->mat) || (pc->pmat != pc->mat && calls_application(pc->pmat))) return true;
  for (const PC_MG_Levels* level : levels_of(pc)) {
    if (calls_application(level->residual) || calls_application(level->residualtranspose)) return true;
    for (Mat A : {level->A, level->interpolate, level->restrct}) {
      if (calls_application(A)) return true;
    }
  }
  // The others apply theirs through solvers.
  const std::vector<PC> parts = composite_parts(pc);
  return std::any_of(parts.begin(), parts.end(), [](PC part) { return calls_application(part); });
}

// The composed functions through which a method takes a callback, and whether they were last given the application's.
struct Setters {
  static constexpr const char* kName = "GraftSetters";
  static constexpr std::array<const char*, 2> kEndings{"SetModifyPC_C", "SetOrthogonalization_C"};

  std::array<void (*)(), kEndings.size()> stock{};
  std::array<bool, kEndings.size()> took_callback{};
};

template <std::size_t Which, class... Rest>
PetscErrorCode KSPSetCallback_Watched(KSP ksp, void (*callback)(), Rest... rest) {
  return guarded([&] {
    auto& setters = attached<Setters>(header(ksp), Setters::kName);
    setters.took_callback[Which] = calls_application(callback);
    check(reinterpret_cast<PetscErrorCode (*)(KSP, void (*)(), Rest...)>(setters.stock[Which])(ksp, callback, rest...));
  });
}

}  // namespace

std::vector<PC_MG_Levels*> levels_of(PC pc) {
  if (!has_type_among(pc, {PCGAMG, PCMG})) return {};
  const auto* mg = static_cast<const PC_MG*>(pc->data);
  return mg->levels != nullptr ? std::vector(mg->levels, mg->levels + mg->nlevels) : std::vector<PC_MG_Levels*>();
}

std::vector<KSP> block_solvers_of(PC pc) {
  PetscInt count = 0;
  KSP* solvers = nullptr;
  if (pc->setupcalled && has_type_among(pc, {PCBJACOBI, PCASM})) {
    check((has_type(pc, PCASM) ? PCASMGetSubKSP : PCBJacobiGetSubKSP)(pc, &count, nullptr, &solvers));
  }
  return {solvers, solvers + count};
}

std::vector<KSP> inner_solvers(PC pc, bool with_coarsest) {
  std::vector<KSP> inner = block_solvers_of(pc);
  if (pc->setupcalled && has_type(pc, PCKSP)) check(PCKSPGetKSP(pc, &inner.emplace_back()));
  if (has_type(pc, PCFIELDSPLIT)) {
    PCCompositeType type = PC_COMPOSITE_ADDITIVE;
    PetscInt count = 0;
    KSP* solvers = nullptr;
    check(PCFieldSplitGetType(pc, &type));
    if (type != PC_COMPOSITE_SCHUR) check(PCFieldSplitGetSubKSP(pc, &count, &solvers));
    if (type == PC_COMPOSITE_SCHUR && pc->setupcalled) check(PCFieldSplitSchurGetSubKSP(pc, &count, &solvers));
    inner.assign(solvers, solvers + count);
    check(PetscFree(solvers));
  }
  for (const PC_MG_Levels* level : levels_of(pc)) {
    if (level->level == 0 && !with_coarsest) continue;
    inner.push_back(level->smoothd);
    if (level->smoothu != level->smoothd) inner.push_back(level->smoothu);
  }
  inner.erase(std::remove(inner.begin(), inner.end(), nullptr), inner.end());
  return inner;
}

std::vector<PC> composite_parts(PC pc) {
  PetscInt count = 0;
  if (has_type(pc, PCCOMPOSITE)) check(PCCompositeGetNumberPC(pc, &count));
  std::vector<PC> parts;
  for (PetscInt k = 0; k < count; ++k) check(PCCompositeGetPC(pc, k, &parts.emplace_back()));
  return parts;
}

std::vector<Mat> transfers_of(PC pc) {
  std::vector<Mat> transfers;
  for (const PC_MG_Levels* level : levels_of(pc))
    transfers.insert(transfers.end(), {level->interpolate, level->restrct});
  return transfers;
}

// Inner solvers come into being during set-up, so until then only the options tell what they will be.
std::string against_inner_options(PC pc, Fields fields) {
  const char* inner_prefix = has_type_among(pc, {"", PCBJACOBI, PCASM})  ? "sub"
                             : has_type_among(pc, {PCGAMG, PCMG})        ? "mg_levels"
                             : has_type_among(pc, {PCKSP, PCFIELDSPLIT}) ? type_name(pc)
                                                                         : nullptr;
  // One rank's default has no blocks.
  if (inner_prefix == nullptr || (has_type(pc, "") && size_of(comm_of(pc)) == 1)) return {};
  const std::string end = "_pc_type";
  std::vector<std::string> obstacles;
  bool is_for_all = false;
  bool names_device_part = false;
  for (const auto& [name, value] : options_for(header(pc))) {
    const bool fits = name.rfind(inner_prefix, 0) == 0 && name.size() >= end.size() &&
                      name.compare(name.size() - end.size(), end.size(), end) == 0;
    if (!fits || name.find("mg_coarse_") != std::string::npos) continue;
    const std::string obstacle = value == PCHYPRE && may_stand_in_within(pc) ? "" : against_type(value);
    names_device_part = names_device_part || obstacle.empty();
    if (obstacle.empty()) continue;
    obstacles.push_back(std::string("-").append(prefix_of(pc)).append(name).append(": ").append(obstacle));
    is_for_all = is_for_all || name == inner_prefix + end;
  }
  const bool spares_a_field = names_device_part || (obstacles.size() == 1 && !is_for_all);
  return obstacles.empty() || (fields == Fields::some && has_type(pc, PCFIELDSPLIT) && spares_a_field) ? ""
                                                                                                       : obstacles[0];
}

std::string against_factor_type(PC pc) {
  MatSolverType solver = nullptr;
  PetscBool in_place = PETSC_FALSE;
  PetscBool asked = PETSC_FALSE;
  check(PCFactorGetMatSolverType(pc, &solver));
  check(PCFactorGetUseInPlace(pc, &in_place));
  if (in_place == PETSC_TRUE) return "the matrix is factored in place";
  // A set-up fills in the default by itself.
  check(PetscOptionsHasName(header(pc)->options, header(pc)->prefix, "-pc_factor_mat_solver_type", &asked));
  if (solver != nullptr && !is_among(solver, {MATSOLVERGRAFT, asked == PETSC_TRUE ? "" : MATSOLVERPETSC})) {
    return std::string("the solver type ") + solver + " works on the host";
  }
  return {};
}

std::string against_type_of(PC pc) {
  if (uses_graft_multigrid(pc)) return {};
  std::string obstacle = against_type(type_name(pc));
  MatSolverType solver = nullptr;
  if (has_type_among(pc, {PCLU, PCCHOLESKY, PCQR})) check(PCFactorGetMatSolverType(pc, &solver));
  return solver == nullptr || is_among(solver, {MATSOLVERPETSC}) ? obstacle : obstacle + ", from the package " + solver;
}

std::string against_preconditioner(PC pc) { return against_whole(pc, Fields::all); }
std::string against_most_of(PC pc) { return against_whole(pc, Fields::some); }

double share_on_host(PC pc) {
  if (!has_type(pc, PCFIELDSPLIT) || against_preconditioner(pc).empty()) return 0;
  if (!pc->setupcalled) return 0.5;
  double rows = 0;
  for (PC inner : inner_preconditioners(pc)) {
    if (inner->pmat == nullptr) continue;
    rows += static_cast<double>(inner->pmat->rmap->N) * (against_most_of(inner).empty() ? share_on_host(inner) : 1);
  }
  return least(1.0, rows / static_cast<double>(pc->pmat->rmap->N));
}

void mark_as_inner(KSP ksp, bool is_inner) {
  is_inner ? (void)attached<bool>(header(ksp), kInnerMark)
           : check(PetscObjectCompose(header(ksp), kInnerMark, nullptr));
}

bool is_marked_as_inner(KSP ksp) { return attachment<bool>(header(ksp), kInnerMark) != nullptr; }

bool may_stay_on_host(KSP ksp) {
  return std::strstr(prefix_of(ksp), "fieldsplit_") != nullptr || is_marked_as_inner(ksp);
}

Phase phase_of(KSP ksp) {
  if (is_coarsest(ksp)) return Phase::host_part;
  PC pc = ksp->pc;
  const bool may_stay = (current_phase() == Phase::iterating || is_marked_as_inner(ksp)) && may_stay_on_host(ksp) &&
                        pc != nullptr && pc->pmat != nullptr && !has_named_part(pc->pmat);
  return may_stay && !against_most_of(pc).empty() ? Phase::host_part : Phase::iterating;
}

bool calls_application_back(KSP ksp) {
  return std::any_of(ksp->monitor, ksp->monitor + ksp->numbermonitors, [](auto* f) { return calls_application(f); }) ||
         calls_application(ksp->converged);
}

bool has_application_part(KSP ksp) {
  const auto* setters = attachment<Setters>(header(ksp), Setters::kName);
  return calls_application(compat::orthogonalization_of(ksp)) ||
         (setters != nullptr && (setters->took_callback[0] || setters->took_callback[1])) ||
         has_application_operation(*ksp->ops) || (ksp->pc != nullptr && calls_application(ksp->pc));
}

bool has_application_part(PC pc) { return calls_application(pc); }
bool has_application_part(Mat A) { return calls_application(A); }

bool may_run_application_within(KSP ksp) {
  if (may_run_application(ksp)) return true;
  const std::vector<KSP> inner = ksp->pc != nullptr ? inner_solvers(ksp->pc, true) : std::vector<KSP>();
  return std::any_of(inner.begin(), inner.end(), may_run_application_within);
}

bool may_run_application_in_set_up(PC pc) {
  return (pc->dm != nullptr && has_type_among(pc, {PCMG, PCFIELDSPLIT, PCASM})) || pc->modifysubmatrices != nullptr ||
         calls_application(pc);
}

void watch_callbacks(KSP ksp) {
  const std::array<void (*)(), 2> watched{reinterpret_cast<void (*)()>(KSPSetCallback_Watched<0, void*, void*>),
                                          reinterpret_cast<void (*)()>(KSPSetCallback_Watched<1>)};
  check(PetscObjectCompose(header(ksp), Setters::kName, nullptr));
  for (const std::string& name : names_in(header(ksp)->qlist)) {
    for (std::size_t s = 0; s < watched.size(); ++s) {
      void (*stock)() = nullptr;
      if (name.find(Setters::kEndings[s]) != std::string::npos)
        check(PetscObjectQueryFunction(header(ksp), name.c_str(), &stock));
      if (stock == nullptr || stock == watched[s]) continue;
      attached<Setters>(header(ksp), Setters::kName).stock[s] = stock;
      check(PetscObjectComposeFunction(header(ksp), name.c_str(), watched[s]));
    }
  }
}

}  // namespace graft
