// PETSc's Jacobi looks for zeros in the inverted diagonal on the host, which moves it there and back at each change of
// the matrix. Graft looks first, on the device, and turns that search off when it would find nothing.
#include "ksp/preconditioners.hpp"
#include "ksp/wrapping.hpp"
#include "mat/state.hpp"
#include "mat/types.hpp"
#include "petsc/fallbacks.hpp"

namespace graft {
namespace {

// False if that cannot be told cheaply. Not collective.
bool inverts_to_no_zero(Mat A) {
  if (A->assembled == PETSC_FALSE || A->rmap->rstart != A->cmap->rstart || A->rmap->n != A->cmap->n) return false;
  Mat block = works_on_device(A) && is_parallel(A) ? blocks_of(A).diagonal : A;
  if (!works_on_device(block) || device().info().shares_host_memory || !state_of(block).copies.has_plain()) {
    return false;
  }
  Handle<Vec, VecDestroy> diagonal;
  PetscReal smallest = 0;
  check(MatCreateVecs(block, nullptr, diagonal.out()));
  check(MatGetDiagonal(block, diagonal));
  check(VecReciprocal(diagonal));
  check(VecAbs(diagonal));
  check(VecMin(diagonal, nullptr, &smallest));
  return smallest > 0;
}

// Jacobi puts off its first set-up until it is applied, and that must not be taken for iterating.
template <Apply _PCOps::*Operation>
void excuse_first_application(PC jacobi) {
  static Apply own = nullptr;
  static constexpr Apply kFirst = [](PC pc, Vec x, Vec y) {
    const InPhase phase(Phase::setting_up);
    pc->ops[0].*Operation = own;
    return own(pc, x, y);
  };
  take_over(jacobi->ops[0].*Operation, kFirst, own);
}

void set_up(PC pc, StockSetUp stock) {
  if (!pc->setupcalled) {
    excuse_first_application<&_PCOps::apply>(pc);
    excuse_first_application<&_PCOps::applytranspose>(pc);
    excuse_first_application<&_PCOps::applysymmetricleft>(pc);
    excuse_first_application<&_PCOps::applysymmetricright>(pc);
  }
  PCJacobiType type = PC_JACOBI_DIAGONAL;
  PetscBool searches = PETSC_FALSE;
  check(PCJacobiGetType(pc, &type));
  check(PCJacobiGetFixDiagonal(pc, &searches));
  // The first set-up leaves all to the first application.
  if (!pc->setupcalled || type != PC_JACOBI_DIAGONAL || searches == PETSC_FALSE || !inverts_to_no_zero(pc->pmat)) {
    return check(stock(pc));
  }
  check(PCJacobiSetFixDiagonal(pc, PETSC_FALSE));
  const PetscErrorCode code = stock(pc);
  check(PCJacobiSetFixDiagonal(pc, PETSC_TRUE));
  check(code);
}

}  // namespace

void wrap_jacobi() { wrap_setup<set_up>(PCJACOBI); }

}  // namespace graft
