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
constexpr const char* kFalse = "@(0|false|no|off)";

// A larger matrix costs more to invert than to coarsen.
constexpr Index kMostRequestedCoarseRows = 500;

// A rule without `apply` is for a choice that Graft makes in its own way, or that GAMG's data tell.
const std::initializer_list<Rule> kGamgRules{
    {"pc_gamg_@(type|threshold|threshold_scale|coarse_eq_limit|reuse_interpolation|asm_use_agg)"},
    {"pc_gamg_agg_nsmooths", "[0-3]", [](Settings& s, const std::string& v) { s.smoothing_steps = count_in(v); }},
    {"pc_gamg_@(aggressive_*|square_graph|mis_k_*|sym_graph|graph_symmetrize|low_memory_*|classical_*)"},
    {"?(pc_gamg_)mat_coarsen_!(view*)"},
    {"pc_gamg_@(process_eq_limit|repartition|rank_reduction_factors|*parallel_coarse_grid_solver|cpu_pin_*|*layout_"
     "type)"},
    {"pc_gamg_@(use_sa_esteig|recompute_esteig|eigenvalues)"},
    {"@(pc_gamg|mg_levels)_esteig_@(ksp_type|ksp_max_it|ksp_rtol)"},
    {"pc_mg_levels", kPositive, [](Settings& s, const std::string& v) { s.max_levels = count_in(v); }},
    {"pc_mg_cycle_type", "[vw]", take_cycle},
    {"pc_mg_type", "multiplicative"},
    {"pc_mg_multiplicative_cycles", "1"},
    {"mg_levels_ksp_type", "chebyshev"},
    {"mg_levels_ksp_type", "richardson",
     [](Settings& s, const std::string&) { s.smoother = amg::Smoother::l1_jacobi; }},
    {"mg_levels_ksp_max_it", "[1-8]", [](Settings& s, const std::string& v) { s.sweeps = greatest(2, count_in(v)); }},
    {"mg_levels_ksp_@(chebyshev_esteig*|chebyshev_kind|richardson_scale)"},
    {"mg_levels_pc_type", "jacobi"},
    {"mg_levels_pc_jacobi_*"},
    {"mg_coarse_?(sub_|redundant_)ksp_type", "preonly"},
    {"mg_coarse_pc_type", "@(redundant|bjacobi)"},
    {"mg_coarse_?(sub_|redundant_)pc_type", "@(lu|cholesky|svd)"},
    {"mg_coarse_?(sub_|redundant_)pc_factor_*"},
};

// Three of Graft's steps do about as much as hypre's forward and backward sweep.
void take_hypre_sweeps(Settings& s, const std::string& value) {
  s.sweeps = greatest(s.sweeps, 2 * count_in(value) + 1);
}

const std::initializer_list<Rule> kHypreRules{
    {"pc_hypre_type"},
    {"*_boomeramg_strong_threshold", "*",
     [](Settings& s, const std::string& v) { s.threshold = least<Real>(real_in(v), 0.9); }},
    {"*_boomeramg_agg_nl", kCount, [](Settings& s, const std::string& v) { s.aggressive_levels = count_in(v); }},
    {"*_boomeramg_p_max", kCount, [](Settings& s, const std::string& v) { s.max_weights = count_in(v); }},
    {"*_boomeramg_truncfactor", "*", [](Settings& s, const std::string& v) { s.truncation = real_in(v); }},
    {"*_boomeramg_max_row_sum", "*", [](Settings& s, const std::string& v) { s.max_row_sum = real_in(v); }},
    {"*_boomeramg_max_levels", kPositive, [](Settings& s, const std::string& v) { s.max_levels = count_in(v); }},
    {"*_boomeramg_cycle_type", "[vw]", take_cycle},
    {"*_boomeramg_grid_sweeps_@(all|down|up)", "[1-3]", take_hypre_sweeps},
    {"*_boomeramg_relax_type_@(all|down|up)", "?(l1scaled-)Jacobi",
     [](Settings& s, const std::string&) { s.smoother = amg::Smoother::l1_jacobi; }},
    {"*_boomeramg_relax_type_@(all|down|up)", "@(Chebyshev|*SOR/Jacobi|*Gauss-Seidel)"},
    {"*_boomeramg_interp_type", "@(classical|direct|multipass*|ext*|standard*|FF*)"},
    {"*_boomeramg_@(coarsen_type|measure_type|agg_num_paths|no_cf|keeptranspose|m??_coarse_size|*relax_weight_all)"},
    {"*_boomeramg_@(relax_type_coarse|grid_sweeps_coarse)"},
    {"*_boomeramg_@(max_iter|numfunctions)", "1"},
    {"*_boomeramg_@(tol|nodal_coarsen|vec_interp_variant|restriction_type)", "0?(.)*(0)"},
    {"*_boomeramg_nodal_relaxation", kFalse},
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
  if (gamg.use_aggs_in_asm == PETSC_TRUE) return dash + "pc_gamg_asm_use_agg";
  if (mg.am != PC_MG_MULTIPLICATIVE) return dash + "pc_mg_type " + PCMGTypes[mg.am];
  if (mg.cyclesperpcapply > 1) return dash + "pc_mg_multiplicative_cycles";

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

// Its default cycle is heavy, and programs count on few iterations.
Settings hypre_defaults() {
  Settings s;
  s.coarsening = amg::Coarsening::classical;
  s.sweeps = 3;
  s.aggressive_above = 1.1;
  return s;
}

}  // namespace

void collect_options(PC pc, bool unread, RequestOptions& options) {
  const char* families =
      has_type(pc, PCGAMG) ? "@(pc_gamg|pc_mg|mg_levels|mg_coarse|mg_fine|mat_coarsen)_*" : "pc_hypre_*";
  const std::string prefix = prefix_of(pc);
  for (const auto& [name, value] : options_for(header(pc))) {
    if (!matches(families, name)) continue;
    PetscBool counts = PETSC_TRUE;
    if (!unread || matches("pc_@(hypre_*|gamg_!(esteig_*|mat_coarsen_*))", name)) {
      check(PetscOptionsUsed(header(pc)->options, (prefix + name).c_str(), &counts));
    }
    if (counts == PETSC_TRUE) options[name] = value;
  }
}

std::string translate_request(PC pc, const RequestOptions& options, std::optional<PetscInt> levels,
                              Settings& settings) {
  const bool is_gamg = has_type(pc, PCGAMG);
  settings = is_gamg ? Settings() : hypre_defaults();
  std::string unknown = is_gamg ? take_gamg_data(pc, levels, settings) : "";
  const std::initializer_list<Rule>& rules = is_gamg ? kGamgRules : kHypreRules;
  for (const auto& option : options) {
    const auto& [name, value] = option;
    const Rule* rule = std::find_if(rules.begin(), rules.end(), [&](const Rule& r) {
      return matches(r.name, option.first) && matches(r.values, option.second);
    });
    if (rule != rules.end() && rule->apply != nullptr) rule->apply(settings, value);
    if (rule != rules.end() || !unknown.empty()) continue;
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
