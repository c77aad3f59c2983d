// Solves with a lower and then an upper triangle.
#pragma once

#include "precond/triangles.hpp"

namespace graft {

class TriangularSolver {
 public:
  TriangularSolver(Device& device, DeviceAnalysis analysis, const CsrPattern& pattern);

  // Where the rows are in b and in x; null for their own places. The lists must stay as they are.
  void set_orders(const Index* in_b, const Index* in_x);
  // From values in CSR order. One side has the diagonal, whose reciprocals are given too, and the other has ones.
  void fill(const Scalar* values, const Scalar* reciprocals, Side with_diagonal, Precision precision);

  void solve(const Scalar* b, Scalar* x) const;
  // Its halves. What lies between them is in the triangles' own order.
  void solve_lower(const Scalar* b, Scalar* between) const;
  void solve_upper(const Scalar* between, Scalar* x) const;
  // For blocks, the second half in two steps: by the inverses of U's diagonal blocks, and then the rest.
  void divide_by_blocks(const Scalar* between, Scalar* divided) const;
  void solve_divided(const Scalar* divided, Scalar* x) const;

  const Triangles& triangles() const { return triangles_; }

 private:
  bool has_blocks() const { return triangles_.block_size() > 1; }

  Triangles triangles_;
  const Index* in_b_ = nullptr;
  Buffer<Index> source_, target_;  // the orders by slots; empty for the triangles' own
  Buffer<Index> link_;             // without blocks, the lower triangle's slot for each of the upper one's
  std::optional<BlockDiagonal> lower_inverses_, upper_inverses_;
  Buffer<Scalar> divided_;
};

}  // namespace graft
