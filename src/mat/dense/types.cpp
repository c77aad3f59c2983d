// The dense types: making them, and converting to and from them.
#include "mat/types.hpp"

#include <string_view>

#include "comm/group.hpp"
#include "graft.h"
#include "mat/dense/dense.hpp"
#include "petsc/hooks.hpp"
#include "petsc/type_name.hpp"

namespace graft {
namespace {

using Kind = Subclass;

Kind sequential{MATSEQDENSEGRAFT, MATSEQDENSE, false};
Kind parallel{MATMPIDENSEGRAFT, MATMPIDENSE, true};

void graft(Mat A, Kind& kind);

template <Kind& Of>
PetscErrorCode MatDestroy_DenseGraft(Mat A) {
  return guarded([&] {
    if (!Of.parallel) {
      require_nothing_lent(A);
      hand_back(A);
    }
    delete static_cast<DenseState*>(std::exchange(A->spptr, nullptr));
    Of.destroy(A);
  });
}

// By its operations if it is Graft's, since it bears its parent's name at times.
Kind& kind_of(Mat A) {
  if (is_dense_graft(A)) return A->ops->destroy == MatDestroy_DenseGraft<parallel> ? parallel : sequential;
  return is_parallel(A) ? parallel : sequential;
}

void ungraft(Mat A) {
  const Kind& kind = kind_of(A);
  kind.parallel ? ungraft(local_rows(A)) : leave_values_to_parent(A);
  delete static_cast<DenseState*>(std::exchange(A->spptr, nullptr));
  kind.leave(A);
}

// From stock dense or AIJ.
PetscErrorCode MatConvert_To_DenseGraft(Mat A, MatType /*type*/, MatReuse reuse, Mat* result) {
  return guarded([&] {
    if (is_dense(A) && reuse == MAT_INPLACE_MATRIX) return graft(A, kind_of(A));
    OwnedMat made;
    if (reuse != MAT_REUSE_MATRIX) {
      made = create_like(A, kind_of(A).name);
      check(MatSetUp(made));
    }
    Mat target = reuse == MAT_REUSE_MATRIX ? *result : made;
    is_dense(A) ? copy_dense(A, target) : check(MatCopy(A, target, SAME_NONZERO_PATTERN));
    if (reuse == MAT_INITIAL_MATRIX) *result = made.release();
    if (reuse == MAT_INPLACE_MATRIX) check(MatHeaderReplace(A, made.out()));
  });
}

// To any type that a stock dense matrix can take.
PetscErrorCode MatConvert_DenseGraft(Mat A, MatType type, MatReuse reuse, Mat* result) {
  return guarded([&] {
    const std::string_view wanted = type;
    const bool to_parent = wanted == MATDENSE || wanted == kind_of(A).parent;
    if (reuse == MAT_REUSE_MATRIX && is_dense(*result)) return copy_dense(A, *result);
    if (to_parent && reuse == MAT_INPLACE_MATRIX) return ungraft(A);
    OwnedMat stock = create_like(A, kind_of(A).parent);
    check(MatSetUp(stock));
    copy_dense(A, stock);
    if (reuse == MAT_REUSE_MATRIX) return check(MatConvert(stock, type, reuse, result));
    check(MatConvert(stock, type, MAT_INPLACE_MATRIX, stock.out()));
    if (reuse == MAT_INPLACE_MATRIX) return check(MatHeaderReplace(A, stock.out()));
    *result = stock.release();
  });
}

PetscErrorCode MatDuplicate_SeqDenseGraft(Mat A, MatDuplicateOption option, Mat* duplicate) {
  return guarded([&] {
    OwnedMat B = create_like(A, MATSEQDENSEGRAFT);
    if (option == MAT_SHARE_NONZERO_PATTERN) check(MatDenseSetLDA(B, shape_of(A).ld));
    check(MatSetUp(B));
    if (option == MAT_COPY_VALUES) copy_dense(A, B);
    *duplicate = B.release();
  });
}

void learn(Kind& kind) {
  OwnedMat stock;
  check(MatCreate(PETSC_COMM_SELF, stock.out()));
  check(constructor_in<Mat>(MatList, kind.parent)(stock));
  kind.parent_functions = functions_of(stock);
  _MatOps& ops = kind.ops = kind.parent_ops = *static_cast<Mat>(stock)->ops;
  Kind::Functions& functions = kind.functions = {};
  ops.destroy = kind.parallel ? MatDestroy_DenseGraft<parallel> : MatDestroy_DenseGraft<sequential>;
  ops.convert = MatConvert_DenseGraft;
  if (!kind.parallel) ops.duplicate = MatDuplicate_SeqDenseGraft;
  // MatConvert asks a new matrix of the target type, which on one rank is sequential even for a parallel source.
  for (const std::string prefix : {"seq", "mpi"}) {
    for (const char* from : {MATDENSE, MATAIJ, MATAIJGRAFT}) {
      std::string name = "MatConvert_" + prefix + from;
      functions.push_back(named(name.append("_").append(prefix).append(MATDENSEGRAFT "_C"), MatConvert_To_DenseGraft));
    }
  }
  install_dense_storage(functions, kind.parallel);
  install_dense_views(ops, functions, kind.parallel);
  install_dense_host_operations(ops, functions, kind.parallel);
  install_dense_arithmetic(ops, kind.parallel);
  install_dense_products(ops, functions);
  kind.learned = true;
}

void graft(Mat A, Kind& kind) {
  start_devices(comm_of(A));
  if (!kind.learned) learn(kind);
  A->spptr = new DenseState();
  kind.enter(A);
  local_rows(A);
}

template <Kind& Of>
PetscErrorCode MatCreate_DenseGraft(Mat A) {
  return guarded([&] {
    start_devices(comm_of(A));
    check(constructor_in<Mat>(MatList, Of.parent)(A));
    graft(A, Of);
  });
}

}  // namespace

bool is_dense_graft(Mat A) {
  return A->ops->destroy == MatDestroy_DenseGraft<sequential> || A->ops->destroy == MatDestroy_DenseGraft<parallel>;
}

bool is_dense(Mat A) { return is_dense_graft(A) || has_type(A, MATSEQDENSE) || has_type(A, MATMPIDENSE); }

Mat local_rows(Mat A) {
  if (!is_parallel(A)) return A;
  Mat local = nullptr;
  check(MatDenseGetLocalMatrix(A, &local));
  if (local != nullptr && is_dense_graft(A) && !is_dense_graft(local)) graft(local, sequential);
  return local;
}

OwnedMat create_like(Mat A, MatType type) {
  OwnedMat owner;
  check(MatCreate(comm_of(A), owner.out()));
  Mat B = owner;
  check(PetscLayoutReference(A->rmap, &B->rmap));
  check(PetscLayoutReference(A->cmap, &B->cmap));
  check(MatSetType(B, type));
  return owner;
}

const _MatOps& dense_parent_ops(bool of_parallel) { return (of_parallel ? parallel : sequential).parent_ops; }

const Subclass& dense_subclass(Mat A) { return kind_of(A); }

void register_dense_matrices() {
  // The next back end may be another.
  sequential.learned = parallel.learned = false;
  check(MatRegister(MATSEQDENSEGRAFT, MatCreate_DenseGraft<sequential>));
  check(MatRegister(MATMPIDENSEGRAFT, MatCreate_DenseGraft<parallel>));
  check(MatRegisterRootName(MATDENSEGRAFT, MATSEQDENSEGRAFT, MATMPIDENSEGRAFT));
}

}  // namespace graft
