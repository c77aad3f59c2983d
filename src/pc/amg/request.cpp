// Whether Graft's multigrid serves a request, and its set-up.
#include "pc/amg/request.hpp"

#include "mat/types.hpp"
#include "pc/describe.hpp"
#include "pc/weighing.hpp"

namespace graft {
namespace {

// This is empty until the type is chosen.
std::string hypre_type(PC pc) {
  const auto get = composed<PetscErrorCode (*)(PC, const char**)>(header(pc), "PCHYPREGetType_C");
  const char* type = nullptr;
  if (get != nullptr) check(get(pc, &type));
  return type != nullptr ? type : "";
}

}  // namespace

long fewest_rows_to_serve() {
  constexpr long kManyRows = 20000;
  return options().amg_rows < 0 ? kManyRows : options().amg_rows;
}

bool is_multigrid_request(PC pc) {
  return has_type_among(pc, {PCGAMG, PCML, PCHYPRE}) && is_among(hypre_type(pc).c_str(), {"", "boomeramg"});
}

bool is_large_enough_to_serve(Mat A) { return options().amg && A != nullptr && A->rmap->N >= fewest_rows_to_serve(); }

Blocker Request::why_not_method() const {
  if (!options().amg || pc_->pmat == nullptr || !is_multigrid_request(pc_)) return {};
  if (declined_) return lack_of_gain(comm_of(pc_));
  return is_large_enough_to_serve(pc_->pmat) ? Blocker() : too_small_to_serve(type_name(pc_));
}

Blocker too_small_to_serve(const std::string& type) {
  return {Reason::too_small,
          std::to_string(fewest_rows_to_serve()) + " rows, below which " + type + " itself runs (-graft_amg_rows)"};
}

Blocker translate(PC pc, bool has_fetching_program, std::optional<PetscInt> levels, RequestOptions& given,
                  amg::Settings& chosen) {
  Mat A = pc->pmat;
  if (!has_aij_arrays(A)) return {Reason::untranslated_request, std::string("a matrix of type ") + type_name(A)};
  if (const std::string type = hypre_type(pc); !type.empty() && type != "boomeramg")
    return {Reason::untranslated_request, std::string("-") + prefix_of(pc) + "pc_hypre_type " + type};
  if (has_fetching_program) {
    return {Reason::levels_fetched,
            "calls PCMGGetSmoother or its like, and GAMG's levels could not be made ready for such a call"};
  }
  collect_options(pc, true, given);
  const std::string unknown = translate_request(pc, given, levels, chosen);
  return unknown.empty() ? Blocker() : Blocker{Reason::untranslated_request, unknown};
}

Blocker Request::translate(RequestOptions& given, amg::Settings& chosen) const {
  if (DeviceScope::around(comm_of(pc_)) == nullptr && !is_named(pc_->pmat) && takes_turns(comm_of(pc_)))
    return {Reason::few_ranks};
  return graft::translate(pc_, has_fetching_program_, requested_levels_, given, chosen);
}

bool Request::is_method() const {
  if (is_served_ || is_stock_ || pc_->setupcalled) return is_served_;
  if (pc_->pmat == nullptr) return options().amg;
  if (!is_large_enough_to_serve(pc_->pmat) || declined_) return false;
  RequestOptions given = options_;
  amg::Settings chosen;
  return !translate(given, chosen);
}

void Request::weigh() {
  declined_.reset();
  if (is_served_ || !is_large_enough_to_serve(pc_->pmat)) return;
  if (!is_stock_ && (!pc_->setupcalled || is_put_off_)) has_fetching_program_ = may_fetch_levels_unanswered(pc_);
  std::optional<CostEstimate> estimate = estimate_service(pc_, machine(comm_of(pc_)));
  if (estimate && !is_worth_moving(comm_of(pc_), *estimate, 1)) declined_ = estimate;
}

std::optional<CostEstimate> estimate_service(PC pc, const Machine& machine) {
  if (!weighs_solves() || options().amg_rows >= 0 || !is_stock_aij(pc->pmat)) return {};
  Plan wish;
  wish.work = sizes_of(pc->pmat, false);
  wish.outlook = outlook();
  // The stock method's set-up and solve take as long as so many products. hypre is quick on a 5-point stencil.
  wish.work.saved_passes = has_type(pc, PCHYPRE) && wish.work.nonzeros < 6 * wish.work.rows ? 135 : 540;
  const Plan agreed = agree(comm_of(pc), wish);
  return CostEstimate(agreed.work, agreed.outlook, machine, true);
}

// Returns what has kept it from serving.
Blocker Request::serve() {
  amg::Settings chosen;
  Plan wish{first_of({translate(options_, chosen), size_blocker(pc_->pmat)})};
  if (Blocker found = agree(comm_of(pc_), wish).obstacle) return found;
  Group& group = group_for_levels();
  if (Blocker found = group.start()) return found;
  if (!group.is_shared() && keeps_petsc_kernels()) return {Reason::host_back_end, "on one CPU thread"};

  if (std::exchange(settings, chosen).fields() != chosen.fields()) drop_levels();
  refreshes = !has_type(pc_, PCGAMG) || keeps_interpolations(pc_);
  take_rigid_motions(pc_, modes);
  const bool starts_anew = pc_->flag != SAME_NONZERO_PATTERN || !keeps_interpolations(pc_);
  try {
    last_missed_.reset();
    was_applied_ = false;
    if (starts_anew) first_missed_.reset();
    DistributedCsr rows = set_up();
    last_missed_.emplace(pc_->pmat, std::move(rows), *group_);
    if (starts_anew) first_missed_ = last_missed_;
  } catch (const Error& error) {
    if (error.cause() == Cause::out_of_memory || error.cause() == Cause::device) return Blocker::from(error);
    return {Reason::stand_in_failed, std::string("it could not be set up: ") + error.what()};
  }
  if (outline().is_cut_short)
    return {Reason::stand_in_failed, "with so few levels, the coarsest is too large to invert"};
  if (is_served_) return {};
  if (has_type(pc_, PCHYPRE) && hypre_type(pc_).empty())
    check(composed<PetscErrorCode (*)(PC, const char*)>(header(pc_), "PCHYPRESetType_C")(pc_, "boomeramg"));
  mark_as_used(pc_, options_);
  start_serving();
  return {};
}

bool Request::serves_set_up() {
  // Once the stock method has levels, it keeps them.
  if (is_stock_ || (pc_->setupcalled && !is_served_ && !is_put_off_)) return false;
  const bool is_eligible = is_large_enough_to_serve(pc_->pmat) && (options().adopt || is_named(pc_->pmat));
  weigh();
  is_put_off_ = is_eligible && declined_;
  if (is_eligible && declined_) record_missed_gain(declined_->gain(1));
  trouble = is_put_off_ ? lack_of_gain(comm_of(pc_)) : is_eligible ? serve() : Blocker();
  if (is_eligible && !trouble) return true;
  // GAMG is about to free its rigid motions, and to overwrite its limit on the levels.
  if (is_put_off_ && !stock_has_levels_) {
    take_rigid_motions(pc_, modes);
    if (!requested_levels_) requested_levels_ = level_limit_of(pc_);
  }
  if (is_served_) {
    is_stock_ = true;
    stop_serving();
    replay_earlier_set_ups();
  }
  drop_levels();
  first_missed_.reset();
  last_missed_.reset();
  return false;
}

bool Request::takes_set_up() {
  if (serves_set_up()) return true;
  if (!std::exchange(stock_has_levels_, true) || !pc_->setupcalled) {
    pc_->setupcalled = {};
    pc_->flag = DIFFERENT_NONZERO_PATTERN;
  }
  return false;
}

bool Request::takes_call(bool is_vouched_for) {
  if (!shows_own_) return false;
  if (!is_vouched_for) hand_over({Reason::result_depends_on_method});
  was_applied_ = was_applied_ || is_vouched_for;
  return is_vouched_for;
}

}  // namespace graft
