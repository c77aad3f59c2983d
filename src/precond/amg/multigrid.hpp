// Algebraic multigrid. Its set-up is in full precision throughout, so that no level inherits another's rounding.
//
// The smoother is a polynomial in the matrix scaled by l1-Jacobi's weights, so a Hermitian matrix has a Hermitian
// cycle. The coarsest level is an explicit inverse that leaves out vanishing pivots. Where a coarse matrix would fill
// in, as on a power-law graph, the interpolation loses weights or smoothing. A very long row is smoothed and not
// coarsened. Independent sets take their priorities from a hash, so two runs give the same bits.
#pragma once

#include <deque>

#include "precond/amg/steps.hpp"
#include "precond/amg/stored_matrix.hpp"

namespace graft::amg {

// The last level has no interpolation. It has its matrix's inverse, or else is only smoothed.
struct Level {
  bool only_gathers() const { return p && omega.empty(); }

  std::optional<StoredMatrix> a, p, r, inverse;
  Buffer<Scalar> weight;
  std::vector<Real> omega;
  Real largest = 0;  // eigenvalue, as estimated
  bool is_aggressive = false;
  // The inverse of a matrix with a floating part leaves rounding that is rough within it, which a second step removes.
  bool refines = false;

  Buffer<Scalar> b, x, other_x;

  // Made when first needed. The adjoint is that of the inverse if there is one, and else of the matrix.
  std::optional<StoredMatrix> adjoint;
  Buffer<Scalar> adjoint_weight;
};

// All its calls are collective, and belong within Ranks::together(). After a set-up that failed it is only fit to be
// destroyed.
class Multigrid {
 public:
  // Throws a Breakdown for a matrix with a zero on its diagonal, or a value that is not finite.
  Multigrid(const Settings& settings, DistributedCsr a, Hints hints);

  // Keeps the interpolations, and redoes the rest for new values in the finest pattern. Returns false if those are too
  // unlike the old ones for that, and is then only fit to be destroyed.
  bool refresh(SharedValues values);

  // This comes before a transposed cycle.
  bool has_adjoints() const { return has_adjoints_; }
  void make_adjoints();
  // One cycle from a zero guess. It is the one call that passes messages between neighbours alone, and needs no
  // Ranks::together(). If it fails on a rank, or the function that gives the vectors does, those that wait for it fail
  // too.
  struct Vectors {
    const Scalar* b;
    Scalar* x;
  };
  void apply(const std::function<Vectors()>& vectors, bool transposed);
  // Not collective. Divides each entry by the size of its row of the finest matrix. The two arrays may be the same.
  void weigh(const Scalar* residual, Scalar* weighed) const;

  // Of a V-cycle, on this rank.
  double flops() const;
  // With `automatic` resolved, and in full precision if the matrix needs that.
  const Settings& settings() const { return settings_; }
  // Whether it does; see kFloatingShare.
  bool floats() const { return floats_; }
  const std::deque<Level>& levels() const { return levels_; }
  // Whether it ends in a level that is too large to invert, though it could have been coarsened.
  bool is_cut_short() const { return cut_short_; }

 private:
  struct Transfer;

  // False if it has stopped for lack of precision.
  bool build(Grid grid, Hints hints);
  // Nothing if no coarser grid would help: then no points are coupled strongly, or too few.
  std::optional<Transfer> aggregate(const Grid& grid, Hints& hints) const;
  std::optional<Transfer> split(const Grid& grid, Hints& hints);
  bool has_precision_for(const Grid& grid) const {
    return !grid.floats || !settings_.single_precision || GRAFT_SINGLE != 0;
  }
  void estimate(Level& level, const Grid& grid) const;
  void store(Level& level, Grid& grid, bool smooths) const;
  void make_vectors();

  Ranks& ranks_;
  Settings settings_;
  bool estimates_ = true;
  bool floats_ = false;
  bool cut_short_ = false;
  bool has_adjoints_ = false;
  std::optional<Buffer<Scalar>> row_scales_;  // by which the finest level differs from the matrix
  Buffer<float> first_slack_;                 // of the rows for which the interpolations were made
  std::deque<Level> levels_;
};

}  // namespace graft::amg
