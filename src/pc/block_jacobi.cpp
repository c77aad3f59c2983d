// Block Jacobi on views of the vectors' own storage, where PETSc would point its blocks into the host arrays.
#include <petscksp.h>

#include <array>

#include "pc/amg/rule.hpp"
#include "ksp/preconditioners.hpp"
#include "ksp/wrapping.hpp"
#include "mat/types.hpp"
#include "vec/device_scope.hpp"

namespace graft {
namespace {

enum class Way { plain, transposed, left_half, right_half };

struct Block {
  Handle<Vec, VecDestroy> x, y;
};

struct BlockViews {
  static constexpr const char* kName = "GraftBlockViews";

  std::array<Apply, 4> stock{};
  std::optional<std::vector<Block>> blocks;  // made on first use; none if PETSc's own functions are to be used
};

// Makes a vector stand for a part of another, for a scope.
class Lent : Immovable {
 public:
  Lent(Vec view, Vec whole, Index offset) : view_(view), own_(state_of(view)->span) {
    check(PetscObjectStateIncrease(header(view)));
    state_of(view)->span = state_of(whole)->span.part(offset, own_.size());
  }
  ~Lent() { state_of(view_)->span = own_; }

 private:
  Vec view_;
  Span own_;
};

void solve_block(PC pc, KSP ksp, Way way, const Block& block) {
  if (way == Way::plain || way == Way::transposed) {
    check((way == Way::plain ? KSPSolve : KSPSolveTranspose)(ksp, block.x, block.y));
    check(KSPCheckSolve(ksp, pc, block.y));
    return;
  }
  PC inner = nullptr;
  check(KSPGetPC(ksp, &inner));
  check((way == Way::left_half ? PCApplySymmetricLeft : PCApplySymmetricRight)(inner, block.x, block.y));
}

std::vector<Block> make_blocks(PC pc, Vec model) {
  PetscInt count = 0;
  KSP* ksp = nullptr;
  check(PCBJacobiGetSubKSP(pc, &count, nullptr, &ksp));
  std::vector<Block> blocks;
  for (PetscInt b = 0; b < count; ++b) {
    Mat part = nullptr;
    check(KSPGetOperators(ksp[b], nullptr, &part));
    if (!works_on_device(part) || is_parallel(part)) return {};
    Block& block = blocks.emplace_back();
    const Index rows = to_index(part->rmap->n, "rows");
    Handle<PetscLayout, PetscLayoutDestroy> layout;
    check(PetscLayoutCreateFromSizes(PETSC_COMM_SELF, rows, rows, PetscAbs(part->rmap->bs), layout.out()));
    for (Vec* view : {block.x.out(), block.y.out()}) {
      *view = create_view(model, layout, false, Span(std::make_shared<Mirror>(device(), rows)));
    }
  }
  return blocks;
}

template <Way How>
PetscErrorCode PCApply_BJacobiGraft(PC pc, Vec x, Vec y) {
  const Applying marked(pc);
  return guarded([&] {
    auto& views = attached<BlockViews>(pc);
    const auto as_stock = [&] { check(views.stock[static_cast<std::size_t>(How)](pc, x, y)); };
    if (!on_device(x) || !on_device(y)) return as_stock();
    if (!views.blocks) views.blocks = make_blocks(pc, x);
    // With one block, PETSc's plain application shares the storage already.
    if (views.blocks->size() < (How == Way::plain ? 2 : 1)) return as_stock();
    check(VecSetErrorIfLocked(y, 3));
    check(PetscObjectStateIncrease(header(y)));
    KSP* ksp = nullptr;
    check(PCBJacobiGetSubKSP(pc, nullptr, nullptr, &ksp));
    Index offset = 0;
    for (const Block& block : *views.blocks) {
      for (Vec view : {static_cast<Vec>(block.x), static_cast<Vec>(block.y)}) on_device(view);
      const Lent from(block.x, x, offset);
      const Lent to(block.y, y, offset);
      solve_block(pc, *ksp++, How, block);
      offset += state_of(block.x)->span.size();
    }
  });
}

void set_up(PC pc, StockSetUp stock_setup) {
  check(stock_setup(pc));
  if (!is_named(pc->pmat) && !is_adoptable(pc->pmat) && pc->ops->apply != PCApply_BJacobiGraft<Way::plain>) return;
  auto& views = attached<BlockViews>(pc);
  views.blocks.reset();
  take_over(pc->ops->apply, PCApply_BJacobiGraft<Way::plain>, views.stock[0]);
  take_over(pc->ops->applytranspose, PCApply_BJacobiGraft<Way::transposed>, views.stock[1]);
  take_over(pc->ops->applysymmetricleft, PCApply_BJacobiGraft<Way::left_half>, views.stock[2]);
  take_over(pc->ops->applysymmetricright, PCApply_BJacobiGraft<Way::right_half>, views.stock[3]);
}

}  // namespace

void wrap_block_jacobi() { wrap_setup<set_up>(PCBJACOBI); }

}  // namespace graft
