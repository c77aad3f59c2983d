// Point-block Jacobi, with blocks of one size or of several. PETSc inverts them, and the device multiplies.
#include "mat/types.hpp"
#include "pc/blocks.hpp"
#include "precond/block_diagonal.hpp"
#include "vec/call.hpp"

namespace graft {
namespace {

struct Inverses {
  static constexpr const char* kName = "GraftInverseBlocks";
  std::optional<BlockDiagonal> blocks;
};

BlockDiagonal invert_equal_blocks(Mat A) {
  const PetscScalar* values = nullptr;
  PetscInt size = 0;
  check(MatInvertBlockDiagonal(A, &values));
  check(MatGetBlockSize(A, &size));
  return {device(), to_index(A->rmap->n, "rows"), static_cast<Index>(size), scalars(values),
          preconditioner_precision()};
}

BlockDiagonal invert_variable_blocks(Mat A) {
  PetscInt count = 0;
  const PetscInt* given = nullptr;
  check(MatGetVariableBlockSizes(A, &count, &given));
  const std::vector<HostIndex> sizes(given, given + count);
  std::vector<Scalar> values(BlockDiagonal::values_for(sizes));
  check(MatInvertVariableBlockDiagonal(A, count, given, petsc_scalars(values.data())));
  return {device(), sizes, values.data(), preconditioner_precision()};
}

// The inverses are found by applying them.
class SmallBlocks final : public BlockSolver {
  void update(Group& group, const std::vector<PC>& blocks) override {
    if (!sees_new_set_up(group, blocks)) return;
    OwnedCsr matrix;
    for (PC pc : blocks) add_blocks(pc, matrix);
    inverses_.update(group, LocalRows::block(matrix.view()));
  }

  void solve(Group& group, const Span* b, const Span* x, bool transposed) override {
    const ScopedValue rounded(current_usage, {preconditioner_precision()});
    inverses_.multiply(group, transposed, [&] { return Product{b->operand(Intent::read), x->operand(Intent::write)}; });
  }

  static void add_blocks(PC pc, OwnedCsr& matrix) {
    const PetscInt rows = pc->pmat->rmap->n;
    const PetscInt size = PetscAbs(pc->pmat->rmap->bs);
    std::vector<HostIndex> sizes(static_cast<std::size_t>(rows / size), size);
    if (has_type(pc, PCVPBJACOBI)) sizes.assign(pc->pmat->bsizes, pc->pmat->bsizes + pc->pmat->nblocks);
    std::vector<Scalar> values(BlockDiagonal::values_for(sizes));
    const HostIndex largest = sizes.empty() ? 0 : *std::max_element(sizes.begin(), sizes.end());
    for (HostIndex j = 0; !all_ranks(comm_of(pc), j >= largest); ++j) {
      std::vector<Scalar> column;
      for (const HostIndex count : sizes) {
        for (HostIndex i = 0; i < count; ++i) column.emplace_back(i == j ? 1 : 0);
      }
      column = applied(pc, column);
      auto from = column.begin();
      auto to = values.begin();
      for (const HostIndex count : sizes) {
        if (j < count) std::copy_n(from, count, to + j * count);
        from += count;
        to += count * count;
      }
    }
    append_dense_blocks(matrix, sizes, values.data());
  }

  GatheredMatrix inverses_;
};

struct PointBlockJacobi : Kind {
  PointBlockJacobi() { std::tie(work, is_leaf) = std::pair(PcWork{1, false}, true); }

  Blocker blocker(PC pc, bool is_shared) const override {
    const auto* inverses = attachment<Inverses>(header(pc), Inverses::kName);
    const bool is_ready = is_shared || !pc->setupcalled || (inverses != nullptr && inverses->blocks);
    return is_ready ? Blocker() : Blocker{Reason::set_up_on_host};
  }

  PetscErrorCode set_up(PC pc, StockSetUp stock) const override {
    return guarded([&] {
      check(stock(pc));
      std::optional<BlockDiagonal>& blocks = attached<Inverses>(pc).blocks;
      blocks.reset();
      if (!works_on_device(pc->pmat) || keeps_petsc_kernels()) return;
      const auto invert = has_type(pc, PCPBJACOBI) ? invert_equal_blocks : invert_variable_blocks;
      unless_failed([&] { blocks.emplace(invert(pc->pmat)); }, is_named(pc->pmat));
    });
  }

  PetscErrorCode apply(const Application& one) const override {
    return device_call("PCApply", [&](Call& call) {
      const std::optional<BlockDiagonal>& blocks = attached<Inverses>(one.pc).blocks;
      call.will_write(one.x);
      if (one.is_half() || !on_device(one.b) || !blocks) return check(one.as_stock());
      const Scalar* from = call.direct(one.b, blocks->rows(), Intent::read);
      blocks->multiply(from, call.direct(one.x, blocks->rows(), Intent::write), one.is_transposed());
      check(PetscLogFlops(2.0 * static_cast<double>(blocks->values()) - blocks->rows()));
    });
  }

  std::unique_ptr<GroupForm> group_form() const override { return std::make_unique<BlocksForm>(); }
  std::unique_ptr<BlockSolver> block_solver() const override { return std::make_unique<SmallBlocks>(); }
};

}  // namespace

const Kind& point_block_jacobi_kind() { return the<PointBlockJacobi>(); }

}  // namespace graft
