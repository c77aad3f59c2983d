#include "pc/schwarz.hpp"

#include <petsc/private/pcasmimpl.h>

#include "ksp/inspection.hpp"
#include "pc/blocks.hpp"
#include "ksp/wrapping.hpp"
#include "mat/shared/operations.hpp"

namespace graft {
namespace {

std::vector<PetscInt> indices_of(IS is) {
  PetscInt count = 0;
  const PetscInt* list = nullptr;
  check(ISGetLocalSize(is, &count));
  check(ISGetIndices(is, &list));
  std::vector<PetscInt> copy(list, list + count);
  check(ISRestoreIndices(is, &list));
  return copy;
}

// ASM's way to its subdomains, and back, as matrices with a row for each of their points.
class Overlap {
 public:
  // All are collective.
  void update(SharedScope& scope, PC pc) {
    const PC_ASM& data = *static_cast<const PC_ASM*>(pc->data);
    const auto id = static_cast<double>(header(data.restriction)->id);
    if (watch_.sees_change(scope, {}, {id, static_cast<double>(data.type)})) ways_ = {};
  }

  void solve(Group& group, PC pc, BlockSolver& solver, const Span* b, const Span* x, bool transposed) {
    Way& way = ways_[transposed ? 1 : 0];
    if (!std::exchange(way.made, true)) {
      const PC_ASM& data = *static_cast<const PC_ASM*>(pc->data);
      select(group, pc, (data.type & (transposed ? PC_ASM_INTERPOLATE : PC_ASM_RESTRICT)) == 0, false, way.in);
      const bool keeps_overlap =
          data.type == (transposed ? PC_ASM_RESTRICT : PC_ASM_INTERPOLATE) && compat::kAsmCutsOneWay;
      select(group, pc, (data.type & (transposed ? PC_ASM_RESTRICT : PC_ASM_INTERPOLATE)) == 0,
             data.lprolongation != nullptr && !keeps_overlap, way.out);
      group.lead([&] {
        for (Span* span : {&b_, &x_}) *span = Span(std::make_shared<Mirror>(device(), way.in.rows()));
      });
    }
    way.in.multiply(group, false, [&] { return Product{b->operand(Intent::read), b_.operand(Intent::write)}; });
    solver.solve(group, &b_, &x_, transposed);
    way.out.multiply(group, true, [&] { return Product{x_.operand(Intent::read), x->operand(Intent::write)}; });
  }

 private:
  struct Way {
    bool made = false;
    GatheredMatrix in, out;
  };

  // A point may count only if it is the rank's own, and only if it is in its subdomain's core.
  static void select(Group& group, PC pc, bool only_own, bool only_core, GatheredMatrix& matrix) {
    const PC_ASM& data = *static_cast<const PC_ASM*>(pc->data);
    const PetscLayout layout = pc->pmat->rmap;
    std::vector<PetscInt> points;
    for (PetscInt d = 0; d < data.n_local_true; ++d) {
      std::vector<PetscInt> core = only_core ? indices_of(data.is_local[d]) : std::vector<PetscInt>();
      std::sort(core.begin(), core.end());
      for (const PetscInt point : indices_of(data.is[d])) {
        const bool own = point >= layout->rstart && point < layout->rend;
        const bool counts = (own || !only_own) && (!only_core || std::binary_search(core.begin(), core.end(), point));
        points.push_back(counts ? point : -1);
      }
    }
    matrix.select(group, points, layout);
  }

  Watch watch_;
  std::array<Way, 2> ways_;
  Span b_, x_;
};

// What is kept with a preconditioner from one solve to the next.
struct Kept {
  static constexpr const char* kName = "GraftSharedPC";

  std::array<Apply, 2> stock{};
  std::string block_type;
  std::unique_ptr<BlockSolver> solver;
  Overlap overlap;
};

template <bool Transposed>
PetscErrorCode PCApply_Shared(PC pc, Vec b, Vec x) {
  return guarded([&] {
    auto& kept = attached<Kept>(pc);
    SharedScope* scope = SharedScope::of(b);
    if (scope == nullptr) return check(kept.stock[Transposed ? 1 : 0](pc, b, x));
    const Span* from = span_of(scope->use(b, Intent::read));
    const Span* to = span_of(scope->use(x, Intent::write));
    has_type(pc, PCASM) ? kept.overlap.solve(scope->group(), pc, *kept.solver, from, to, Transposed)
                        : kept.solver->solve(scope->group(), from, to, Transposed);
    for (KSP block : block_solvers_of(pc)) {
      block->reason = KSP_CONVERGED_ITS;
      block->totalits += block->its = 1;
    }
  });
}

}  // namespace

SharedApplication::SharedApplication(SharedScope& scope, PC pc)
    : pc_(referenced<PCDestroy>(pc)), failed_before_(pc->failedreason) {
  std::vector<PC> blocks;
  for (KSP solver : block_solvers_of(pc)) blocks.push_back(solver->pc);
  if (is_point_jacobi(pc)) blocks = {pc};
  if (blocks.empty()) return;

  auto& kept = attached<Kept>(pc);
  if (std::exchange(kept.block_type, type_name(blocks[0])) != type_name(blocks[0]))
    kept.solver = BlockSolver::for_type_of(blocks[0]);
  kept.solver->update(scope, blocks);
  if (has_type(pc, PCASM)) kept.overlap.update(scope, pc);
  take_over(pc->ops->apply, PCApply_Shared<false>, kept.stock[0]);
  take_over(pc->ops->applytranspose, PCApply_Shared<true>, kept.stock[1]);
}

SharedApplication::~SharedApplication() {
  PC pc = pc_;
  (void)guarded([&] {
    if (pc->ops->apply == PCApply_Shared<false>) pc->ops->apply = attached<Kept>(pc).stock[0];
    if (pc->ops->applytranspose == PCApply_Shared<true>) pc->ops->applytranspose = attached<Kept>(pc).stock[1];
  });
}

void SharedApplication::forget_failure() const { pc()->failedreason = failed_before_; }

}  // namespace graft
