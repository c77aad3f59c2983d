// A sparse LU, LDL' and Cholesky solver that checks every solution, and says so when it has none.
#pragma once

#include <optional>

#include "direct/factors.hpp"

namespace graft::direct {

struct Settings {
  int threads = 1;
  Index leaf_size = 24;
  ScheduleRules schedule{};
};

// Orders some of the blocks on a matrix's diagonal, if it has no entries outside its blocks.
Dissection order(const HostCsr& blocks, const Settings& settings);

// What follows from a pattern alone. Solvers on one device share it. It needs that device only when they use it.
class Analysis {
 public:
  // It orders the matrix, unless it is given the result of order().
  Analysis(const HostCsr& matrix, const Settings& settings, std::optional<Dissection> ordered = std::nullopt);

  Index nonzeros() const { return pattern_.nonzeros(); }
  const DevicePattern& pattern_on(Device& device);
  // The structure for these values' weak rows. The latest one is kept.
  std::shared_ptr<const Structure> structure_for(Device& device, const ScaledMatrix& matrix);
  // Gives that structure with these rows delayed, or null if that would be far more work. The result takes its place if
  // it is the one that is kept.
  std::shared_ptr<const Structure> with_delays(Device& device, const Structure& structure,
                                               const std::vector<Index>& rows);
  // Frees what it has on the device, and returns whether it had anything.
  bool leave_device();

 private:
  std::shared_ptr<const Structure> build(Device& device, Placement placement, Fronts fronts) const;

  Settings settings_;
  SymmetricPattern pattern_;
  Dissection dissection_;
  std::optional<DevicePattern> on_device_;
  std::vector<Index> is_weak_;
  std::shared_ptr<const Structure> structure_;
};

// What a factorisation takes, which is known before it begins.
struct Needs {
  std::size_t factor_bytes() const { return entries * bytes_in(precision); }

  double flops;
  std::size_t entries;  // of the factors
  Precision precision;
  std::size_t peak_bytes;  // of all that the solver and its analysis hold, with one right-hand side
  Index columns_at_once;   // The vectors of so many take four times as much, at the most.
};

enum class Outcome {
  regular,
  singular,  // Some pivots are null, and so are their rows and columns. A consistent system can be solved.
  failed,    // Another solver must take over.
};

struct Inertia {
  Index negative, zero, positive;
};

// Its functions throw if the device fails or its memory runs out. It then needs new values before anything else.
class Solver {
 public:
  Solver(Device& device, std::shared_ptr<Analysis> analysis) : analysis_(std::move(analysis)), device_(device) {}

  // ScaledMatrix describes the arguments. factor() comes next.
  Needs take_values(Buffer<Scalar> values, Symmetry declared = Symmetry::none);
  // Lets factors have single precision where refinement makes up for that quickly. If solves with one set of values
  // take more than so many steps of it, or if it fails, the solver has full precision for the rest of its life.
  void allow_single(double steps);
  Outcome factor();

  // Returns false unless each solution has a backward error of at most tolerance(). x and b do not overlap.
  [[nodiscard]] bool solve(Columns<const Scalar> b, Columns<Scalar> x, Index count, bool transposed = false);
  static constexpr Real tolerance() { return 512 * kEpsilon; }

  // These give nothing where rounding leaves a doubt. Only a Hermitian matrix has an inertia. They may find that a
  // matrix which passed for regular is singular, and factor it again.
  std::optional<Index> null_pivots();
  std::optional<Inertia> inertia();

  // These are about the scaled matrix, whose largest entries are near 1. The first leaves tiny pivots out.
  Real least_pivot() const { return std::ldexp(Real{0.5}, -counts_.inverse.exponent()); }
  bool has_small_pivots() const { return counts_.tiny > 0 || least_pivot() < std::sqrt(std::sqrt(kEpsilon)); }
  bool has_only_positive_pivots() const { return counts_.negative + counts_.tiny == 0; }
  std::vector<Index> null_rows() const { return factors_.value().null_rows(); }

  Outcome outcome() const { return outcome_; }
  Symmetry symmetry() const { return matrix_->symmetry(); }
  Needs needs() const;
  // These count over the solver's life.
  std::int64_t factorisations() const { return factorisations_; }
  std::int64_t refinements() const { return refinements_; }

 private:
  bool attempt_single();
  void give_up_single();
  Outcome attempt();
  void factor_with(PivotRule rule);
  bool try_harder();
  bool delay_small_pivots();
  std::vector<Measures> step(Columns<const Scalar> b, Columns<Scalar> x, Index count, bool transposed, bool is_first,
                             Scalar* residual, Greatest* scaled_correction = nullptr);
  Real goal() const;
  bool refine(Columns<const Scalar> b, Columns<Scalar> x, Index count, bool transposed);
  bool contracts(int steps = 1, Index bits = 5);

  std::shared_ptr<Analysis> analysis_;
  Device& device_;
  std::optional<ScaledMatrix> matrix_;
  std::shared_ptr<const Structure> structure_;
  std::optional<Factors> factors_;
  bool structure_suits_values_ = false;  // Otherwise it was made for earlier ones.
  bool replaces_pivots_ = false;
  bool was_singular_ = false;
  Precision precision_ = Precision::full;
  bool needs_full_precision_ = GRAFT_SINGLE != 0;
  double steps_left_ = 0;   // in single precision
  int delays_ = 0;          // So many times have pivots of these values been delayed,
  Index last_delayed_ = 0;  // and so many of them the last time.
  PivotCounts counts_{};
  Outcome outcome_ = Outcome::failed;
  std::int64_t factorisations_ = 0, refinements_ = 0;
};

}  // namespace graft::direct
