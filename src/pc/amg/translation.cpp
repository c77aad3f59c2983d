#include "pc/amg/translation.hpp"

#include <fnmatch.h>
#include <petsc/private/pcgamgimpl.h>

#include "petsc/option_reader.hpp"
#include "petsc/type_name.hpp"

namespace graft {
namespace {

using amg::Settings;

// Names and values are extended shell patterns.
struct Rule {
  const char* name;
  const char* values = "*";
  void (*apply)(Settings&, const std::string& value) = nullptr;
};

bool matches(const char* pattern, const std::string& text) {
  return fnmatch(pattern, text.c_str(), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

Real real_in(const std::string& value) { return static_cast<Real>(std::strtod(value.c_str(), nullptr)); }
Index count_in(const std::string& value) { return static_cast<Index>(std::strtol(value.c_str(), nullptr, 10)); }
void take_cycle(Settings& s, const std::string& value) { s.w_cycle = matches("w", value); }

constexpr const char* kCount = "[0-9]?([0-9])?([0-9])";
constexpr const char* kPositive = "[1-9]?([0-9])";

// A larger matrix costs more to invert than to coarsen.
constexpr Index kMostRequestedCoarseRows = 500;

void take_sweeps(Settings& s, Index sweeps) { s.sweeps = std::clamp(sweeps, s.sweeps, amg::kMostSweeps); }
void take_levels(Settings& s, const std::string& value) { s.max_levels = count_in(value); }

// Three of Graft's steps do about as much as a forward and a backward sweep, or as an incomplete factor.
constexpr Index kSweepsForStrongSmoother = 3;
void take_strong_smoother(Settings& s, const std::string& /*value*/ = "") {
  s.smoother = amg::Smoother::automatic;
  take_sweeps(s, kSweepsForStrongSmoother);
}

// The program would miss what these print, raise or call.
constexpr const char* kNoticed = "*@(view|monitor|converged_reason|converged_rate|_log|dump|print|error_if|python)*";

// The first rule that matches counts. One without `apply` is for a choice that Graft makes in its own way, or that
// GAMG's data tell. Since a solve is checked, what tunes only a smoother or a cycle is a hint.
using Rules = std::initializer_list<Rule>;

// These are for the types that are built on PCMG.
const Rules kLevelRules{
    {"pc_mg_levels", kPositive, take_levels},
    {"pc_mg_cycle_type", "[vw]", take_cycle},
    {"pc_mg_@(type|multiplicative_cycles|distinct_smoothup)"},
    {"mg_levels_ksp_type", "richardson",
     [](Settings& s, const std::string&) { s.smoother = amg::Smoother::l1_jacobi; }},
    {"mg_@(levels|fine)_ksp_max_it", kCount, [](Settings& s, const std::string& v) { take_sweeps(s, count_in(v)); }},
    {"mg_levels_pc_type", "!(?(pb|vpb)jacobi|none|python|shell)", take_strong_smoother},
    {"mg_@(levels|fine|coarse)_*", "!(python|shell)"},
};

const Rules kGamgRules{
    {"pc_gamg_@(type|threshold|threshold_scale|coarse_eq_limit|reuse_interpolation|asm_*)"},
    {"pc_gamg_agg_nsmooths", "[0-3]", [](Settings& s, const std::string& v) { s.smoothing_steps = count_in(v); }},
    {"pc_gamg_@(aggressive_*|square_graph|mis_k_*|sym_graph|graph_symmetrize|low_memory_*|classical_*)"},
    {"?(pc_gamg_)mat_@(coarsen|partitioning)_*"},
    {"pc_gamg_@(process_eq_limit|repartition|rank_reduction_factors|*parallel_coarse_grid_solver|cpu_pin_*|*layout_"
     "type)"},
    {"pc_gamg_@(use_sa_esteig|recompute_esteig|eigenvalues|esteig_*)"},
};

// Those that need the coordinates are left out, since ML forgets them when it takes over.
const Rules kMlRules{
    {"pc_ml_maxnlevels", kPositive, take_levels},
    {"pc_ml_@(maxcoarsesize|coarsenscheme|dampingfactor|threshold|spectralnormscheme_anorm)"},
    {"pc_ml_@(symmetrize|blockscaling|energyminimization*|reuse_interpolation|keepagginfo|reusable|oldhierarchy)"},
    {"pc_ml_nullspace", "@(auto|user)"},
    {"pc_ml_printlevel", "0"},
    {"mg_levels_ksp_type", "richardson"},
};

void take_hypre_sweeps(Settings& s, const std::string& value) { take_sweeps(s, 2 * count_in(value) + 1); }

// Graft's aggregation is its way for systems, and takes their rigid motions.
void take_system(Settings& s, const std::string& /*value*/) { s.coarsening = amg::Coarsening::automatic; }

const Rules kHypreRules{
    {"pc_hypre_type"},
    {"*_boomeramg_strong_threshold", "*",
     [](Settings& s, const std::string& v) { s.threshold = least<Real>(real_in(v), 0.9); }},
    {"*_boomeramg_agg_nl", kCount, [](Settings& s, const std::string& v) { s.aggressive_levels = count_in(v); }},
    {"*_boomeramg_p_max", kCount, [](Settings& s, const std::string& v) { s.max_weights = count_in(v); }},
    {"*_boomeramg_truncfactor", "*", [](Settings& s, const std::string& v) { s.truncation = real_in(v); }},
    {"*_boomeramg_max_row_sum", "*", [](Settings& s, const std::string& v) { s.max_row_sum = real_in(v); }},
    {"*_boomeramg_max_levels", kPositive, take_levels},
    {"*_boomeramg_cycle_type", "[vw]", take_cycle},
    {"*_boomeramg_@(grid_sweeps_all|grid_sweeps_down|grid_sweeps_up|max_iter)", kPositive, take_hypre_sweeps},
    {"*_boomeramg_relax_type_@(all|down|up)", "?(l1scaled-)Jacobi",
     [](Settings& s, const std::string&) { s.smoother = amg::Smoother::l1_jacobi; }},
    {"*_boomeramg_@(*relax_*|smooth_*|eu_*|ilu_*|nodal_relaxation|grid_sweeps_coarse|tol)"},
    {"*_boomeramg_interp_type", "@(classical|direct|multipass*|ext*|standard*|FF*)"},
    {"*_boomeramg_@(coarsen_type|measure_type|agg_num_paths|no_cf|keeptranspose|m??_coarse_size)"},
    {"*_boomeramg_numfunctions", "1"},
    {"*_boomeramg_@(nodal_coarsen|vec_interp_variant)", "[1-9]", take_system},
    {"*_boomeramg_@(nodal_coarsen*|vec_interp_*|interp_refine)"},
    {"*_boomeramg_restriction_type", "0"},
};

const PC_MG& mg_of(PC pc) { return *static_cast<const PC_MG*>(pc->data); }
const PC_GAMG& gamg_of(PC pc) { return *static_cast<const PC_GAMG*>(mg_of(pc).innerctx); }

std::string take_gamg_data(PC pc, std::optional<PetscInt> limit, Settings& s) {
  const PC_MG& mg = mg_of(pc);
  const PC_GAMG& gamg = gamg_of(pc);
  const std::string dash = std::string("-") + prefix_of(pc);
  const std::string type = gamg.gamg_type_name;
  const bool classical = type == PCGAMGCLASSICAL;
  if (!classical && type != PCGAMGAGG) return dash + "pc_gamg_type " + type;

  if (classical) s.coarsening = amg::Coarsening::classical;
  // Aggregation's is a share of the diagonal, of which a strongest link is about a sixth.
  if (gamg.threshold[0] > 0) s.threshold = std::clamp<Real>(gamg.threshold[0] * (classical ? 1 : 6), 0.25, 0.6);
  s.coarse_rows =
      static_cast<Index>(std::clamp<PetscInt>(gamg.coarse_eq_limit, s.coarse_rows, kMostRequestedCoarseRows));
  const PetscInt levels = limit.value_or(gamg.Nlevels);
  if (levels > 0 && levels < PETSC_MG_MAXLEVELS) s.max_levels = static_cast<Index>(levels);
  s.w_cycle = mg.levels != nullptr && mg.levels[0]->cycles == PC_MG_CYCLE_W;
  return {};
}

// The default cycles of hypre and ML are heavy, and programs count on few iterations.
Settings defaults_of(PC pc) {
  Settings s;
  if (!has_type(pc, PCGAMG)) take_strong_smoother(s);
  if (!has_type(pc, PCHYPRE)) return s;
  s.coarsening = amg::Coarsening::classical;
  s.aggressive_above = 1.1;
  return s;
}

const Rule* find_rule(PC pc, const std::string& name, const std::string& value) {
  const Rules& own = has_type(pc, PCGAMG) ? kGamgRules : has_type(pc, PCML) ? kMlRules : kHypreRules;
  for (const Rules* rules : {&own, &kLevelRules}) {
    for (const Rule& rule : *rules) {
      const bool is_quiet = !matches(kNoticed, name) || value == "0";
      if (is_quiet && matches(rule.name, name) && matches(rule.values, value)) return &rule;
    }
  }
  return nullptr;
}

}  // namespace

void collect_options(PC pc, bool unread, RequestOptions& options) {
  const char* families = has_type(pc, PCGAMG) ? "@(pc_gamg|pc_mg|mg_levels|mg_coarse|mg_fine|mat_coarsen)_*"
                         : has_type(pc, PCML) ? "@(pc_ml|pc_mg|mg_levels|mg_coarse|mg_fine)_*"
                                              : "pc_hypre_*";
  const std::string prefix = prefix_of(pc);
  for (const auto& [name, value] : options_for(header(pc))) {
    if (!matches(families, name)) continue;
    PetscBool counts = PETSC_TRUE;
    if (!unread || matches("pc_@(hypre_*|ml_*|gamg_!(esteig_*|mat_coarsen_*))", name)) {
      check(PetscOptionsUsed(header(pc)->options, (prefix + name).c_str(), &counts));
    }
    if (counts == PETSC_TRUE) options[name] = value;
  }
}

std::string translate_request(PC pc, const RequestOptions& options, std::optional<PetscInt> levels,
                              Settings& settings) {
  settings = defaults_of(pc);
  std::string unknown = has_type(pc, PCGAMG) ? take_gamg_data(pc, levels, settings) : "";
  for (const auto& [name, value] : options) {
    const Rule* rule = find_rule(pc, name, value);
    if (rule != nullptr && rule->apply != nullptr) rule->apply(settings, value);
    if (rule != nullptr || !unknown.empty()) continue;
    unknown.append("-").append(prefix_of(pc)).append(name).append(value.empty() ? "" : " ").append(value);
  }
  return unknown;
}

// PCSetCoordinates has made them.
void take_rigid_motions(PC pc, HostModes& modes) {
  if (!has_type(pc, PCGAMG)) return;
  const PC_GAMG& gamg = gamg_of(pc);
  if (gamg.data == nullptr || gamg.data_cell_cols <= 1 || std::strcmp(gamg.gamg_type_name, PCGAMGAGG) != 0) return;
  modes = {static_cast<Index>(gamg.data_cell_cols),
           static_cast<Index>(gamg.data_cell_rows),
           {gamg.data, gamg.data + gamg.data_sz}};
}

std::optional<PetscInt> level_limit_of(PC pc) {
  return has_type(pc, PCGAMG) ? std::optional(gamg_of(pc).Nlevels) : std::nullopt;
}

bool keeps_interpolations(PC pc) { return has_type(pc, PCGAMG) && gamg_of(pc).reuse_prol == PETSC_TRUE; }

void mark_as_used(PC pc, const RequestOptions& options) {
  for (const auto& [name, value] : options) {
    PetscBool found = PETSC_FALSE;
    check(PetscOptionsHasName(header(pc)->options, header(pc)->prefix, ("-" + name).c_str(), &found));
  }
}

}  // namespace graft
