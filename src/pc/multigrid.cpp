#include "pc/multigrid.hpp"

#include <set>

#include "mat/operators.hpp"
#include "pc/amg/request.hpp"
#include "pc/describe.hpp"

namespace graft {
namespace {

struct OwnVectors {
  static constexpr const char* kName = "GraftLevelVectors";

  std::set<PetscObjectId> ids;
};

std::vector<Vec> level_vectors_of(PC pc) {
  std::vector<Vec> vectors;
  const std::vector<PC_MG_Levels*> levels = levels_of(pc);
  for (const PC_MG_Levels* level : levels) {
    vectors.push_back(level->r);
    // The finest level only borrows these for an application.
    if (level != levels.back()) vectors.insert(vectors.end(), {level->b, level->x});
  }
  vectors.erase(std::remove(vectors.begin(), vectors.end(), nullptr), vectors.end());
  return vectors;
}

struct Mg : Kind {
  Mg() { std::tie(work.follows_smoother, inner_prefix, inner_role) = std::tuple(true, "mg_levels", Role::smoother); }

  std::vector<Inner> inner(PC pc) const override {
    std::vector<Inner> all;
    for (const PC_MG_Levels* level : levels_of(pc)) {
      const std::array<KSP, 2> solvers{level->smoothd, level->smoothu != level->smoothd ? level->smoothu : nullptr};
      for (const Inner& one : with_role(level->level == 0 ? Role::coarse : Role::smoother, solvers.data(), 2))
        all.push_back(one);
    }
    return all;
  }
  Blocker blocker(PC pc, bool is_shared) const override {
    Blocker found;
    for (const PC_MG_Levels* level : is_shared ? levels_of(pc) : std::vector<PC_MG_Levels*>())
      found = first_of({found, matrix_blocker(level->interpolate, true), matrix_blocker(level->restrct, true)});
    return found;
  }

  // The levels' vectors that the program has not supplied before a set-up are PETSc's own afterwards.
  PetscErrorCode set_up(PC pc, StockSetUp stock) const override {
    std::vector<PetscObjectId> supplied;
    PetscErrorCode code = guarded([&] {
      for (Vec v : supplied_level_vectors(pc)) supplied.push_back(header(v)->id);
    });
    if (code == PETSC_SUCCESS) code = stock(pc);
    return code != PETSC_SUCCESS ? code : guarded([&] {
      std::set<PetscObjectId>& own = attached<OwnVectors>(pc).ids = {};
      for (Vec v : level_vectors_of(pc)) own.insert(header(v)->id);
      for (const PetscObjectId id : supplied) own.erase(id);
      for (const PC_MG_Levels* level : levels_of(pc)) {
        for (Mat A : {level->interpolate, level->restrct}) make_operator_adoptable(A);
      }
    });
  }

  Usage usage(PC /*pc*/, bool iterates) const override {
    return {iterates ? current_usage.precision : preconditioner_precision(), current_usage.multicolor};
  }
};

struct Gamg : Mg {
  Gamg() { work = {6, false}; }
  // Its interpolations are smoothed by what it has computed with vectors.
  bool depends_on_device(PC /*pc*/, bool has_met_set_up) const override { return has_met_set_up; }
  void after_creation(PC pc) const override { Request::watch(pc); }
};

struct ExternalMultigrid : Kind {
  ExternalMultigrid() { on_host = Reason::host_preconditioner; }
  void after_creation(PC pc) const override { Request::watch(pc); }
};

}  // namespace

const Kind& mg_kind() { return the<Mg>(); }
const Kind& gamg_kind() { return the<Gamg>(); }
const Kind& external_multigrid_kind() { return the<ExternalMultigrid>(); }

std::vector<PC_MG_Levels*> levels_of(PC pc) {
  if (!has_type_among(pc, {PCGAMG, PCMG, PCML})) return {};
  const auto* mg = static_cast<const PC_MG*>(pc->data);
  return mg->levels != nullptr ? std::vector(mg->levels, mg->levels + mg->nlevels) : std::vector<PC_MG_Levels*>();
}

std::vector<Vec> supplied_level_vectors(PC pc) {
  std::vector<Vec> vectors = level_vectors_of(pc);
  const auto is_own = [&](Vec v) { return attached<OwnVectors>(pc).ids.count(header(v)->id) > 0; };
  vectors.erase(std::remove_if(vectors.begin(), vectors.end(), is_own), vectors.end());
  return vectors;
}

}  // namespace graft
