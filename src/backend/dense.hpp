// The product of dense matrices, as a back end is asked for it.
#pragma once

#include <cstddef>

#include "backend/scalar.hpp"

namespace graft {

enum class Transpose { none, plain, conjugate };

// C = alpha*op(A)*op(B) + beta*C, all stored by columns in device memory. C has `rows` and `columns`, and overlaps
// neither A nor B. beta == 0 does not read C.
template <class T>
struct DenseProductOf {
  Index rows, columns, inner;
  Transpose of_a, of_b;
  T alpha;
  const T* a;
  Index lda;
  const T* b;
  Index ldb;
  T beta;
  T* c;
  Index ldc;
};
using DenseProduct = DenseProductOf<Scalar>;

// A matrix as it is stored.
struct DenseShape {
  Index rows, columns, ld;

  // From the first entry to the last, with the gaps between columns.
  std::size_t extent() const {
    return rows == 0 || columns == 0 ? 0 : static_cast<std::size_t>(ld) * (columns - 1) + rows;
  }
};

template <class T>
DenseShape shape_of_a(const DenseProductOf<T>& p) {
  return p.of_a == Transpose::none ? DenseShape{p.rows, p.inner, p.lda} : DenseShape{p.inner, p.rows, p.lda};
}
template <class T>
DenseShape shape_of_b(const DenseProductOf<T>& p) {
  return p.of_b == Transpose::none ? DenseShape{p.inner, p.columns, p.ldb} : DenseShape{p.columns, p.inner, p.ldb};
}
template <class T>
DenseShape shape_of_c(const DenseProductOf<T>& p) {
  return {p.rows, p.columns, p.ldc};
}

}  // namespace graft
