// PCJACOBI. PETSc looks for zeros in the inverted diagonal on the host, which moves that there and back at each change
// of the matrix. Graft looks first, on the device, and turns that search off when it would find nothing.
#include "mat/types.hpp"
#include "pc/blocks.hpp"
#include "petsc/frames.hpp"

namespace graft {
namespace {

// This is false if it cannot be told cheaply. It is not collective.
bool inverts_to_no_zero(Mat A) {
  if (A->assembled == PETSC_FALSE || A->rmap->rstart != A->cmap->rstart || A->rmap->n != A->cmap->n) return false;
  Mat block = works_on_device(A) && is_parallel(A) ? blocks_of(A).diagonal : A;
  if (!works_on_device(block) || device().info().shares_host_memory || !state_of(block).copies.has_plain()) {
    return false;
  }
  OwnedVec diagonal;
  PetscReal smallest = 0;
  check(MatCreateVecs(block, nullptr, diagonal.out()));
  check(MatGetDiagonal(block, diagonal));
  check(VecReciprocal(diagonal));
  check(VecAbs(diagonal));
  check(VecMin(diagonal, nullptr, &smallest));
  return smallest > 0;
}

// The diagonals are found by applying them, whatever their variant.
class Diagonals final : public BlockSolver {
  void update(Group& group, const std::vector<PC>& blocks) override {
    if (!sees_new_set_up(group, blocks)) return;
    std::vector<Scalar> values;
    for (PC pc : blocks) {
      std::vector<Scalar> own = applied(pc, std::vector(static_cast<std::size_t>(pc->pmat->rmap->n), Scalar(1)));
      values.empty() ? values.swap(own) : (void)values.insert(values.end(), own.begin(), own.end());
    }
    diagonal_ = group.gather<Scalar>(group.displacements_of(static_cast<std::int64_t>(values.size())),
                                     std::as_const(values).data());
  }

  void solve(Group& group, const Span* b, const Span* x, bool /*transposed*/) override {
    group.lead([&] {
      Operation operation("PCApply", b->size(), nullptr);
      operation.kind = StepKind::multiply;
      for (const Scalar* factor : {b->operand(Intent::read), diagonal_.data()})
        operation.term[operation.terms++] = {factor, 1};
      operation.out = x->operand(Intent::write);
      device().queue().push(operation);
    });
  }

  Buffer<Scalar> diagonal_;
};

// Has a bit for each part of the preconditioner that has been applied since it was new.
struct AppliedParts {
  static constexpr const char* kName = "GraftJacobi";
  unsigned bits = 0;
};

struct Jacobi : Kind {
  Jacobi() { std::tie(work, is_leaf) = std::pair(PcWork{1, false}, true); }

  bool depends_on_device(PC /*pc*/, bool /*has_met_set_up*/) const override { return true; }

  PetscErrorCode set_up(PC pc, StockSetUp stock) const override {
    return guarded([&] {
      PCJacobiType type = PC_JACOBI_DIAGONAL;
      PetscBool searches = PETSC_FALSE;
      check(PCJacobiGetType(pc, &type));
      check(PCJacobiGetFixDiagonal(pc, &searches));
      if (!pc->setupcalled) attached<AppliedParts>(pc) = {};
      if (pc->setupcalled && type == PC_JACOBI_DIAGONAL && searches == PETSC_TRUE && inverts_to_no_zero(pc->pmat))
        check(PCJacobiSetFixDiagonal(pc, PETSC_FALSE));
      const PetscErrorCode code = stock(pc);
      check(PCJacobiSetFixDiagonal(pc, searches));
      check(code);
    });
  }

  // PETSc puts off the first set-up until it is applied, and that must not be taken for iterating.
  PetscErrorCode apply(const Application& call) const override {
    return guarded([&] {
      unsigned& bits = attached<AppliedParts>(call.pc).bits;
      const unsigned part = 1U << static_cast<unsigned>(call.of);
      const bool is_first = (std::exchange(bits, bits | part) & part) == 0;
      const Frame frame(header(call.pc), is_first ? Phase::setting_up : Phase::outside);
      check(call.as_stock());
    });
  }

  std::unique_ptr<GroupForm> group_form() const override { return std::make_unique<BlocksForm>(); }
  std::unique_ptr<BlockSolver> block_solver() const override { return std::make_unique<Diagonals>(); }
};

}  // namespace

const Kind& jacobi_kind() { return the<Jacobi>(); }

}  // namespace graft
