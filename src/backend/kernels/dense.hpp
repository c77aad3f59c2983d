// Kernels for dense matrices, which are stored by columns that lie `ld` entries apart.
#pragma once

#include "backend/kernels/csr.hpp"

namespace graft {

// For each row of Y = A*X, or of Y += A*X.
struct MultiplyDense {
  static constexpr int kAtOnce = 8;

  CsrView matrix;
  Index width;
  const Scalar* x;
  Index ldx;
  Scalar* y;
  Index ldy;
  bool adds;

  GRAFT_BODY void operator()(Index row) const {
    const Index begin = matrix.row_start[row];
    const Index end = matrix.row_start[row + 1];
    if (adds && begin == end) return;
    for (std::int64_t first = 0; first < width; first += kAtOnce) {
      Scalar sum[kAtOnce] = {0, 0, 0, 0, 0, 0, 0, 0};
      for (Index e = begin; e < end; ++e) {
        const Scalar value = matrix.value[e];
        const Scalar* from = x + first * ldx + matrix.column[e];
        GRAFT_UNROLL
        for (int c = 0; c < kAtOnce; ++c) {
          if (first + c < width) sum[c] += value * from[std::int64_t{c} * ldx];
        }
      }
      GRAFT_UNROLL
      for (int c = 0; c < kAtOnce; ++c) {
        const std::int64_t place = (first + c) * ldy + row;
        if (first + c < width) y[place] = adds ? y[place] + sum[c] : sum[c];
      }
    }
  }
};

// For each entry of Y = alpha*X + beta*Y. X may be null, and beta == 0 does not read Y.
struct CombineDense {
  Index rows;
  Scalar alpha;
  const Scalar* x;
  Index ldx;
  Scalar beta;
  Scalar* y;
  Index ldy;

  GRAFT_BODY void operator()(Index entry) const {
    const std::int64_t column = entry / rows;
    const Index row = entry % rows;
    Scalar& target = y[column * ldy + row];
    const Scalar term = x != nullptr ? scaled(alpha, x[column * ldx + row]) : Scalar(0);
    target = beta == Scalar(0) ? term : scaled(beta, target) + term;
  }

  // A complex 1 would turn an infinite part into NaN.
  GRAFT_BODY static Scalar scaled(Scalar factor, Scalar value) { return factor == Scalar(1) ? value : factor * value; }
};

// For each entry. Either list of factors may be null.
struct ScaleDense {
  Index rows;
  const Scalar* of_rows;
  const Scalar* of_columns;
  Scalar* a;
  Index ld;

  GRAFT_BODY void operator()(Index entry) const {
    const std::int64_t column = entry / rows;
    const Index row = entry % rows;
    Scalar& target = a[column * ld + row];
    if (of_rows != nullptr) target *= of_rows[row];
    if (of_columns != nullptr) target *= of_columns[column];
  }
};

// For each row: the sum of its entries' magnitudes, or of their squares.
struct SumDenseRows {
  Index columns;
  bool squares;
  const Scalar* a;
  Index ld;
  Scalar* sums;

  GRAFT_BODY void operator()(Index row) const {
    Real sum = 0;
    for (std::int64_t j = 0; j < columns; ++j) {
      const Scalar value = a[j * ld + row];
      sum += squares ? real_part(conjugate(value) * value) : magnitude(value);
    }
    sums[row] = sum;
  }
};

}  // namespace graft
