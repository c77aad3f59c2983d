#include "ksp/verdict.hpp"

#include <algorithm>
#include <sstream>

#include "ksp/stand_ins.hpp"
#include "ksp/twin.hpp"
#include "mat/types.hpp"
#include "petsc/callers.hpp"
#include "petsc/runtime.hpp"
#include "vec/in_place.hpp"

namespace graft {
namespace {

// An inner solve with no more iterations than this would spend its time moving its two vectors.
constexpr PetscInt kFewIterations = 10;
// Below this many rows a rank, a GPU's latency outweighs its speed.
constexpr PetscInt kFewRows = 2000;

bool is_among(const std::string& name, std::initializer_list<const char*> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

bool is_graft(Mat A) { return is_sequential_graft(A) || is_parallel_graft(A); }

bool is_small(Mat A) {
  const long fewest = options().adopt_rows >= 0 ? options().adopt_rows : start_device().info().is_gpu ? kFewRows : 0;
  return !everywhere(comm_of(A), A->rmap->N / size_of(comm_of(A)) >= fewest);
}

// Each of these gives an obstacle, or nothing.

std::string against_preconditioner_type(const std::string& type) {
  if (is_among(type, {"", PCNONE, PCJACOBI, PCPBJACOBI, PCSOR, PCILU, PCICC, PCBJACOBI, PCASM, PCGAMG, PCMG,
                      PCFIELDSPLIT, PCKSP})) {
    return {};
  }
  if (is_among(type, {PCLU, PCCHOLESKY, PCQR, PCSVD})) return type + " is a direct solver";
  return "the preconditioner " + type + " works on the host";
}

// Inner solvers come into being during set-up, so until then only the options tell what they will be.
std::string against_inner_options(PC pc, const char* inner_prefix) {
  char* all = nullptr;
  check(PetscOptionsGetAll(header(pc)->options, &all));
  std::istringstream words(all);
  check(PetscFree(all));
  const std::string start = std::string("-") + prefix_of(pc) + inner_prefix;
  const std::string end = "_pc_type";
  for (std::string name, value; words >> name;) {
    const bool fits = name.rfind(start, 0) == 0 && name.size() >= end.size() &&
                      name.compare(name.size() - end.size(), end.size(), end) == 0;
    // A coarse grid is small.
    if (!fits || name.find("mg_coarse_") != std::string::npos || !(words >> value)) continue;
    const std::string obstacle = against_preconditioner_type(value);
    if (!obstacle.empty()) return name.append(": ").append(obstacle);
  }
  return {};
}

std::string against_splits(PC pc) {
  PCCompositeType type = PC_COMPOSITE_ADDITIVE;
  check(PCFieldSplitGetType(pc, &type));
  if (type == PC_COMPOSITE_SCHUR && !pc->setupcalled) return {};
  PetscInt count = 0;
  KSP* list = nullptr;
  check(PCFieldSplitGetSubKSP(pc, &count, &list));
  const std::vector<KSP> splits(list, list + count);
  check(PetscFree(list));
  for (KSP split : splits) {
    const std::string obstacle = split->pc != nullptr ? against_preconditioner_type(type_name(split->pc)) : "";
    if (!obstacle.empty()) return "in a split, " + obstacle;
  }
  return {};
}

std::string against_factor(PC pc) {
  MatSolverType solver = nullptr;
  PetscBool in_place = PETSC_FALSE;
  check(PCFactorGetMatSolverType(pc, &solver));
  check(PCFactorGetUseInPlace(pc, &in_place));
  if (in_place == PETSC_TRUE) return "the matrix is factored in place";
  if (solver == nullptr || std::strcmp(solver, "graft") == 0) return {};
  return std::string("the solver type ") + solver + " works on the host";
}

std::string against_preconditioner(PC pc) {
  const std::string type = type_name(pc);
  std::string obstacle = against_preconditioner_type(type);
  const auto unless_found = [&](bool applies, const auto& find) {
    if (obstacle.empty() && applies) obstacle = find();
  };
  unless_found(is_among(type, {PCILU, PCICC}), [&] { return against_factor(pc); });
  unless_found(is_among(type, {"", PCBJACOBI, PCASM}), [&] { return against_inner_options(pc, "sub"); });
  unless_found(is_among(type, {PCGAMG, PCMG}), [&] { return against_inner_options(pc, "mg_levels"); });
  unless_found(type == PCKSP, [&] { return against_inner_options(pc, "ksp"); });
  unless_found(type == PCFIELDSPLIT, [&] { return against_inner_options(pc, "fieldsplit"); });
  unless_found(type == PCFIELDSPLIT, [&] { return against_splits(pc); });
  if (obstacle.empty() && type == PCMG && !is_graft(pc->pmat)) {
    return "the levels of mg are host matrices; give them the type aijgraft";
  }
  return obstacle;
}

std::string against_matrix(Mat A) {
  if (is_graft(A) || can_have_twin(A)) return {};
  return std::string("the operator is of type ") + type_name(A) + ", and no plain, assembled AIJ, BAIJ or SBAIJ matrix";
}

std::string against_vector(Vec v) {
  if (v == nullptr || state_of(v) != nullptr) return {};
  if (!is_standard(v)) return std::string("a vector is of type ") + type_name(v);
  const bool stock =
      is_in_petsc(reinterpret_cast<void*>(v->ops->dot)) && is_in_petsc(reinterpret_cast<void*>(v->ops->norm));
  return stock ? "" : "a vector has an inner product of the application's own";
}

std::string against_method(KSP ksp, bool nested) {
  const std::string method = type_name(ksp);
  if (is_among(method, {KSPPREONLY, "none"})) return method + " does not iterate";
  if (is_among(method, {KSPPYTHON, KSPHPDDM, KSPFETIDP, KSPIBCGS, KSPFBCGSR}))
    return "the method " + method + " works on the host";
  const bool smooths = header(ksp)->tablevel > 0 && ksp->normtype == KSP_NORM_NONE;
  return (nested || smooths) && ksp->max_it <= kFewIterations ? "it is a brief inner solve" : "";
}

std::string first_obstacle(KSP ksp, bool nested) {
  if (!options().adopt) return "-graft_adopt is off";
  for (const std::string& obstacle :
       {against_preconditioner_type(type_name(ksp->pc)), against_method(ksp, nested), against_matrix(ksp->pc->mat),
        against_matrix(ksp->pc->pmat), against_vector(ksp->vec_sol), against_vector(ksp->vec_rhs)}) {
    if (!obstacle.empty()) return obstacle;
  }
  PC pc = ksp->pc;
  // What was adopted stays so, whatever has been made of its inner solvers since.
  if (TwinOperators::have_set_up(pc)) return {};
  if (std::string obstacle = against_preconditioner(pc); !obstacle.empty()) return obstacle;
  // A Graft matrix multiplies on the device in any case.
  if (!is_graft(pc->mat) && is_small(pc->mat))
    return "it is too small to gain; -graft_adopt_rows sets the fewest rows a rank";
  const bool has_host_parts = pc->setupcalled && !is_graft(pc->pmat) && !has_type(pc, PCNONE);
  return has_host_parts ? "the preconditioner was set up on the host, apart from the solver" : "";
}

}  // namespace

Verdict judge(KSP ksp, bool nested) {
  const auto is_ours = [](Vec v) { return v == nullptr || state_of(v) != nullptr; };
  if (ksp->pc == nullptr || ksp->pc->mat == nullptr || ksp->pc->pmat == nullptr) {
    return {Verdict::Way::leave, "it has no operator"};
  }
  if (is_graft(ksp->pc->mat) && is_graft(ksp->pc->pmat) && is_ours(ksp->vec_sol) && is_ours(ksp->vec_rhs)) {
    return {Verdict::Way::native, {}};
  }
  std::string obstacle = first_obstacle(ksp, nested);
  return {obstacle.empty() ? Verdict::Way::adopt : Verdict::Way::leave, std::move(obstacle)};
}

}  // namespace graft
