// A request for GAMG, ML or hypre's BoomerAMG, which Graft's multigrid serves where it may.
#pragma once

#include "mat/subclass.hpp"
#include "pc/amg/pc_multigrid.hpp"
#include "pc/amg/snapshot.hpp"
#include "pc/amg/translation.hpp"

namespace graft {

class Request final : public PcMultigrid {
 public:
  // Gives a new PC of such a type its request, if the options allow that.
  static void watch(PC pc);
  // Graft's wrappers still find it if a type that derives from GAMG has given the PC another name.
  static Request* of(PC pc) { return dynamic_cast<Request*>(PcRecord::of(pc).stand_in.get()); }
  using PcMultigrid::PcMultigrid;

  void weigh() override;
  bool is_method() const override;
  Blocker why_not_method() const override;
  bool takes_set_up() override;
  bool takes_call(bool is_vouched_for) override;
  bool can_renew() const override { return !is_stock_ && PcMultigrid::can_renew(); }
  bool may_give_way() const override { return is_served_; }
  void give_way(const Blocker& why) override;
  void after_solve() override;

  // This is false once the stock method has levels as well, which take over when the solves under way have ended.
  bool is_standing_in() const { return is_served_ && !is_stock_; }
  // The program is about to look at the levels, or to change them.
  void need_stock_levels();

  // Makes a call that may read or replace the type's own operations.
  template <class Call>
  void with_stock_operations(Call call) {
    const bool showed_own = shows_own_;
    if (showed_own) exchange_operations();
    const ScopeExit again([&] {
      if (showed_own && is_served_) exchange_operations();
    });
    call();
  }

 private:
  Blocker translate(RequestOptions& given, amg::Settings& chosen) const;
  Blocker serve();
  bool serves_set_up();

  // These are in operations.cpp.
  void wrap_operations();
  void exchange_operations();
  void start_serving();
  void stop_serving();
  template <auto Operation, class... Arguments>
  static PetscErrorCode pass_on(PC pc, Arguments... arguments);
  struct Choosing;

  // These are in hand_over.cpp. The first sets the stock method up as it would be without Graft, for good. The second
  // does so for all but a set-up that is under way.
  void hand_over(const Blocker& why);
  void replay_earlier_set_ups();
  void set_up_stock_for(const Snapshot& values, bool starts_anew, bool was_applied);

  _PCOps stock_{};   // This has the type's own reset and setfromoptions.
  _PCOps hidden_{};  // This has the operations that apply and view, of whichever method the PC does not show.
  RequestOptions options_;
  std::optional<PetscInt> requested_levels_;  // of GAMG, before it overwrote that

  bool is_served_ = false;  // Graft's multigrid has levels.
  bool shows_own_ = false;  // The PC's table has its operations.
  bool is_stock_ = false;   // The stock method has taken over for good, though a solve may still be served.
  bool stock_has_levels_ = false;
  std::optional<CostEstimate> declined_;  // when it was last weighed
  bool is_put_off_ = false;               // The stock method has levels for that reason alone.
  bool has_fetching_program_ = false;

  // The stock method has missed these set-ups: the last, and the one from which GAMG would have kept its
  // interpolations, unless it has made those itself.
  std::optional<Snapshot> last_missed_, first_missed_;
  bool was_applied_ = false;  // since the last
};

// A request is served only if it is of such a type, and has so many rows.
bool is_multigrid_request(PC pc);
long fewest_rows_to_serve();
// Collective. Its set-up and its solve count as one iteration. There is none if the cost model has no say.
std::optional<CostEstimate> estimate_service(PC pc, const Machine& machine);
// Adds the options that the set-up would read, and finds the settings that they stand for. It returns what in the
// request or in the program keeps Graft's multigrid from serving.
Blocker translate(PC pc, bool has_fetching_program, std::optional<PetscInt> levels, RequestOptions& given,
                  amg::Settings& chosen);

// These are in level_access.cpp. The first wraps the composed functions that read levels, and the second redirects the
// others.
void wrap_level_functions(PC pc);
void redirect_level_access();
// Collective. Says whether the program may ask for GAMG's levels in a way that could not be answered.
bool may_fetch_levels_unanswered(PC pc);

void register_graftamg();

}  // namespace graft
