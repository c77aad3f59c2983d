// MatMult and its relatives, as the sequential and the parallel type share them.
#pragma once

#include "mat/state.hpp"
#include "vec/call.hpp"

namespace graft {

// y = alpha*op(A)*x + z, where z may be null or y.
struct MatVec {
  Form form;
  Vec x, z, y;
  Real alpha = 1;

  PetscInt x_size(Mat A) const { return form == Form::plain ? A->cmap->n : A->rmap->n; }
  PetscInt y_size(Mat A) const { return form == Form::plain ? A->rmap->n : A->cmap->n; }
};

// Defers the product of a sequential matrix, and returns where y is.
Scalar* multiply_block(Call& call, Mat A, const MatVec& request);

// Collective. y += alpha*B*x, where B is a parallel matrix's off-diagonal block.
void add_off_diagonal_product(Call& call, Mat A, Real alpha, Vec x, Vec y);

void log_product_flops(Mat block);

// Points all the operations at multiply(call, A, request).
template <void (*Multiply)(Call&, Mat, const MatVec&)>
void install_products(_MatOps& ops) {
  static constexpr auto run = [](const char* name, Mat A, const MatVec& request) {
    return device_call(name,
                       [&](Call& call) {
                         call.will_write(request.y);
                         Multiply(call, A, request);
                       },
                       {name, __FILE__, __LINE__});
  };
  ops.mult = [](Mat A, Vec x, Vec y) { return run("MatMult", A, {Form::plain, x, nullptr, y}); };
  ops.multadd = [](Mat A, Vec x, Vec z, Vec y) { return run("MatMultAdd", A, {Form::plain, x, z, y}); };
  ops.residual = [](Mat A, Vec b, Vec x, Vec r) { return run("MatResidual", A, {Form::plain, x, b, r, -1}); };
  // A transpose would be a second copy.
  if (device().info().shares_host_memory) return;
  static constexpr Form kHermitian = GRAFT_COMPLEX != 0 ? Form::hermitian : Form::transposed;
  ops.multtranspose = [](Mat A, Vec x, Vec y) { return run("MatMultTranspose", A, {Form::transposed, x, nullptr, y}); };
  ops.multtransposeadd = [](Mat A, Vec x, Vec z, Vec y) {
    return run("MatMultTransposeAdd", A, {Form::transposed, x, z, y});
  };
  ops.multhermitiantranspose = [](Mat A, Vec x, Vec y) {
    return run("MatMultHermitianTranspose", A, {kHermitian, x, nullptr, y});
  };
  ops.multhermitiantransposeadd = [](Mat A, Vec x, Vec z, Vec y) {
    return run("MatMultHermitianTransposeAdd", A, {kHermitian, x, z, y});
  };
}

}  // namespace graft
