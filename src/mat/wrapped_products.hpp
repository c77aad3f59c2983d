// The products of one of PETSc's own types, done in another way where that applies.
#pragma once

#include "mat/products.hpp"
#include "petsc/wrappers.hpp"

namespace graft {

// Multiply(A, request) returns false to leave the product to PETSc.
template <bool (*Multiply)(Mat, const MatVec&), Form How>
struct WrappedProduct {
  template <class Function>
  static PetscErrorCode call(Function stock, Mat A, Vec x, Vec y) {
    return run(A, {How, x, nullptr, y}, [&] { return stock(A, x, y); });
  }
  template <class Function>
  static PetscErrorCode call(Function stock, Mat A, Vec x, Vec z, Vec y) {
    return run(A, {How, x, z, y}, [&] { return stock(A, x, z, y); });
  }

  // PETSc's is not guarded, so that an exception of the application's passes as it would without Graft.
  template <class Stock>
  static PetscErrorCode run(Mat A, const MatVec& request, Stock stock) {
    bool done = false;
    const PetscErrorCode code = guarded([&] { done = Multiply(A, request); });
    return code != PETSC_SUCCESS || done ? code : stock();
  }
};

// PETSc has up to `Variants` functions for each.
template <bool (*Multiply)(Mat, const MatVec&), std::size_t Variants>
void wrap_products(_MatOps& ops) {
  wrap_stock<WrappedProduct<Multiply, Form::plain>, Variants>(ops.mult);
  wrap_stock<WrappedProduct<Multiply, Form::plain>, Variants>(ops.multadd);
  wrap_stock<WrappedProduct<Multiply, Form::transposed>, Variants>(ops.multtranspose);
  wrap_stock<WrappedProduct<Multiply, Form::transposed>, Variants>(ops.multtransposeadd);
}

// By PETSc's public function for it.
inline void multiply_as_asked(Mat A, const MatVec& request) {
  const auto& [form, x, z, y, alpha] = request;
  if (z == nullptr) return check((form == Form::plain ? MatMult : MatMultTranspose)(A, x, y));
  check((form == Form::plain ? MatMultAdd : MatMultTransposeAdd)(A, x, z, y));
}

}  // namespace graft
