// A sparse product as the back ends see it.
#pragma once

#include "backend/kernels/csr.hpp"
#include "backend/kernels/jagged.hpp"
#include "backend/kernels/program.hpp"
#include "backend/kernels/slices.hpp"

namespace graft {

// y = alpha*A*x + beta*z. z may be y, and is null when there is none. The program that follows has only light steps
// and reductions, and does not write x. It is short, but for the reductions after a product of few slices.
struct Product {
  const Scalar* x = nullptr;
  Scalar* y = nullptr;
  const Scalar* z = nullptr;
  Scalar alpha = 1;
  Scalar beta = 1;
  // If it is given, x is still to be made so. The program then has only a light reduction of x and y.
  CombinedInput combined{};
};

GRAFT_BODY Scalar store_row(const Product& product, Index row, Scalar sum) {
  Scalar value = product.alpha == Scalar(1) ? sum : product.alpha * sum;
  if (product.z != nullptr) value += product.beta * product.z[row];
  return product.y[row] = value;
}

// Stores one row's result and runs the program on that row. A row that is not present only gives empty parts.
template <int Group = 2, class AnyProgram, class Take>
GRAFT_BODY void finish_row(const Product& product, const AnyProgram& program, Index row, Scalar sum, Take take,
                           bool present = true) {
  Strip<1, 1, Group, true> strip(row, present ? 1 : 0);
  if (present) strip.hold(product.y, store_row(product, row, sum));
  strip.run_steps(program);
  strip.run_reductions(program, take);
}

// The same for a product with a combined input.
template <class AnyProgram, class Take>
GRAFT_BODY void finish_combined_row(const Product& product, const AnyProgram& program, Index row, Scalar sum,
                                    Take take) {
  const Scalar x = product.combined.value(product.combined.load(row));
  take(0, reduction_element(program.reduction[0].kind == ReductionKind::dot ? ReductionKind::dot : ReductionKind::tdot,
                            x, store_row(product, row, sum), row));
}

}  // namespace graft
