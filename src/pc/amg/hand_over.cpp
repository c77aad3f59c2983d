// The method that was asked for takes over from Graft's multigrid. It is built from the values that it would have had.
#include "pc/amg/request.hpp"
#include "pc/stand_in.hpp"
#include "ksp/supervision.hpp"
#include "ksp/inspection.hpp"
#include "petsc/type_name.hpp"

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

// Shows the PC an earlier matrix for its own lifetime.
class EarlierOperators : Immovable {
 public:
  EarlierOperators(PC pc, Mat earlier) : pc_(pc), mat_(pc->mat), pmat_(std::exchange(pc->pmat, earlier)) {
    if (mat_ == pmat_) pc->mat = earlier;
  }
  ~EarlierOperators() {
    pc_->mat = mat_;
    pc_->pmat = pmat_;
  }

 private:
  PC pc_;
  Mat mat_, pmat_;
};

// GAMG's smoothers take their diagonals and their eigenvalues when they are first applied.
void finish_smoothers(PC pc) {
  const SharedScope::Pause on_host;
  std::array<OwnedVec, 2> vectors;
  check(MatCreateVecs(pc->pmat, vectors[0].out(), vectors[1].out()));
  check(VecSet(vectors[1], 0));
  check(attached<Request>(pc).stock.apply(pc, vectors[1], vectors[0]));
}

// PCSetUp would skip a frozen PC, and note the wrong matrix.
void set_up_for(PC pc, const Snapshot& values, bool starts_anew, bool was_applied) {
  const PetscBool is_frozen = pc->reusepreconditioner;
  const bool is_present = all_ranks(comm_of(pc), values.is_of(pc->pmat));
  const Handle<Mat, MatDestroy> earlier = is_present ? Handle<Mat, MatDestroy>() : values.matrix(pc->pmat);
  {
    check(PCSetReusePreconditioner(pc, PETSC_FALSE));
    const EarlierOperators shown(pc, is_present ? pc->pmat : earlier);
    if (!starts_anew) point_finest_level_at_operators(pc);
    pc->flag = starts_anew ? DIFFERENT_NONZERO_PATTERN : SAME_NONZERO_PATTERN;
    check(PetscLogEventBegin(PC_SetUp, pc, nullptr, nullptr, nullptr));
    check(pc->ops->setup(pc));
    check(PetscLogEventEnd(PC_SetUp, pc, nullptr, nullptr, nullptr));
    pc->setupcalled = PETSC_TRUE;
    if (!is_present && was_applied && has_type(pc, PCGAMG)) finish_smoothers(pc);
  }
  if (!is_present) point_finest_level_at_operators(pc);
  check(PCSetReusePreconditioner(pc, is_frozen));
}

}  // namespace

void replay_earlier_set_ups(PC pc) {
  Request& request = attached<Request>(pc);
  const std::optional<Snapshot> first = std::exchange(request.first_missed, std::nullopt);
  request.last_missed.reset();
  if (!first || pc->flag != SAME_NONZERO_PATTERN || !keeps_interpolations(pc)) return;
  set_up_for(pc, *first, true, false);
  pc->flag = SAME_NONZERO_PATTERN;
}

void hand_over(PC pc, const std::string& reason) {
  Request& request = attached<Request>(pc);
  if (std::exchange(request.is_stock, true)) return;
  PcMultigrid::of(pc)->trouble = reason;
  // What the stock method needs of the device may be what these levels hold.
  drop_replaced_levels(pc);
  const std::optional<Snapshot> first = std::exchange(request.first_missed, std::nullopt);
  const Snapshot last = std::exchange(request.last_missed, std::nullopt).value();
  const bool has_two = first && any_rank(comm_of(pc), !first->is_same(last));
  if (has_two) set_up_for(pc, *first, true, false);
  set_up_for(pc, last, first && !has_two, request.was_applied);
  // GAMG chooses one of its operations as it makes its levels.
  if (request.is_served) start_serving(pc);
}

void give_way(PC pc, const std::string& reason) {
  stop_serving(pc);
  hand_over(pc, reason);
}

void drop_replaced_levels(PC pc) {
  const Request* request = Request::of(pc);
  if (request != nullptr && request->is_stock && request->is_served && !Supervision::is_in_use(pc)) stop_serving(pc);
}

}  // namespace graft
