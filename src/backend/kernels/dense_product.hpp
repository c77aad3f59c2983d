// The product of a sparse matrix and a dense one.
#pragma once

#include "backend/kernels/csr.hpp"

namespace graft {

// For each row of Y = A*X. X and Y are stored by columns, with no gaps.
struct MultiplyDense {
  static constexpr int kAtOnce = 4;

  CsrView matrix;
  Index width;
  const Scalar* x;
  Scalar* y;

  GRAFT_BODY void operator()(Index row) const {
    for (std::int64_t first = 0; first < width; first += kAtOnce) {
      Scalar sum[kAtOnce] = {0, 0, 0, 0};
      for (Index e = matrix.row_start[row]; e < matrix.row_start[row + 1]; ++e) {
        const Scalar value = matrix.value[e];
        const Scalar* from = x + first * matrix.columns + matrix.column[e];
        GRAFT_UNROLL
        for (int c = 0; c < kAtOnce; ++c) {
          if (first + c < width) sum[c] += value * from[std::int64_t{c} * matrix.columns];
        }
      }
      GRAFT_UNROLL
      for (int c = 0; c < kAtOnce; ++c) {
        if (first + c < width) y[(first + c) * matrix.rows + row] = sum[c];
      }
    }
  }
};

// For each row. A factor of 0 does not read it.
struct ScaleDense {
  Index columns;
  Scalar factor;
  Scalar* y;
  Index ld;

  GRAFT_BODY void operator()(Index row) const {
    for (std::int64_t j = 0; j < columns; ++j) {
      y[j * ld + row] = factor == Scalar(0) ? Scalar(0) : factor * y[j * ld + row];
    }
  }
};

}  // namespace graft
