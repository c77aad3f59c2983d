// Square dense blocks along a diagonal, each stored by columns.
#pragma once

#include "backend/kernels/single.hpp"

namespace graft {

struct BlockShapes {
  Index size;  // of every block, if there are no lists
  const Index* block_of = nullptr;
  const Index* first_row = nullptr;
  const Index* first_value = nullptr;
};

// For each row: y = B*x. With blocks of size 1 and no `source`, y may be x.
template <class Value>
struct MultiplyBlocks {
  BlockShapes shapes;
  const Value* value;
  bool transposed;
  const Scalar* x;
  const Index* source;  // each row's place in x; null for its own
  Scalar* y;

  GRAFT_BODY void operator()(Index row) const {
    const bool listed = shapes.block_of != nullptr;
    const Index block = listed ? shapes.block_of[row] : row / shapes.size;
    const Index first = listed ? shapes.first_row[block] : block * shapes.size;
    const Index count = listed ? shapes.first_row[block + 1] - first : shapes.size;
    const Value* entry = value + (listed ? shapes.first_value[block] : std::int64_t{first} * count);
    entry += std::int64_t{row - first} * (transposed ? count : 1);
    Scalar sum = 0;
    for (Index k = first; k < first + count; ++k, entry += transposed ? 1 : count) {
      sum += widened(*entry) * x[source != nullptr ? source[k] : k];
    }
    y[row] = sum;
  }
};

// Which entries of a diagonal block count. The others are those of the identity.
struct BlockPart {
  bool lower, diagonal, upper;

  GRAFT_BODY bool has(Index row, Index column) const { return row > column ? lower : row < column ? upper : diagonal; }
};

// For each node of a matrix that is made of blocks: inverts its diagonal block, by Gauss-Jordan elimination. A part of
// it that is triangular needs no pivoting.
struct InvertBlocks {
  const Index* row_start;
  const Scalar* value;
  Index size;
  const Index* diagonal;  // where each node's block starts
  BlockPart part;
  Scalar* work;  // as large as the result
  Scalar* inverse;
  Index* first_singular;  // may be null

  GRAFT_BODY void operator()(Index node) const {
    Scalar* a = work + std::int64_t{node} * size * size;
    Scalar* b = inverse + std::int64_t{node} * size * size;
    const Index length = row_start[node * size + 1] - row_start[node * size];
    for (Index c = 0; c < size; ++c) {
      for (Index r = 0; r < size; ++r) {
        b[c * size + r] = r == c ? 1 : 0;
        a[c * size + r] = part.has(r, c) ? value[diagonal[node] + r * length + c] : b[c * size + r];
      }
    }
    for (Index k = 0; k < size; ++k) {
      const Scalar* column = a + k * size;
      Index best = k;
      for (Index r = k + 1; r < size && part.lower && part.upper; ++r) {
        best = magnitude(column[r]) > magnitude(column[best]) ? r : best;
      }
      if (column[best] == Scalar(0) && first_singular != nullptr) atomic_lower(first_singular, node);
      swap_values(a[k * size + k], a[k * size + best]);
      for (Index c = k + 1; c < size; ++c) reduce(a + c * size, column, k, best);
      for (Index c = 0; c < size; ++c) reduce(b + c * size, column, k, best);
    }
  }

  // Does to another column the row operations that turn the k-th into the identity's.
  GRAFT_BODY void reduce(Scalar* other, const Scalar* column, Index k, Index best) const {
    swap_values(other[k], other[best]);
    if (other[k] == Scalar(0)) return;
    const Scalar scaled = other[k] / column[k];
    for (Index r = 0; r < size; ++r) other[r] = r == k ? scaled : other[r] - column[r] * scaled;
  }
};

}  // namespace graft
