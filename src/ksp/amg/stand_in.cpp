#include "ksp/amg/stand_in.hpp"

#include <strings.h>

#include "comm/agreement.hpp"
#include "graft.h"
#include "ksp/amg/translation.hpp"
#include "ksp/preconditioners.hpp"
#include "ksp/verdict.hpp"
#include "ksp/wrapping.hpp"
#include "mat/types.hpp"
#include "petsc/type_name.hpp"

namespace graft {
namespace {

struct Request {
  static constexpr const char* kName = "GraftRequest";

  _PCOps stock{};                  // the entries that are wrapped throughout
  std::optional<_PCOps> replaced;  // all of them, while Graft's multigrid serves
  std::map<std::string, void (*)()> composed;
  RequestOptions options;
  bool is_stock = false;             // for good
  std::optional<Prospect> declined;  // when it was last weighed
  bool is_put_off = false;           // the stock method has levels for that reason alone
};

// Null unless the PC has one of the two types.
Request* request_of(PC pc) {
  return PcMultigrid::of(pc) != nullptr && !has_type(pc, PCGRAFTAMG) ? &attached<Request>(pc) : nullptr;
}

template <class... Arguments>
PetscErrorCode call_stock(PC pc, const char* name, Arguments... arguments) {
  return reinterpret_cast<PetscErrorCode (*)(PC, Arguments...)>(attached<Request>(pc).composed.at(name))(pc,
                                                                                                         arguments...);
}

// Empty until it is chosen.
std::string hypre_type(PC pc) {
  PetscErrorCode (*get)(PC, const char**) = nullptr;
  const char* type = nullptr;
  check(PetscObjectQueryFunction(header(pc), "PCHYPREGetType_C", &get));
  if (get != nullptr) check(get(pc, &type));
  return type != nullptr ? type : "";
}

// PCMGGetSmoother and its like read GAMG's data unasked, so only a redirect can make that ready for them.
bool program_may_fetch_levels() {
  return application_imports([](const char* name) {
    return strncasecmp(name, "PCMG", 4) == 0 && strncasecmp(name, "PCMGGetLevels", 13) != 0;
  });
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
  const bool redirected =
      redirects_reach() == Reached::all || (redirects_reach() == Reached::application && !application_uses_fortran());
  if (has_type(pc, PCGAMG) && !redirected && program_may_fetch_levels()) {
    return "the program may fetch GAMG's levels, and redirects would not reach those calls";
  }
  RequestOptions& given = attached<Request>(pc).options;
  collect_options(pc, true, given);
  return translate_request(pc, given, *PcMultigrid::of(pc));
}

template <bool Transposed>
PetscErrorCode PCApply_StandIn(PC pc, Vec b, Vec x) {
  return guarded([&] {
    try {
      PcMultigrid::of(pc)->apply(pc, b, x, Transposed);
    } catch (const Error& error) {
      if (error.cause() != Cause::out_of_memory || !PcMultigrid::of(pc)->is_shared()) throw;
      hand_over(pc, error.what());
      check((Transposed ? PCApplyTranspose : PCApply)(pc, b, x));
    }
  });
}

PetscErrorCode PCView_StandIn(PC pc, PetscViewer viewer) {
  return guarded([&] {
    if (!has_type(viewer, PETSCVIEWERASCII)) return;
    check(PetscViewerASCIIPrintf(viewer, "  served by graftamg; -graft_amg 0 runs %s itself\n", type_name(pc)));
    PcMultigrid::of(pc)->view(viewer);
  });
}

// All but the entries that apply or view the preconditioner stay as they are.
void replace_operations(PC pc, _PCOps operations) {
  const _PCOps& now = *pc->ops;
  std::tie(operations.setup, operations.setfromoptions, operations.reset, operations.destroy, operations.load) =
      std::tie(now.setup, now.setfromoptions, now.reset, now.destroy, now.load);
  *pc->ops = operations;
}

void stop_serving(PC pc) {
  if (const auto replaced = std::exchange(attached<Request>(pc).replaced, std::nullopt))
    replace_operations(pc, *replaced);
  PcMultigrid::of(pc)->drop_levels();
}

// Collective. Returns what kept it from serving, or nothing.
std::string serve(PC pc) {
  Request& request = attached<Request>(pc);
  PcMultigrid& multigrid = *PcMultigrid::of(pc);
  const auto before = multigrid.settings;
  std::string reason = obstacle(pc);
  if (!everywhere(comm_of(pc), reason.empty())) return reason.empty() ? "another rank has other options" : reason;
  if (const std::shared_ptr<Group> group = PcMultigrid::group_for(pc)) {
    if (reason = group->start(); !reason.empty()) return reason;
  } else {
    start_devices(comm_of(pc));
    if (keeps_petsc_kernels()) return "on one CPU thread, the host back end has no faster multigrid than PETSc's";
  }
  try {
    if (multigrid.settings.fields() != before.fields()) multigrid.drop_levels();
    multigrid.set_up(pc);
  } catch (const Error& error) {
    return std::string("graftamg could not be set up: ") + error.what();
  }
  if (multigrid.outline().is_cut_short) return "with so few levels, the coarsest is too large for graftamg to invert";
  if (request.replaced) return {};
  if (has_type(pc, PCHYPRE) && hypre_type(pc).empty()) {
    PetscErrorCode (*set)(PC, const char*) = nullptr;
    check(PetscObjectQueryFunction(header(pc), "PCHYPRESetType_C", &set));
    check(set(pc, "boomeramg"));
  }
  mark_as_used(pc, request.options);
  _PCOps own{};
  own.apply = PCApply_StandIn<false>;
  own.applytranspose = PCApply_StandIn<true>;
  own.view = PCView_StandIn;
  request.replaced = *pc->ops;
  replace_operations(pc, own);
  return {};
}

// With -graft_adopt off, a stock matrix is in a scope only if its type counts as Graft's.
bool is_eligible(PC pc) {
  return is_large(pc->pmat) && (options().adopt || is_named(pc->pmat) || DeviceScope::around(comm_of(pc)) != nullptr);
}

PetscErrorCode PCSetUp_StandIn(PC pc) {
  // A type that derives from GAMG has its operations under another name.
  Request& request = attached<Request>(pc);
  const PetscErrorCode code = guarded([&] {
    // Once the stock method has levels, it keeps them.
    if (request_of(pc) == nullptr || request.is_stock || (pc->setupcalled && !request.replaced && !request.is_put_off))
      return;
    const bool eligible = is_eligible(pc);
    weigh_request(pc);
    const bool was_put_off = std::exchange(request.is_put_off, eligible && request.declined);
    if (eligible && request.declined) request.declined->forgo_multigrid();
    PcMultigrid::of(pc)->trouble = request.is_put_off ? kNoGain : eligible ? serve(pc) : "";
    if (eligible && PcMultigrid::of(pc)->trouble.empty()) return;
    if (was_put_off && pc->setupcalled) return PcMultigrid::of(pc)->drop_levels();
    stop_serving(pc);
    pc->setupcalled = {};
    pc->flag = DIFFERENT_NONZERO_PATTERN;
  });
  return code != PETSC_SUCCESS || request.replaced ? code : request.stock.setup(pc);
}

// The program is about to look at the levels of the method that it asked for.
void need_stock_levels(PC pc) {
  if (pc == nullptr || request_of(pc) == nullptr) return;
  if (application_is_calling()) request_of(pc)->is_put_off = false;
  if (!is_standing_in(pc)) return;
  hand_over(pc, "the program asked for the levels of " + std::string(type_name(pc)));
  check(PCSetUp(pc));
}

template <int Distinct, class... Arguments>
PetscErrorCode PCMGAccess_Graft(PC pc, Arguments... arguments) {
  const PetscErrorCode code = guarded([&] { need_stock_levels(pc); });
  return code != PETSC_SUCCESS ? code : original<PCMGAccess_Graft<Distinct, Arguments...>>(pc, arguments...);
}

// The count alone is told without a set-up, since one rank may be asking by itself.
PetscErrorCode PCMGGetLevels_StandIn(PC pc, PetscInt* levels) {
  return guarded([&] {
    if (is_standing_in(pc) && application_is_calling() && !program_may_fetch_levels()) {
      *levels = PcMultigrid::of(pc)->outline().levels;
      return;
    }
    need_stock_levels(pc);
    check(call_stock(pc, "PCMGGetLevels_C", levels));
  });
}

template <bool Interpolations>
PetscErrorCode PCGetMatrices_StandIn(PC pc, PetscInt* levels, Mat** matrices) {
  return guarded([&] {
    need_stock_levels(pc);
    check(call_stock(pc, Interpolations ? "PCGetInterpolations_C" : "PCGetCoarseOperators_C", levels, matrices));
  });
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
    if (request_of(pc) != nullptr) collect_options(pc, false, request.options);
  });
}

