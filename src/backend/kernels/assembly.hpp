// Kernels that give a matrix or a vector new values.
#pragma once

#include "backend/kernels/csr.hpp"

namespace graft {

// For each entry: sums its contributions in a fixed order. These are numbered through `own` and then `received`.
struct SumContributions {
  const Index* start;  // null if entry i has just contribution i
  const Index* source;
  Index own_count;
  const Scalar* own;
  const Scalar* received;
  const Scalar* before;  // what to add to, or null
  Scalar* after;

  GRAFT_BODY Scalar total(Index i) const {
    Scalar sum = 0;
    if (start == nullptr) {
      sum += own[i];
    } else {
      for (Index k = start[i]; k < start[i + 1]; ++k) {
        sum += source[k] < own_count ? own[source[k]] : received[source[k] - own_count];
      }
    }
    return before != nullptr ? before[i] + sum : sum;
  }

  GRAFT_BODY void operator()(Index i) const { after[i] = total(i); }
};

// For each nonzero: out = alpha*x + y, where y may be null.
struct CombineValues {
  Scalar alpha;
  const Scalar* x;
  const Scalar* y;
  Scalar* out;

  GRAFT_BODY void operator()(Index e) const { out[e] = y != nullptr ? y[e] + alpha * x[e] : alpha * x[e]; }
};

// For each nonzero of a submatrix: its value in the whole, whose rows and columns it has at these places. They are
// null if it has the same numbers.
struct ExtractValues {
  CsrView whole, part;
  const Index* row;
  const Index* column;
  Scalar* out;

  GRAFT_BODY void operator()(Index e) const {
    const Index i = row_of_entry(part.row_start, 0, part.rows, e);
    const Index j = part.column[e];
    out[e] = row == nullptr ? value_at(whole, i, j) : value_at(whole, row[i], column[j]);
  }
};

// For each row: out = left*A*right + shift*I, within the pattern. Either scaling may be null.
struct ScaleAndShift {
  CsrView csr;
  const Scalar* left;
  const Scalar* right;
  Scalar shift;
  Scalar* out;

  GRAFT_BODY void operator()(Index row) const {
    for (Index e = csr.row_start[row]; e < csr.row_start[row + 1]; ++e) {
      Scalar value = csr.value[e];
      if (left != nullptr) value *= left[row];
      if (right != nullptr) value *= right[csr.column[e]];
      out[e] = csr.column[e] == row && shift != Scalar(0) ? value + shift : value;
    }
  }
};

}  // namespace graft
