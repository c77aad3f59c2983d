// PETSc's own incomplete factor of a stock matrix, which goes to the device if it is made in a DeviceScope.
#include "comm/group.hpp"
#include "mat/block_storage.hpp"
#include "mat/factor_mat.hpp"
#include "mat/types.hpp"
#include "petsc/hooks.hpp"

namespace graft {
namespace {

// Each symbolic factorisation starts from PETSc's empty factor.
void make_stock_again(Mat F) {
  const DeviceFactor* data = device_factor_of(F);
  if (data == nullptr) return;
  *F->ops = *data->stock_ops;
  F->assembled = PETSC_FALSE;
  check(PetscObjectCompose(header(F), DeviceFactor::kName, nullptr));
}

template <auto Symbolic, class... Arguments>
PetscErrorCode MatFactorSymbolic_Stock(Mat F, Arguments... arguments) {
  return guarded([&] {
    make_stock_again(F);
    check((F->ops[0].*Symbolic)(F, arguments...));
  });
}

// The factor has no arrays on the host, so none of PETSc's operations that read them may stay.
bool adopt_factor(Mat F, Mat A, IS rows, IS columns, const MatFactorInfo& info) {
  if (may_be_gathered() || is_block_matrix(A)) keep_stock_plan(F, rows, columns, info);
  if (!is_adoptable(A) || !works_on_device(A) || F->assembled == PETSC_TRUE) return false;
  DeviceFactor* data = nullptr;
  unless_failed([&] {
    Group::require_working();
    data = analyse_factor(F, A, rows, columns, info);
  });
  if (data == nullptr) return false;
  const _MatOps& stock = data->stock_ops.emplace(*F->ops);
  if (is_block_matrix(A)) check(MatSetBlockSize(F, A->rmap->bs));
  check(PetscLayoutSetUp(F->rmap));
  check(PetscLayoutSetUp(F->cmap));
  F->preallocated = PETSC_TRUE;
  _MatOps& ops = *F->ops = _MatOps{};
  ops.destroy = stock.destroy;
  ops.getinfo = MatGetInfo_GraftFactor;
  if (F->factortype == MAT_FACTOR_ICC) {
    ops.iccfactorsymbolic = MatFactorSymbolic_Stock<&_MatOps::iccfactorsymbolic>;
    ops.choleskyfactorsymbolic = MatFactorSymbolic_Stock<&_MatOps::choleskyfactorsymbolic>;
  } else {
    ops.ilufactorsymbolic = MatFactorSymbolic_Stock<&_MatOps::ilufactorsymbolic>;
    ops.lufactorsymbolic = MatFactorSymbolic_Stock<&_MatOps::lufactorsymbolic>;
  }
  install_numeric(F);
  return true;
}

struct Analysing {
  template <class Function>
  static PetscErrorCode call(Function stock, Mat F, Mat A, IS rows, IS columns, const MatFactorInfo* info) {
    return guarded([&] {
      if (!adopt_factor(F, A, rows, columns, *info)) check(stock(F, A, rows, columns, info));
    });
  }
  template <class Function>
  static PetscErrorCode call(Function stock, Mat F, Mat A, IS order, const MatFactorInfo* info) {
    return guarded([&] {
      if (!adopt_factor(F, A, order, order, *info)) check(stock(F, A, order, info));
    });
  }
};

constexpr std::array kTypes{MATSEQAIJ, MATSEQBAIJ, MATSEQSBAIJ};

// The application may hold the factor long before a solve decides where it is to be.
struct GettingFactor {
  template <class Function>
  static PetscErrorCode call(Function stock, Mat A, MatFactorType type, Mat* F) {
    const PetscErrorCode code = stock(A, type, F);
    if (code != PETSC_SUCCESS || *F == nullptr || !is_adoptable(A)) return code;
    _MatOps& ops = *(*F)->ops;
    type == MAT_FACTOR_ICC ? wrap_stock<Analysing, kTypes.size()>(ops.iccfactorsymbolic)
                           : wrap_stock<Analysing, kTypes.size()>(ops.ilufactorsymbolic);
    return code;
  }
};

}  // namespace

void register_adoptable_factors() {
  for (const MatType matrix : kTypes) {
    for (const MatFactorType type : {MAT_FACTOR_ILU, MAT_FACTOR_ICC}) {
      PetscErrorCode (*get)(Mat, MatFactorType, Mat*) = nullptr;
      check(MatSolverTypeGet(MATSOLVERPETSC, matrix, type, nullptr, nullptr, &get));
      wrap_any<GettingFactor, kTypes.size()>(get);
      if (get != nullptr) check(MatSolverTypeRegister(MATSOLVERPETSC, matrix, type, get));
    }
  }
}

}  // namespace graft
