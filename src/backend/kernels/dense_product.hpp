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

}  // namespace graft
