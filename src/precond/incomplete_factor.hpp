// ILU(k) and ICC(k) on the device. ICC is kept as the ILU of a symmetric matrix, whose U is D times L's transpose.
#pragma once

#include "precond/factor_pattern.hpp"
#include "precond/triangular_solver.hpp"

namespace graft {

// The first and the last row whose pivot was too small.
struct RefusedPivots {
  Index first, last;
};

class IncompleteFactor {
 public:
  // The pattern and its analysis are those of the factors, with their fill and in the plan's order.
  IncompleteFactor(Device& device, const FactorPlan& plan, CsrPattern pattern, DeviceAnalysis analysis);

  // The matrix may have another pattern than at first; its entries outside the factors' are ignored.
  std::optional<RefusedPivots> factor(const Csr& matrix, PivotRule rule, Precision precision);

  void solve(const Scalar* b, Scalar* x) const;
  void solve_transposed(const Scalar* b, Scalar* x);
  // With the two halves of a symmetric factorisation, each of which has the root of D. With pivots in blocks, the first
  // has all of it.
  void solve_forward(const Scalar* b, Scalar* x);
  void solve_backward(const Scalar* b, Scalar* x);

  Index pivot_block() const { return pivots_in_blocks_ ? triangles().block_size() : 1; }
  bool is_symmetric() const { return symmetric_; }
  Index rows() const { return pattern_.rows; }
  Index nonzeros() const { return static_cast<Index>(value_.size()); }
  const Triangles& triangles() const { return direct_.triangles(); }

  // Fetches them from the device.
  std::vector<Scalar> pivots() const;

 private:
  struct Transposed {
    TriangularSolver solver;
    Buffer<Index> origin;
    bool filled = false;
  };

  // Of D and of its inverse.
  struct Roots {
    Buffer<Scalar> direct, inverse;
  };

  void bundle_nodes();
  void load_values(const Csr& matrix);
  const Index* row_order() const { return pivots_in_blocks_ ? pivoted_order_.data() : row_order_.data(); }
  const Roots& roots();

  Device& device_;
  bool symmetric_, pivots_in_blocks_;
  Precision precision_ = Precision::full;
  Buffer<Index> row_order_, column_order_;  // as in the plan
  CsrPattern pattern_;
  Buffer<Scalar> value_, inverse_;
  Buffer<Index> pivoted_order_;  // of the rows
  TriangularSolver direct_;
  // The factorisation has a slot for each node of the lower triangle.
  std::vector<Index> level_start_;
  Buffer<Bundle> bundles_;
  Index widest_ = 0;
  std::optional<Transposed> transposed_;
  std::optional<Roots> roots_;
};

// The size of the blocks by which factors with this pattern are swept.
Index sweep_block_size(const HostCsr& factors, const FactorPlan& plan);

}  // namespace graft
