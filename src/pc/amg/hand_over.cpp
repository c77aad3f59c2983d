// The method that was asked for takes over from Graft's multigrid. It is built from the values that it would have had.
#include "pc/amg/request.hpp"
#include "pc/multigrid.hpp"
#include "petsc/callers.hpp"
#include "petsc/frames.hpp"

namespace graft {
namespace {

// GAMG's finest level refers to the PC's matrices, and follows their values.
void point_finest_level_at_operators(PC pc) {
  const std::vector<PC_MG_Levels*> levels = levels_of(pc);
  if (levels.empty()) return;
  PC_MG_Levels& finest = *levels.back();
  for (KSP smoother : {finest.smoothd, finest.smoothu}) {
    if (smoother != nullptr) check(PCSetOperators(smoother->pc, pc->useAmat ? pc->mat : pc->pmat, pc->pmat));
  }
  check(MatDestroy(&finest.A));
}

// GAMG's smoothers take their diagonals and their eigenvalues when they are first applied.
void finish_smoothers(PC pc) {
  const SharedScope::Pause on_host;
  const Frame frame(header(pc));
  std::array<OwnedVec, 2> vectors;
  check(MatCreateVecs(pc->pmat, vectors[0].out(), vectors[1].out()));
  check(VecSet(vectors[1], 0));
  check(pc->ops->apply(pc, vectors[1], vectors[0]));
}

// Gives null if the PC's matrix still has those values, or if the device has lost them.
OwnedMat earlier_matrix(PC pc, const Snapshot& values) try {
  return all_ranks(comm_of(pc), values.is_of(pc->pmat)) ? OwnedMat() : values.matrix(pc->pmat);
} catch (const Error& failure) {
  if (!failure.has_remedy_on_host()) throw;
  return {};
}

}  // namespace

// PCSetUp would skip a frozen PC, and note the wrong matrix.
void Request::set_up_stock_for(const Snapshot& values, bool starts_anew, bool was_applied) {
  PC pc = pc_;
  const PetscBool is_frozen = pc->reusepreconditioner;
  const OwnedMat earlier = earlier_matrix(pc, values);
  {
    check(PCSetReusePreconditioner(pc, PETSC_FALSE));
    const ScopedValue pmat(pc->pmat, earlier != nullptr ? earlier : pc->pmat);
    const ScopedValue mat(pc->mat, pc->mat == pmat.before() ? pc->pmat : pc->mat);
    if (!starts_anew) point_finest_level_at_operators(pc);
    pc->flag = starts_anew ? DIFFERENT_NONZERO_PATTERN : SAME_NONZERO_PATTERN;
    check(PetscLogEventBegin(PC_SetUp, pc, nullptr, nullptr, nullptr));
    check(pc->ops->setup(pc));
    check(PetscLogEventEnd(PC_SetUp, pc, nullptr, nullptr, nullptr));
    pc->setupcalled = PETSC_TRUE;
    if (earlier != nullptr && was_applied && !levels_of(pc).empty()) finish_smoothers(pc);
  }
  if (earlier != nullptr) point_finest_level_at_operators(pc);
  check(PCSetReusePreconditioner(pc, is_frozen));
}

void Request::replay_earlier_set_ups() {
  const std::optional<Snapshot> first = std::exchange(first_missed_, std::nullopt);
  last_missed_.reset();
  if (!first || pc_->flag != SAME_NONZERO_PATTERN || !keeps_interpolations(pc_)) return;
  set_up_stock_for(*first, true, false);
  pc_->flag = SAME_NONZERO_PATTERN;
}

void Request::hand_over(const Blocker& why) {
  if (std::exchange(is_stock_, true)) return;
  trouble = why;
  // What the stock method needs of the device may be what these levels hold.
  after_solve();
  const std::optional<Snapshot> first = std::exchange(first_missed_, std::nullopt);
  const Snapshot last = std::exchange(last_missed_, std::nullopt).value();
  const bool has_two = first && any_rank(comm_of(pc_), !first->is_same(last));
  with_stock_operations([&] {
    if (has_two) set_up_stock_for(*first, true, false);
    set_up_stock_for(last, first && !has_two, was_applied_);
  });
}

void Request::give_way(const Blocker& why) {
  stop_serving();
  hand_over(why);
}

void Request::after_solve() {
  if (is_stock_ && is_served_ && token.use_count() == 1) stop_serving();
}

void Request::need_stock_levels() {
  // On several ranks the call may be one rank's alone, and then is a count that binds to nothing.
  if (is_put_off_ && size_of(comm_of(pc_)) == 1 && application_is_calling()) is_put_off_ = false;
  if (is_standing_in()) hand_over({Reason::levels_fetched, std::string("asked for the levels of ") + type_name(pc_)});
}

}  // namespace graft
