// ILU(k) and ICC(k) on the device. ICC is kept as the ILU of a symmetric matrix, whose U is D times L's transpose.
#pragma once

#include "precond/factor_pattern.hpp"
#include "precond/triangles.hpp"

namespace graft {

// The first and the last row whose pivot was too small.
struct RefusedPivots {
  Index first, last;
};

class IncompleteFactor {
 public:
  // Null if a diagonal entry is missing, or if the factors would be a chain.
  static std::unique_ptr<IncompleteFactor> analyse(const HostCsr& matrix, FactorPlan plan);
  IncompleteFactor(FactorPlan plan, const HostCsr& pattern, const Analysis& analysis);

  // The matrix may have another pattern than at first; its entries outside the factors' are ignored.
  std::optional<RefusedPivots> factor(const HostCsr& matrix, PivotRule rule);

  void solve(const Scalar* b, Scalar* x) const;
  void solve_transposed(const Scalar* b, Scalar* x);
  // With the two halves of a symmetric factorisation, each of which has the root of D.
  void solve_forward(const Scalar* b, Scalar* x);
  void solve_backward(const Scalar* b, Scalar* x);

  const FactorPlan& plan() const { return plan_; }
  Index rows() const { return static_cast<Index>(diagonal_.size()); }
  Index nonzeros() const { return static_cast<Index>(value_.size()); }
  const Triangles& triangles() const { return direct_.triangles; }

  // Fetches them from the device.
  std::vector<Scalar> pivots() const;

 private:
  // Solves with a lower and then an upper triangle. The orders say where rows are in b and in x.
  struct Solver {
    Solver(const Analysis& analysis, const OwnedPattern& pattern, const std::vector<Index>& b_order,
           const std::vector<Index>& x_order);
    void solve(const Scalar* b, Scalar* x) const;
    const Index* source() const;
    const Index* target() const;

    Triangles triangles;
    Buffer<Index> link;  // the lower triangle's slot for each of the upper one's
    Buffer<Index> reordered_source, reordered_target;
  };

  struct Transposed {
    Solver solver;
    Buffer<Index> origin;
    bool filled = false;
  };

  // Of D and of its inverse.
  struct Roots {
    Buffer<Scalar> direct, inverse;
  };

  const HostPattern& pattern();
  void load_values(const HostCsr& matrix);
  const Roots& roots();

  FactorPlan plan_;
  OwnedPattern pattern_;
  Buffer<Index> diagonal_;
  Buffer<Scalar> value_, inverse_;
  Solver direct_;
  std::optional<Transposed> transposed_;
  std::optional<Roots> roots_;

  std::optional<HostPattern> host_pattern_;
  std::optional<std::uint64_t> matrix_hash_;  // of the pattern that origin_ is for
  std::vector<Index> origin_;                 // empty if the values stand in the same places
};

}  // namespace graft
