#include "mat/products.hpp"
#include "mat/types.hpp"
#include "mat/usage.hpp"

namespace graft {
namespace {

void multiply(Call& call, Mat A, const MatVec& request) { multiply_block(call, A, request); }

PetscErrorCode MatGetDiagonal_SeqAIJGraft(Mat A, Vec v) {
  // A matrix that has not been multiplied may never be, as with the graphs of multigrid's set-up.
  if (A->factortype != MAT_FACTOR_NONE || !is_attached(v) || v->map->n != A->rmap->n ||
      !state_of(A).copies.has_plain()) {
    return stock_ops(A).getdiagonal(A, v);
  }
  return device_call("MatGetDiagonal", [&](Call& call) {
    const Format& format = on_device(A, Form::plain).format();
    format.diagonal(call.direct(v, A->rmap->n, Intent::write), static_cast<Index>(A->rmap->n));
  });
}

}  // namespace

void log_product_flops(Mat block) { check(PetscLogFlops(2.0 * host_csr(block).nonzeros())); }

Scalar* multiply_block(Call& call, Mat A, const MatVec& request) {
  if (A->assembled == PETSC_FALSE || A->factortype != MAT_FACTOR_NONE) {
    throw Error(Cause::wrong_state, std::string(call.name()) + " needs an assembled matrix that is not factored");
  }
  if (request.x == request.y) throw Error(Cause::wrong_state, std::string(call.name()) + " cannot overwrite x");
  const DeviceMatrix& matrix = on_device(A, request.form);
  Product product;
  product.alpha = request.alpha;
  product.x = call.read(request.x, request.x_size(A));
  if (request.z != nullptr) product.z = call.read(request.z, request.y_size(A));
  product.y = call.write(request.y, request.y_size(A));
  matrix.multiply(call.name(), product, current_usage.precision);
  log_product_flops(A);
  return product.y;
}

void install_sequential_products(_MatOps& ops) {
  install_products<multiply>(ops);
  ops.getdiagonal = MatGetDiagonal_SeqAIJGraft;
}

}  // namespace graft
