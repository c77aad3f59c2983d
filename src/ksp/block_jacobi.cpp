// Block Jacobi on views of the vectors' own storage, where PETSc would point its blocks into the host arrays.
#include <petscksp.h>

#include <array>

#include "ksp/preconditioners.hpp"
#include "ksp/wrapping.hpp"
#include "mat/types.hpp"
#include "vec/types.hpp"

namespace graft {
namespace {

enum class Way { plain, transposed, left_half, right_half };

struct Block {
  Handle<Vec, VecDestroy> x, y;
};

struct BlockViews {
  static constexpr const char* kName = "GraftBlockViews";

  std::array<Apply, 4> stock{};
  std::vector<std::unique_ptr<Block>> blocks;  // none if PETSc's own functions are to be used
};

// Makes a vector stand for a part of another, for a scope.
class Lent {
 public:
  Lent(Vec view, Vec whole, Index offset) : view_(view), own_(state_of(view)->span) {
    check(PetscObjectStateIncrease(header(view)));
    state_of(view)->span = state_of(whole)->span.part(offset, own_.size());
  }
  ~Lent() { state_of(view_)->span = own_; }
  Lent(const Lent&) = delete;
  Lent& operator=(const Lent&) = delete;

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

template <Way How>
PetscErrorCode PCApply_BJacobiGraft(PC pc, Vec x, Vec y) {
  return guarded([&] {
    const auto& views = attached<BlockViews>(pc);
    // With one block, PETSc's plain application shares the storage already.
    const std::size_t fewest = How == Way::plain ? 2 : 1;
    if (views.blocks.size() < fewest || state_of(x) == nullptr || state_of(y) == nullptr) {
      return check(views.stock[static_cast<std::size_t>(How)](pc, x, y));
    }
    check(VecSetErrorIfLocked(y, 3));
    check(PetscObjectStateIncrease(header(y)));
    KSP* ksp = nullptr;
    check(PCBJacobiGetSubKSP(pc, nullptr, nullptr, &ksp));
    Index offset = 0;
    for (const std::unique_ptr<Block>& block : views.blocks) {
      const Lent from(block->x, x, offset);
      const Lent to(block->y, y, offset);
      solve_block(pc, *ksp++, How, *block);
      offset += state_of(block->x)->span.size();
    }
  });
}

std::vector<std::unique_ptr<Block>> make_blocks(PC pc) {
  // The query is refused before the first set-up has ended.
  const auto was_called = std::exchange(pc->setupcalled, PETSC_TRUE);
  PetscInt count = 0;
  KSP* ksp = nullptr;
  const PetscErrorCode code = PCBJacobiGetSubKSP(pc, &count, nullptr, &ksp);
  pc->setupcalled = was_called;
  check(code);
  std::vector<std::unique_ptr<Block>> blocks;
  for (PetscInt b = 0; b < count; ++b) {
    Mat part = nullptr;
    check(KSPGetOperators(ksp[b], nullptr, &part));
    if (!is_sequential_graft(part)) return {};
    auto& block = *blocks.emplace_back(std::make_unique<Block>());
    check(MatCreateVecs(part, block.y.out(), block.x.out()));
    if (state_of(block.x) == nullptr) return {};
  }
  return blocks;
}

void set_up(PC pc, StockSetUp stock_setup) {
  check(stock_setup(pc));
  const bool ours = is_sequential_graft(pc->pmat) || is_parallel_graft(pc->pmat);
  if (!ours && pc->ops->apply != PCApply_BJacobiGraft<Way::plain>) return;
  auto& views = attached<BlockViews>(pc);
  views.blocks.clear();
  take_over(pc->ops->apply, PCApply_BJacobiGraft<Way::plain>, views.stock[0]);
  take_over(pc->ops->applytranspose, PCApply_BJacobiGraft<Way::transposed>, views.stock[1]);
  take_over(pc->ops->applysymmetricleft, PCApply_BJacobiGraft<Way::left_half>, views.stock[2]);
  take_over(pc->ops->applysymmetricright, PCApply_BJacobiGraft<Way::right_half>, views.stock[3]);
  views.blocks = make_blocks(pc);
}

}  // namespace

void wrap_block_jacobi() { wrap_setup<set_up>(PCBJACOBI); }

}  // namespace graft
