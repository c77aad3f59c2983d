// Steps that replace an operation of a matrix or a vector by one with other results.
#include "program.hpp"

namespace {

// Operations get no context, and PETSc copies them to duplicates without what is composed with the original.
const Program* owner = nullptr;

template <MatOperation operation>
PetscErrorCode shifted_product(Mat mat, Vec x, Vec y) {
  ok(owner->wrapped.at(operation)(mat, x, y));
  return VecAXPY(y, scalar(0.25), x);
}

PetscErrorCode shifted_transpose_by_product(Mat mat, Vec x, Vec y) {
  ok(MatMult(mat, x, y));
  return VecAXPY(y, scalar(0.125), x);
}

PetscErrorCode constant_diagonal(Mat, Vec diagonal) { return VecSet(diagonal, scalar(1.75)); }

PetscErrorCode weighted_dot(Vec x, Vec y, PetscScalar* result) {
  PetscInt size = 0;
  const PetscScalar *left = nullptr, *right = nullptr;
  ok(VecGetLocalSize(x, &size));
  ok(VecGetArrayRead(x, &left));
  ok(VecGetArrayRead(y, &right));
  *result = 0;
  for (PetscInt i = 0; i < size; ++i) *result += scalar(i % 2 ? 1.125 : 1) * left[i] * PetscConj(right[i]);
  ok(VecRestoreArrayRead(y, &right));
  ok(VecRestoreArrayRead(x, &left));
  ok(MPI_Allreduce(MPI_IN_PLACE, result, 1, MPIU_SCALAR, MPIU_SUM, PetscObjectComm(object(x))));
  return kSuccess;
}

// Hands the inner product on to a solver's work vectors.
PetscErrorCode duplicate_with_dot(Vec model, Vec* copy) {
  PetscInt local_size = 0, size = 0;
  ok(VecGetLocalSize(model, &local_size));
  ok(VecGetSize(model, &size));
  ok(VecCreate(PetscObjectComm(object(model)), copy));
  ok(VecSetSizes(*copy, local_size, size));
  ok(VecSetType(*copy, VECSTANDARD));
  (*copy)->ops->dot = weighted_dot;
  return kSuccess;
}

void wrap(Program& p, MatOperation operation, Product wrapper) {
  if (p.wrapped.count(operation)) return;
  p.out.step(operation == MATOP_MULT ? "wrap MatMult of A" : "wrap MatMultTranspose of A");
  MatFunction original = nullptr;
  ok(MatGetOperation(p.amat().mat, operation, &original));
  if (!original) return;
  owner = &p;
  p.wrapped[operation] = function_cast<Product>(original);
  ok(MatSetOperation(p.amat().mat, operation, function_cast<MatFunction>(wrapper)));
}

}  // namespace

void replace_mat_operation(Program& p) {
  const int choice = p.random.below(5);
  if (choice < 2) return wrap(p, MATOP_MULT, shifted_product<MATOP_MULT>);
  if (choice == 2) return wrap(p, MATOP_MULT_TRANSPOSE, shifted_product<MATOP_MULT_TRANSPOSE>);
  if (choice == 3) {
    p.out.step("replace MatMultTranspose of A");
    ok(MatSetOperation(p.amat().mat, MATOP_MULT_TRANSPOSE, function_cast<MatFunction>(shifted_transpose_by_product)));
  } else {
    p.out.step("replace MatGetDiagonal of " + p.pmat().label);
    ok(MatSetOperation(p.pmat().mat, MATOP_GET_DIAGONAL, function_cast<MatFunction>(constant_diagonal)));
  }
}

void replace_vec_operation(Program& p) {
  Vector& v = p.random.among(p.vectors);
  const bool duplicates = p.random.one_in(2);
  p.out.step((duplicates ? "replace VecDot and VecDuplicate of " : "replace VecDot of ") + v.label);
  v.vec->ops->dot = weighted_dot;  // VecSetOperation has no name for it
  if (duplicates) ok(VecSetOperation(v.vec, VECOP_DUPLICATE, function_cast<VecFunction>(duplicate_with_dot)));
}
