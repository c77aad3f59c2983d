// Point-block Jacobi, with blocks of one size or of several. PETSc inverts them, and the device multiplies.
#include <array>

#include "ksp/preconditioners.hpp"
#include "ksp/wrapping.hpp"
#include "mat/types.hpp"
#include "mat/usage.hpp"
#include "precond/block_diagonal.hpp"
#include "vec/call.hpp"

namespace graft {
namespace {

struct Inverses {
  static constexpr const char* kName = "GraftInverseBlocks";

  std::array<Apply, 2> stock{};
  std::optional<BlockDiagonal> blocks;
};

template <bool Transposed>
PetscErrorCode PCApply_PBJacobiGraft(PC pc, Vec x, Vec y) {
  return device_call("PCApply", [&](Call& call) {
    const auto& inverses = attached<Inverses>(pc);
    if (!inverses.blocks || !on_device(x)) return check(inverses.stock[Transposed ? 1 : 0](pc, x, y));
    const BlockDiagonal& blocks = *inverses.blocks;
    const Scalar* from = call.direct(x, blocks.rows(), Intent::read);
    blocks.multiply(from, call.direct(y, blocks.rows(), Intent::write), Transposed);
    check(PetscLogFlops(2.0 * static_cast<double>(blocks.values()) - blocks.rows()));
  });
}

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

template <BlockDiagonal (*Invert)(Mat)>
void set_up(PC pc, StockSetUp stock_setup) {
  check(stock_setup(pc));
  const bool ours = works_on_device(pc->pmat) && !keeps_petsc_kernels();
  if (!ours && pc->ops->apply != PCApply_PBJacobiGraft<false>) return;
  auto& inverses = attached<Inverses>(pc);
  inverses.blocks.reset();
  take_over(pc->ops->apply, PCApply_PBJacobiGraft<false>, inverses.stock[0]);
  take_over(pc->ops->applytranspose, PCApply_PBJacobiGraft<true>, inverses.stock[1]);
  if (ours) inverses.blocks.emplace(Invert(pc->pmat));
}

}  // namespace

bool has_blocks_on_device(PC pc) {
  const auto* inverses = attachment<Inverses>(header(pc), Inverses::kName);
  return inverses != nullptr && inverses->blocks;
}

void wrap_point_block_jacobi() {
  wrap_setup<set_up<invert_equal_blocks>>(PCPBJACOBI);
  wrap_setup<set_up<invert_variable_blocks>>(PCVPBJACOBI);
}

}  // namespace graft
