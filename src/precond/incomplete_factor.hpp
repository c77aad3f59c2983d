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
  // The symbolic part works on the host's copy of the pattern, and may share the one that `source` uploads. Null, with
  // nothing uploaded, if a diagonal entry is missing or if the factors would be a chain.
  static std::unique_ptr<IncompleteFactor> analyse(Device& device, RepeatedUpload& source, const HostCsr& on_host,
                                                   const FactorPlan& plan);
  IncompleteFactor(Device& device, const FactorPlan& plan, CsrPattern pattern, DeviceAnalysis analysis);

  // The matrix may have another pattern than at first; its entries outside the factors' are ignored.
  std::optional<RefusedPivots> factor(const Csr& matrix, PivotRule rule);

  void solve(const Scalar* b, Scalar* x) const;
  void solve_transposed(const Scalar* b, Scalar* x);
  // With the two halves of a symmetric factorisation, each of which has the root of D.
  void solve_forward(const Scalar* b, Scalar* x);
  void solve_backward(const Scalar* b, Scalar* x);

  bool is_symmetric() const { return symmetric_; }
  Index rows() const { return static_cast<Index>(diagonal_.size()); }
  Index nonzeros() const { return static_cast<Index>(value_.size()); }
  const Triangles& triangles() const { return direct_.triangles; }

  // Fetches them from the device.
  std::vector<Scalar> pivots() const;

 private:
  // Solves with a lower and then an upper triangle. The orders say where rows are in b and in x.
  struct Solver {
    Solver(Device& device, DeviceAnalysis& analysis, const CsrPattern& pattern, const Buffer<Index>& b_order,
           const Buffer<Index>& x_order);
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

  void load_values(const Csr& matrix);
  const Roots& roots();

  Device& device_;
  bool symmetric_;
  Buffer<Index> row_order_, column_order_;  // as in the plan
  CsrPattern pattern_;
  Buffer<Index> diagonal_;
  Buffer<Scalar> value_, inverse_;
  Solver direct_;
  std::optional<Transposed> transposed_;
  std::optional<Roots> roots_;
};

}  // namespace graft
