// Block Jacobi on views of the vectors' own storage, where PETSc would point its blocks into the host arrays.
#include "mat/types.hpp"
#include "pc/blocks.hpp"
#include "vec/device_scope.hpp"

namespace graft {
namespace {

struct Block {
  OwnedVec x, y;
};

struct BlockViews {
  static constexpr const char* kName = "GraftBlockViews";

  std::optional<std::vector<Block>> blocks;  // made on first use; none if PETSc's own functions are to be used
};

// Makes a vector stand for a part of another, until the result's end.
ScopedValue<Span> lend(Vec view, Vec whole, Index offset) {
  on_device(view);
  check(PetscObjectStateIncrease(header(view)));
  return {state_of(view)->span, state_of(whole)->span.part(offset, state_of(view)->span.size())};
}

void solve_block(const Application& call, KSP ksp, const Block& block) {
  if (call.is_half()) {
    const bool is_left = call.of == Application::Of::left_half;
    return check((is_left ? PCApplySymmetricLeft : PCApplySymmetricRight)(ksp->pc, block.x, block.y));
  }
  check((call.is_transposed() ? KSPSolveTranspose : KSPSolve)(ksp, block.x, block.y));
  check(KSPCheckSolve(ksp, call.pc, block.y));
}

std::vector<Block> make_blocks(const std::vector<Inner>& solvers, Vec model) {
  std::vector<Block> blocks;
  for (const Inner& solver : solvers) {
    Mat part = solver.pc->pmat;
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

struct BlockJacobi : Kind {
  BlockJacobi() { std::tie(inner_prefix, inner_role) = std::pair("sub", Role::block); }

  std::vector<Inner> inner(PC pc) const override {
    PetscInt count = 0;
    KSP* solvers = nullptr;
    if (pc->setupcalled) check(PCBJacobiGetSubKSP(pc, &count, nullptr, &solvers));
    return with_role(Role::block, solvers, count);
  }
  Blocker blocker(PC pc, bool is_shared) const override { return is_shared ? blocks_blocker(pc) : Blocker(); }

  PetscErrorCode set_up(PC pc, StockSetUp stock) const override {
    const PetscErrorCode code = stock(pc);
    return code != PETSC_SUCCESS ? code
                                 : guarded([&] { check(PetscObjectCompose(header(pc), BlockViews::kName, nullptr)); });
  }

  PetscErrorCode apply(const Application& call) const override {
    bool has_views = false;
    const PetscErrorCode code = guarded([&] {
      if (!(is_named(call.pc->pmat) || is_adoptable(call.pc->pmat)) || !on_device(call.b) || !on_device(call.x)) return;
      const std::vector<Inner> solvers = inner(call.pc);
      std::optional<std::vector<Block>>& blocks = attached<BlockViews>(call.pc).blocks;
      if (!blocks) blocks = make_blocks(solvers, call.b);
      // With one block, PETSc's plain application shares the storage already.
      has_views = blocks->size() >= (call.of == Application::Of::whole ? 2 : 1);
      if (!has_views) return;
      check(VecSetErrorIfLocked(call.x, 3));
      check(PetscObjectStateIncrease(header(call.x)));
      Index offset = 0;
      for (std::size_t k = 0; k < blocks->size(); ++k) {
        const Block& block = (*blocks)[k];
        const auto from = lend(block.x, call.b, offset);
        const auto to = lend(block.y, call.x, offset);
        solve_block(call, solvers[k].ksp, block);
        offset += state_of(block.x)->span.size();
      }
    });
    return code != PETSC_SUCCESS || has_views ? code : call.as_stock();
  }

  std::unique_ptr<GroupForm> group_form() const override { return std::make_unique<BlocksForm>(); }
};

}  // namespace

const Kind& block_jacobi_kind() { return the<BlockJacobi>(); }

}  // namespace graft
