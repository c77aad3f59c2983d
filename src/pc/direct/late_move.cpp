// A preconditioner's factor that was too little work to move at first is taken over once it has been used enough.
#include "mat/types.hpp"
#include "pc/direct/request.hpp"
#include "pc/weighing.hpp"

namespace graft {
namespace {

bool is_time_to_move(PC pc, MissedDirectGain& missed, double factorisations, double solves) {
  if (!missed.note(factorisations, solves)) return false;
  learn_rates(comm_of(pc));
  return missed.holds_on(rates_of(comm_of(pc)));
}

}  // namespace

DirectRequest* DirectRequest::missing_gain_in(PC pc) {
  auto* request = dynamic_cast<DirectRequest*>(direct_factor_in(pc));
  if (request == nullptr || !request->missed_) return nullptr;
  return complete_factor_of(pc)->factorerrortype == MAT_FACTOR_NOERROR ? request : nullptr;
}

// The package's own data stay in the Mat, and are destroyed with it.
bool DirectRequest::take_over(Mat F) {
  missed_.reset();
  if (F->schur != nullptr || !settings_->excess(nullptr).empty()) return false;
  stock_ops_ = *F->ops;
  was_preallocated_ = F->preallocated;
  is_declined_ = false;
  begin(F);
  return true;
}

void DirectRequest::before_set_up(PC pc) {
  DirectRequest* request = missing_gain_in(pc);
  if (request == nullptr) return;
  if (pc->flag != SAME_NONZERO_PATTERN) return request->missed_.reset();
  if (is_time_to_move(pc, request->missed_.value(), 1, 0)) request->take_over(complete_factor_of(pc));
}

void DirectRequest::after_set_up(PC pc) {
  const ScopedValue is_set_up(pc->setupcalled, PETSC_TRUE);
  if (DirectRequest* request = missing_gain_in(pc)) request->factored_ = versions_of(pc->pmat);
}

void DirectRequest::before_solves(PC pc, PetscInt count) {
  DirectRequest* request = missing_gain_in(pc);
  if (request == nullptr || request->factored_.empty() ||
      !is_time_to_move(pc, request->missed_.value(), 0, static_cast<double>(count)))
    return;
  // The values of a frozen factor may be gone. Then only the next set-up can move it.
  const Versions factored = std::exchange(request->factored_, {});
  if (any_rank(comm_of(pc), !is_adoptable(pc->pmat) || factored != versions_of(pc->pmat))) return;
  const OutsideScopes on_host;
  const Timing setting_up(Timed::set_up);
  Mat F = complete_factor_of(pc);
  if (request->take_over(F) && !request->factor_on_device(F, pc->pmat)) request->decline(F, Blocker(request->trouble));
}

}  // namespace graft
