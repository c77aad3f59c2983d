// The solver type "graft": making a factor, its symbolic part, and leaving it to PETSc where that is better.
#include "graft.h"
#include "ksp/preconditioners.hpp"
#include "ksp/wrapping.hpp"
#include "mat/factor_mat.hpp"
#include "mat/state.hpp"
#include "mat/types.hpp"
#include "petsc/runtime.hpp"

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
  Handle<Mat, MatDestroy> F;
  check(MatGetFactor(A, MATSOLVERPETSC, type, F.out()));
  if (F != nullptr) name_solver(F);
  return F.release();
}

void become_stock(Mat F, Mat A) {
  Handle<Mat, MatDestroy> stock;
  *stock.out() = stock_factor(A, F->factortype);
  check(PetscInfo(A, "Graft leaves this factorization to PETSc, on the host\n"));
  check(MatHeaderReplace(F, stock.out()));
}

std::vector<Index> order_from(IS is, PetscInt size) {
  PetscInt count = size;
  const PetscInt* list = nullptr;
  if (is != nullptr) check(ISGetLocalSize(is, &count));
  if (count != size) {
    throw Error(Cause::bad_size,
                "the ordering has " + std::to_string(count) + " indices, for a size of " + std::to_string(size));
  }
  std::vector<Index> order(static_cast<std::size_t>(size));
  std::vector<bool> taken(order.size());
  bool permutes = true;
  if (is != nullptr) check(ISGetIndices(is, &list));
  for (PetscInt i = 0; i < size && permutes; ++i) {
    const PetscInt index = list != nullptr ? list[i] : i;
    permutes = index >= 0 && index < size && !taken[index];
    if (permutes) taken[index] = true;
    order[i] = static_cast<Index>(index);
  }
  if (is != nullptr) check(ISRestoreIndices(is, &list));
  if (!permutes) throw Error(Cause::wrong_state, "the ordering is not a permutation");
  return order;
}

FactorPlan plan_from(Mat A, IS rows, IS columns, const MatFactorInfo& info, bool symmetric) {
  FactorPlan plan{order_from(rows, A->rmap->n), order_from(columns, A->rmap->n),
                  static_cast<Index>(least<double>(info.levels, kMaxIndex)), symmetric};
  if (plan.rows == plan.columns && std::is_sorted(plan.rows.begin(), plan.rows.end())) {
    plan.rows = std::vector<Index>();
    plan.columns = std::vector<Index>();
  }
  return plan;
}

// False if F has become PETSc's own factor, which then also reports what is wrong with the matrix.
bool analyse(Mat F, Mat A, IS rows, IS columns, const MatFactorInfo& info) {
  const bool symmetric = F->factortype == MAT_FACTOR_ICC;
  delete static_cast<DeviceFactor*>(std::exchange(F->data, nullptr));
  F->assembled = PETSC_FALSE;
  const ProfilerRange range(device(), "GraftAnalyseFactor");
  const HostCsr matrix = host_csr(A);
  if (matrix.rows == matrix.columns) {
    auto data = std::make_unique<DeviceFactor>();
    data->factor = IncompleteFactor::analyse(device(), data->source.pattern(device(), matrix), matrix,
                                             plan_from(A, rows, columns, info, symmetric));
    if (data->factor) F->data = data.release();
  }
  if (F->data == nullptr) {
    become_stock(F, A);
    return false;
  }
  const double diagonal = symmetric ? matrix.rows : 0;
  F->info.fill_ratio_given = info.fill;
  F->info.fill_ratio_needed =
      matrix.rows == 0 ? 1 : (factor_of(F).nonzeros() + diagonal) / (matrix.nonzeros() + diagonal);
  (symmetric ? F->ops->choleskyfactornumeric : F->ops->lufactornumeric) = MatFactorNumeric_Graft;
  return true;
}

PetscErrorCode MatILUFactorSymbolic_Graft(Mat F, Mat A, IS rows, IS columns, const MatFactorInfo* info) {
  return guarded([&] {
    if (!analyse(F, A, rows, columns, *info)) check(F->ops->ilufactorsymbolic(F, A, rows, columns, info));
  });
}

PetscErrorCode MatICCFactorSymbolic_Graft(Mat F, Mat A, IS order, const MatFactorInfo* info) {
  return guarded([&] {
    if (!analyse(F, A, order, order, *info)) check(F->ops->iccfactorsymbolic(F, A, order, info));
  });
}

