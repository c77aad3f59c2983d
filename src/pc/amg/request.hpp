// What Graft keeps with a PC of a type that its multigrid may stand in for. This is for the files of this folder.
#pragma once

#include "pc/amg/snapshot.hpp"
#include "pc/amg/translation.hpp"
#include "ksp/prospect.hpp"
#include "ksp/wrapping.hpp"
#include "mat/aliases.hpp"

namespace graft {

struct Request {
  static constexpr const char* kName = "GraftRequest";

  // Null unless the PC has one of the two types.
  static Request* of(PC pc);

  _PCOps stock{};  // the type's own operations, where Graft's have taken their place
  std::map<std::string, void (*)()> composed;
  RequestOptions options;

  bool is_served = false;            // Graft's multigrid has levels, and its operations are the PC's
  bool is_stock = false;             // the stock method has taken over for good, though a solve may still be served
  std::optional<Prospect> declined;  // when it was last weighed
  bool is_put_off = false;           // the stock method has levels for that reason alone
  bool has_fetching_program = false;

  // The set-ups that the stock method has missed: the last, and the one from which GAMG would have kept its
  // interpolations, unless it has made those itself.
  std::optional<Snapshot> last_missed, first_missed;
  bool was_applied = false;  // since the last
  bool stock_has_levels = false;
};

template <class... Arguments>
PetscErrorCode call_stock(PC pc, const char* name, Arguments... arguments) {
  const auto function = attached<Request>(pc).composed.at(name);
  return reinterpret_cast<PetscErrorCode (*)(PC, Arguments...)>(function)(pc, arguments...);
}

// In application.cpp. These put Graft's operations in the PC's table, and take them out with its levels.
void start_serving(PC pc);
void stop_serving(PC pc);

// In hand_over.cpp. The first is collective: it sets the stock method up as it would be without Graft, for good.
// Graft's levels stay until the solves that have used them end. The second does so for all but a set-up that is under
// way.
void hand_over(PC pc, const std::string& reason);
void replay_earlier_set_ups(PC pc);

// In level_access.cpp: the wrappers of composed functions that read levels, and the redirects of the others.
std::vector<NamedFunction> level_functions();
void redirect_level_access();
// Collective. Whether the program may ask for GAMG's levels in a way that could not be answered.
bool may_fetch_levels_unanswered(PC pc);

}  // namespace graft