PetscErrorCode PCReset_StandIn(PC pc) {
  return guarded([&] {
    if (request_of(pc) != nullptr) {
      stop_serving(pc);
      PcMultigrid::of(pc)->modes = {};
    }
    check(attached<Request>(pc).stock.reset(pc));
  });
}

PetscErrorCode PCDestroy_StandIn(PC pc) {
  return guarded([&] {
    PcMultigrid::remove(pc);
    check(attached<Request>(pc).stock.destroy(pc));
  });
}

void wrap_operations(PC pc) {
  Request& request = attached<Request>(pc);
  take_over(pc->ops->setfromoptions, PCSetFromOptions_StandIn, request.stock.setfromoptions);
  for (const NamedFunction& wrapper :
       {named("PCMGGetLevels_C", PCMGGetLevels_StandIn), named("PCGetInterpolations_C", PCGetMatrices_StandIn<true>),
        named("PCGetCoarseOperators_C", PCGetMatrices_StandIn<false>),
        named("PCGAMGSetNSmooths_C", PCGAMGSetNSmooths_StandIn), named("PCGAMGSetType_C", PCSetSubtype_StandIn<true>),
        named("PCHYPRESetType_C", PCSetSubtype_StandIn<false>)}) {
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

bool is_standing_in(PC pc) { return request_of(pc) != nullptr && request_of(pc)->replaced; }

bool uses_graft_multigrid(PC pc) {
  if (has_type(pc, PCGRAFTAMG) || is_standing_in(pc)) return true;
  const Request* request = request_of(pc);
  if (request == nullptr || request->is_stock || pc->setupcalled) return false;
  return pc->pmat == nullptr ? options().amg : is_large(pc->pmat) && !request->declined && obstacle(pc).empty();
}

void weigh_request(PC pc) {
  Request* request = request_of(pc);
  if (request == nullptr) return;
  request->declined.reset();
  if (!weighs_solves() || options().amg_rows >= 0 || request->replaced || !is_large(pc->pmat) ||
      !is_stock_aij(pc->pmat))
    return;
  const Prospect prospect(pc, Work::recurrence, ranks_a_device(), true);
  if (!prospect.multigrid_pays()) request->declined = prospect;
}

bool may_stand_in_within(PC pc) { return pc->pmat != nullptr && is_large(pc->pmat); }

void hand_over(PC pc, const std::string& reason) {
  stop_serving(pc);
  attached<Request>(pc).is_stock = true;
  PcMultigrid::of(pc)->trouble = reason;
  pc->setupcalled = {};
}

void wrap_multigrid_requests() {
  wrap_type<true>();
  wrap_type<false>();
  GRAFT_REDIRECT(PCMGGetSmoother, PCMGAccess_Graft<0, PetscInt, KSP*>);
  GRAFT_REDIRECT(PCMGGetSmootherUp, PCMGAccess_Graft<1, PetscInt, KSP*>);
  GRAFT_REDIRECT(PCMGGetSmootherDown, PCMGAccess_Graft<2, PetscInt, KSP*>);
  GRAFT_REDIRECT(PCMGGetCoarseSolve, PCMGAccess_Graft<0, KSP*>);
  GRAFT_REDIRECT(PCMGGetInterpolation, PCMGAccess_Graft<0, PetscInt, Mat*>);
  GRAFT_REDIRECT(PCMGGetRestriction, PCMGAccess_Graft<1, PetscInt, Mat*>);
  GRAFT_REDIRECT(PCMGGetInjection, PCMGAccess_Graft<2, PetscInt, Mat*>);
  GRAFT_REDIRECT(PCMGGetRScale, PCMGAccess_Graft<0, PetscInt, Vec*>);
  GRAFT_REDIRECT(PCMGGetGridComplexity, PCMGAccess_Graft<0, PetscReal*, PetscReal*>);
  GRAFT_REDIRECT(PCMGSetCycleType, PCMGAccess_Graft<0, PCMGCycleType>);
  GRAFT_REDIRECT(PCMGSetCycleTypeOnLevel, PCMGAccess_Graft<0, PetscInt, PCMGCycleType>);
  GRAFT_REDIRECT(PCMGSetNumberSmooth, PCMGAccess_Graft<0, PetscInt>);
  GRAFT_REDIRECT(PCMGSetDistinctSmoothUp, PCMGAccess_Graft<0>);
  GRAFT_REDIRECT(PCMGSetOperators, PCMGAccess_Graft<0, PetscInt, Mat, Mat>);
  GRAFT_REDIRECT(PCMGSetInterpolation, PCMGAccess_Graft<0, PetscInt, Mat>);
  GRAFT_REDIRECT(PCMGSetRestriction, PCMGAccess_Graft<1, PetscInt, Mat>);
  GRAFT_REDIRECT(PCMGSetResidual, PCMGAccess_Graft<0, PetscInt, PetscErrorCode (*)(Mat, Vec, Vec, Vec), Mat>);
}

}  // namespace graft
