#include "pc/stand_in.hpp"

#include "comm/agreement.hpp"
#include "graft.h"
#include "pc/amg/request.hpp"
#include "ksp/preconditioners.hpp"
#include "ksp/decision.hpp"
#include "mat/types.hpp"
#include "petsc/type_name.hpp"

namespace graft {
namespace {

// Empty until it is chosen.
std::string hypre_type(PC pc) {
  PetscErrorCode (*get)(PC, const char**) = nullptr;
  const char* type = nullptr;
  check(PetscObjectQueryFunction(header(pc), "PCHYPREGetType_C", &get));
  if (get != nullptr) check(get(pc, &type));
  return type != nullptr ? type : "";
}

bool is_large(Mat A) {
  constexpr long kManyRows = 20000;
  return options().amg && A->rmap->N >= (options().amg_rows < 0 ? kManyRows : options().amg_rows);
}

// For a large matrix. Not collective.
std::string obstacle(PC pc) {
  if (!has_aij_arrays(pc->pmat))
    return std::string("graftamg stands in only for AIJ matrices, not ") + type_name(pc->pmat);
  if (has_type(pc, PCHYPRE) && !hypre_type(pc).empty() && hypre_type(pc) != "boomeramg") {
    return std::string("graftamg has nothing for -") + prefix_of(pc) + "pc_hypre_type " + hypre_type(pc);
  }
  if (DeviceScope::around(comm_of(pc)) == nullptr && !is_named(pc->pmat)) {
    if (std::string turns = against_taking_turns(comm_of(pc)); !turns.empty()) return turns;
  }
  Request& request = attached<Request>(pc);
  if (request.has_fetching_program) {
    return "the program calls PCMGGetSmoother or its like, and GAMG's levels could not be made ready for such a call";
  }
  RequestOptions& given = request.options;
  collect_options(pc, true, given);
  return translate_request(pc, given, *PcMultigrid::of(pc));
}

// Collective. Returns what kept it from serving, or nothing.
std::string serve(PC pc) {
  Request& request = attached<Request>(pc);
  PcMultigrid& multigrid = *PcMultigrid::of(pc);
  const auto before = multigrid.settings;
  std::string reason = obstacle(pc);
  if (!all_ranks(comm_of(pc), reason.empty())) return reason.empty() ? "another rank has other options" : reason;
  if (const std::shared_ptr<Group> group = PcMultigrid::group_for(pc)) {
    if (reason = group->start(); !reason.empty()) return reason;
  } else {
    start_devices(comm_of(pc));
    if (keeps_petsc_kernels()) return "on one CPU thread, the host back end has no faster multigrid than PETSc's";
  }
  const bool starts_anew = pc->flag != SAME_NONZERO_PATTERN || !keeps_interpolations(pc);
  try {
    if (multigrid.settings.fields() != before.fields()) multigrid.drop_levels();
    request.last_missed.reset();
    request.was_applied = false;
    if (starts_anew) request.first_missed.reset();
    DistributedCsr rows = multigrid.set_up(pc);
    request.last_missed.emplace(pc->pmat, std::move(rows), multigrid.group());
    if (starts_anew) request.first_missed = request.last_missed;
  } catch (const Error& error) {
    return std::string("graftamg could not be set up: ") + error.what();
  }
  if (multigrid.outline().is_cut_short) return "with so few levels, the coarsest is too large for graftamg to invert";
  if (request.is_served) return {};
  if (has_type(pc, PCHYPRE) && hypre_type(pc).empty()) {
    PetscErrorCode (*set)(PC, const char*) = nullptr;
    check(PetscObjectQueryFunction(header(pc), "PCHYPRESetType_C", &set));
    check(set(pc, "boomeramg"));
  }
  mark_as_used(pc, request.options);
  start_serving(pc);
  return {};
}

// With -graft_adopt off, a stock matrix is in a scope only if its type counts as Graft's.
bool is_eligible(PC pc) {
  return is_large(pc->pmat) && (options().adopt || is_named(pc->pmat) || DeviceScope::around(comm_of(pc)) != nullptr);
}

// Collective. Whether Graft's multigrid has taken this set-up.
bool stands_in_for_set_up(PC pc, Request& request) {
  // Once the stock method has levels, it keeps them.
  const bool stock_is_at_work = pc->setupcalled && !request.is_served && !request.is_put_off;
  if (request.is_stock || stock_is_at_work) return false;
  PcMultigrid& multigrid = *PcMultigrid::of(pc);
  const bool eligible = is_eligible(pc);
  weigh_request(pc);
  request.is_put_off = eligible && request.declined;
  if (eligible && request.declined) request.declined->forgo_multigrid();
  multigrid.trouble = request.is_put_off ? kNoGain : eligible ? serve(pc) : "";
  if (eligible && multigrid.trouble.empty()) return true;
  if (request.is_put_off && !request.stock_has_levels) keep_request_data(pc, multigrid);
  if (request.is_served) {
    request.is_stock = true;
    stop_serving(pc);
    replay_earlier_set_ups(pc);
  }
  multigrid.drop_levels();
  request.first_missed = request.last_missed = std::nullopt;
  return false;
}

PetscErrorCode PCSetUp_StandIn(PC pc) {
  // A type that derives from GAMG has its operations under another name.
  Request& request = attached<Request>(pc);
  bool stands_in = false;
  const PetscErrorCode code =
      guarded([&] { stands_in = Request::of(pc) != nullptr && stands_in_for_set_up(pc, request); });
  if (code != PETSC_SUCCESS || stands_in) return code;
  if (!pc->setupcalled) request.stock_has_levels = false;
  if (!std::exchange(request.stock_has_levels, true)) {
    pc->setupcalled = {};
    pc->flag = DIFFERENT_NONZERO_PATTERN;
  }
  return request.stock.setup(pc);
}

PetscErrorCode PCGAMGSetNSmooths_StandIn(PC pc, PetscInt steps) {
  return guarded([&] {
    check(call_stock(pc, "PCGAMGSetNSmooths_C", steps));
    attached<Request>(pc).options["pc_gamg_agg_nsmooths"] = std::to_string(steps);
  });
}

void wrap_operations(PC pc);

// A choice of type replaces operations and composed functions.
template <bool IsGamg>
PetscErrorCode PCSetSubtype_StandIn(PC pc, const char* type) {
  return guarded([&] {
    check(call_stock(pc, IsGamg ? "PCGAMGSetType_C" : "PCHYPRESetType_C", type));
    wrap_operations(pc);
  });
}

PetscErrorCode PCSetFromOptions_StandIn(PC pc, compat::OptionItems items) {
  return guarded([&] {
    Request& request = attached<Request>(pc);
    // hypre's function calls the table's entry again, for that of the type that it has chosen.
    pc->ops->setfromoptions = request.stock.setfromoptions;
    const PetscErrorCode code = request.stock.setfromoptions(pc, items);
    wrap_operations(pc);
    check(code);
    if (Request::of(pc) != nullptr) collect_options(pc, false, request.options);
  });
}

PetscErrorCode PCReset_StandIn(PC pc) {
  return guarded([&] {
    if (Request::of(pc) != nullptr) {
      stop_serving(pc);
      PcMultigrid::of(pc)->modes = {};
      Request::of(pc)->first_missed = Request::of(pc)->last_missed = std::nullopt;
      Request::of(pc)->stock_has_levels = false;
    }
    check(attached<Request>(pc).stock.reset(pc));
  });
}

PetscErrorCode PCDestroy_StandIn(PC pc) {
  return guarded([&] {
    attached<Request>(pc).first_missed = attached<Request>(pc).last_missed = std::nullopt;
    PcMultigrid::remove(pc);
    check(attached<Request>(pc).stock.destroy(pc));
  });
}

void wrap_operations(PC pc) {
  Request& request = attached<Request>(pc);
  take_over(pc->ops->setfromoptions, PCSetFromOptions_StandIn, request.stock.setfromoptions);
  if (request.is_served) start_serving(pc);
  std::vector<NamedFunction> wrappers = level_functions();
  wrappers.insert(wrappers.end(), {named("PCGAMGSetNSmooths_C", PCGAMGSetNSmooths_StandIn),
                                   named("PCGAMGSetType_C", PCSetSubtype_StandIn<true>),
                                   named("PCHYPRESetType_C", PCSetSubtype_StandIn<false>)});
  for (const NamedFunction& wrapper : wrappers) {
    void (*stock)() = nullptr;
    check(PetscObjectQueryFunction(header(pc), wrapper.name.c_str(), &stock));
    if (stock == nullptr || stock == wrapper.function) continue;
    request.composed[wrapper.name] = stock;
    check(PetscObjectComposeFunction(header(pc), wrapper.name.c_str(), wrapper.function));
  }
}

template <bool IsGamg>
void wrap_type() {
  static Constructor<PC> stock_create = nullptr;
  const char* type = IsGamg ? PCGAMG : PCHYPRE;
  check(PetscFunctionListFind(PCList, type, &stock_create));
  if (stock_create == nullptr) return;
  check(PCRegister(type, [](PC pc) {
    return guarded([&] {
      check(stock_create(pc));
      if (!options().amg) return;
      PcMultigrid::renew(pc);
      Request& request = attach(header(pc), Request::kName, std::make_unique<Request>());
      take_over(pc->ops->setup, PCSetUp_StandIn, request.stock.setup);
      take_over(pc->ops->reset, PCReset_StandIn, request.stock.reset);
      take_over(pc->ops->destroy, PCDestroy_StandIn, request.stock.destroy);
      wrap_operations(pc);
    });
  }));
}

}  // namespace

Request* Request::of(PC pc) {
  return PcMultigrid::of(pc) != nullptr && !has_type(pc, PCGRAFTAMG) ? &attached<Request>(pc) : nullptr;
}

bool may_give_way(PC pc) { return Request::of(pc) != nullptr && Request::of(pc)->is_served; }
bool is_standing_in(PC pc) { return may_give_way(pc) && !Request::of(pc)->is_stock; }

bool uses_graft_multigrid(PC pc) {
  if (has_type(pc, PCGRAFTAMG) || may_give_way(pc)) return true;
  const Request* request = Request::of(pc);
  if (request == nullptr || request->is_stock || pc->setupcalled) return false;
  return pc->pmat == nullptr ? options().amg : is_large(pc->pmat) && !request->declined && obstacle(pc).empty();
}

void weigh_request(PC pc) {
  Request* request = Request::of(pc);
  if (request == nullptr) return;
  request->declined.reset();
  if (!request->is_served && !request->is_stock && (!pc->setupcalled || request->is_put_off) && is_large(pc->pmat))
    request->has_fetching_program = may_fetch_levels_unanswered(pc);
  if (!weighs_solves() || options().amg_rows >= 0 || request->is_served || !is_large(pc->pmat) ||
      !is_stock_aij(pc->pmat))
    return;
  const Prospect prospect(pc, Work::recurrence, ranks_a_device(), true);
  if (!prospect.multigrid_pays()) request->declined = prospect;
}

bool may_stand_in_within(PC pc) { return pc->pmat != nullptr && is_large(pc->pmat); }

void wrap_multigrid_requests() {
  wrap_type<true>();
  wrap_type<false>();
  redirect_level_access();
}

}  // namespace graft