// PETSc's incomplete factors take a complete factorisation too.
PetscErrorCode MatLUFactorSymbolic_Graft(Mat F, Mat A, IS rows, IS columns, const MatFactorInfo* info) {
  return guarded([&] {
    become_stock(F, A);
    check(F->ops->lufactorsymbolic(F, A, rows, columns, info));
  });
}

PetscErrorCode MatCholeskyFactorSymbolic_Graft(Mat F, Mat A, IS order, const MatFactorInfo* info) {
  return guarded([&] {
    become_stock(F, A);
    check(F->ops->choleskyfactorsymbolic(F, A, order, info));
  });
}

PetscErrorCode MatDestroy_GraftFactor(Mat F) {
  delete static_cast<DeviceFactor*>(std::exchange(F->data, nullptr));
  return PetscObjectComposeFunction_Private(header(F), "MatFactorGetSolverType_C", nullptr);
}

Mat device_factor(Mat A, MatFactorType type) {
  Handle<Mat, MatDestroy> owner;
  check(MatCreate(comm_of(A), owner.out()));
  Mat F = owner;
  check(MatSetSizes(F, A->rmap->n, A->rmap->n, A->rmap->n, A->rmap->n));
  if (A->rmap->n == A->cmap->n) check(MatSetBlockSizesFromMats(F, A, A));
  check(PetscLayoutSetUp(F->rmap));
  check(PetscLayoutSetUp(F->cmap));
  check(PetscObjectChangeTypeName(header(F), MATSOLVERGRAFT));
  check(MatSetVecType(F, A->defaultvectype));
  check(PetscStrallocpy(MATORDERINGNATURAL, const_cast<char**>(&F->preferredordering[type])));
  F->factortype = type;
  F->canuseordering = PETSC_TRUE;
  F->preallocated = PETSC_TRUE;
  F->ops->destroy = MatDestroy_GraftFactor;
  F->ops->getinfo = MatGetInfo_GraftFactor;
  if (type == MAT_FACTOR_ICC) {
    F->ops->iccfactorsymbolic = MatICCFactorSymbolic_Graft;
    F->ops->choleskyfactorsymbolic = MatCholeskyFactorSymbolic_Graft;
  } else {
    F->ops->ilufactorsymbolic = MatILUFactorSymbolic_Graft;
    F->ops->lufactorsymbolic = MatLUFactorSymbolic_Graft;
  }
  name_solver(F);
  return owner.release();
}

PetscErrorCode MatGetFactor_Graft(Mat A, MatFactorType type, Mat* F) {
  return guarded([&] {
    // ICC does not conjugate, and PETSc has its own ways to say so.
    const bool refused = GRAFT_COMPLEX != 0 && type == MAT_FACTOR_ICC && A->hermitian == PETSC_BOOL3_TRUE &&
                         A->symmetric != PETSC_BOOL3_TRUE;
    *F = refused || keeps_petsc_kernels() ? stock_factor(A, type) : device_factor(A, type);
  });
}

// PCILU turns the shift "nonzero" into "inblocks" unless the matrix's type has exactly AIJ's name, so it is shown that.
void set_up_ilu(PC pc, StockSetUp stock_setup) {
  MatFactorShiftType shift = MAT_SHIFT_NONE;
  check(PCFactorGetShiftType(pc, &shift));
  if (shift != MAT_SHIFT_NONZERO || !is_sequential_graft(pc->pmat)) return check(stock_setup(pc));
  MatSolverType solver = nullptr;
  PetscBool in_place = PETSC_FALSE;
  check(PCFactorGetMatSolverType(pc, &solver));
  check(PCFactorGetUseInPlace(pc, &in_place));
  if (solver == nullptr && in_place == PETSC_FALSE) check(PCFactorSetMatSolverType(pc, MATSOLVERGRAFT));
  std::string plain = MATSEQAIJ;
  char* const name = std::exchange(header(pc->pmat)->type_name, plain.data());
  const PetscErrorCode code = stock_setup(pc);
  header(pc->pmat)->type_name = name;
  check(code);
}

}  // namespace

void register_factors() {
  // An exact match of the type makes a solver the default. Plain AIJ has PETSc's first, and gets this one by name.
  for (const char* matrix_type : {MATSEQAIJGRAFT, MATSEQAIJ}) {
    for (const MatFactorType type : {MAT_FACTOR_ILU, MAT_FACTOR_ICC}) {
      check(MatSolverTypeRegister(MATSOLVERGRAFT, matrix_type, type, MatGetFactor_Graft));
    }
  }
  wrap_setup<set_up_ilu>(PCILU);
}

}  // namespace graft
