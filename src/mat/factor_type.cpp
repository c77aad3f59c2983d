// The solver type "graft": making a factor, and leaving it to PETSc where that is better.
#include "graft.h"
#include "mat/factor_mat.hpp"
#include "mat/types.hpp"

namespace graft {
namespace {

PetscErrorCode MatFactorGetSolverType_Graft(Mat /*F*/, MatSolverType* type) {
  *type = MATSOLVERGRAFT;
  return PETSC_SUCCESS;
}

// A preconditioner refuses a factor whose solver is not the one that was asked for.
void name_solver(Mat F) {
  check(PetscFree(F->solvertype));
  check(PetscStrallocpy(MATSOLVERGRAFT, &F->solvertype));
  check(PetscObjectComposeFunction(header(F), "MatFactorGetSolverType_C", MatFactorGetSolverType_Graft));
}

Mat stock_factor(Mat A, MatFactorType type) {
  OwnedMat F;
  check(MatGetFactor(A, MATSOLVERPETSC, type, F.out()));
  if (F != nullptr) name_solver(F);
  return F.release();
}

void become_stock(Mat F, Mat A) {
  OwnedMat stock;
  *stock.out() = stock_factor(A, F->factortype);
  check(PetscInfo(A, "Graft leaves this factorization to PETSc, on the host\n"));
  check(MatHeaderReplace(F, stock.out()));
}

PetscErrorCode MatILUFactorSymbolic_Graft(Mat F, Mat A, IS rows, IS columns, const MatFactorInfo* info) {
  return guarded([&] {
    if (analyse_factor(F, A, rows, columns, *info) != nullptr) return install_numeric(F);
    become_stock(F, A);
    check(F->factortype == MAT_FACTOR_ICC ? F->ops->iccfactorsymbolic(F, A, rows, info)
                                          : F->ops->ilufactorsymbolic(F, A, rows, columns, info));
  });
}

// PETSc's incomplete factors take a complete factorisation too.
template <auto Symbolic, class... Rest>
PetscErrorCode MatCompleteSymbolic_Graft(Mat F, Mat A, Rest... rest) {
  return guarded([&] {
    become_stock(F, A);
    check((F->ops[0].*Symbolic)(F, A, rest...));
  });
}

PetscErrorCode MatDestroy_GraftFactor(Mat F) {
  return PetscObjectComposeFunction_Private(header(F), "MatFactorGetSolverType_C", nullptr);
}

Mat device_factor(Mat A, MatFactorType type) {
  OwnedMat owner = bare_factor(A, type);
  Mat F = owner;
  check(PetscStrallocpy(MATORDERINGNATURAL, const_cast<char**>(&F->preferredordering[type])));
  F->canuseordering = PETSC_TRUE;
  F->ops->getinfo = MatGetInfo_GraftFactor;
  if (type == MAT_FACTOR_ICC) {
    F->ops->iccfactorsymbolic = [](Mat of, Mat A, IS order, const MatFactorInfo* info) {
      return MatILUFactorSymbolic_Graft(of, A, order, order, info);
    };
    F->ops->choleskyfactorsymbolic = MatCompleteSymbolic_Graft<&_MatOps::choleskyfactorsymbolic>;
  } else {
    F->ops->ilufactorsymbolic = MatILUFactorSymbolic_Graft;
    F->ops->lufactorsymbolic = MatCompleteSymbolic_Graft<&_MatOps::lufactorsymbolic>;
  }
  return owner.release();
}

PetscErrorCode MatGetFactor_Graft(Mat A, MatFactorType type, Mat* F) {
  return guarded([&] {
    // ICC does not conjugate, and PETSc has its own ways to say so.
    const bool refused = type == MAT_FACTOR_ICC && is_only_hermitian(A);
    *F = refused || keeps_petsc_kernels() ? stock_factor(A, type) : device_factor(A, type);
  });
}

}  // namespace

OwnedMat bare_factor(Mat A, MatFactorType type) {
  OwnedMat owner;
  check(MatCreate(comm_of(A), owner.out()));
  Mat F = owner;
  check(MatSetSizes(F, A->rmap->n, A->rmap->n, A->rmap->N, A->rmap->N));
  if (A->rmap->N == A->cmap->N) check(MatSetBlockSizes(F, PetscAbs(A->rmap->bs), PetscAbs(A->rmap->bs)));
  check(PetscLayoutSetUp(F->rmap));
  check(PetscLayoutSetUp(F->cmap));
  check(PetscObjectChangeTypeName(header(F), MATSOLVERGRAFT));
  check(MatSetVecType(F, A->defaultvectype));
  F->factortype = type;
  F->preallocated = PETSC_TRUE;
  F->ops->destroy = MatDestroy_GraftFactor;
  name_solver(F);
  return owner;
}

void register_factors() {
  // A request by name takes the first type that its matrix's begins with, which has the complete factors too. Without a
  // name, an exact match comes first, so incomplete factors are the default for a named matrix.
  for (const char* matrix_type : {MATSEQAIJ, MATSEQAIJGRAFT}) {
    for (const MatFactorType type : {MAT_FACTOR_ILU, MAT_FACTOR_ICC}) {
      check(MatSolverTypeRegister(MATSOLVERGRAFT, matrix_type, type, MatGetFactor_Graft));
    }
  }
}

}  // namespace graft
