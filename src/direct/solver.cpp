#include "direct/solver.hpp"

#include "device/teams.hpp"
#include "direct/delays.hpp"
#include "direct/weak_rows.hpp"

namespace graft::direct {
namespace {

bool is_below(Greatest found, Real bound) { return found.exponent() < std::ilogb(bound); }

Greatest worst(const std::vector<Measures>& all, Greatest Measures::*measure) {
  Greatest found{};
  for (const Measures& one : all) found.lowered = least(found.lowered, (one.*measure).lowered);
  return found;
}

}  // namespace

Dissection order(const HostCsr& blocks, const Settings& settings) {
  return dissect(SymmetricPattern(blocks, settings.threads), settings.leaf_size, settings.threads);
}

Analysis::Analysis(const HostCsr& matrix, const Settings& settings, std::optional<Dissection> ordered)
    : settings_(settings),
      pattern_(matrix, settings.threads),
      dissection_(ordered ? std::move(*ordered) : dissect(pattern_, settings.leaf_size, settings.threads)) {}

const DevicePattern& Analysis::pattern_on(Device& device) {
  return on_device_ ? *on_device_ : on_device_.emplace(device, pattern_);
}

std::shared_ptr<const Structure> Analysis::structure_for(Device& device, const ScaledMatrix& matrix) {
  std::vector<Index> is_weak = find_weak_rows(device, matrix);
  if (structure_ && is_weak == is_weak_) return structure_;
  structure_.reset();
  Placement placement{dissection_};
  if (!is_weak.empty()) placement.precedence = delay_weak_rows(device, matrix, pattern_, is_weak, placement.dissection);
  Fronts fronts(pattern_, placement, settings_.threads);
  structure_ = build(device, std::move(placement), std::move(fronts));
  is_weak_ = std::move(is_weak);
  return structure_;
}

std::shared_ptr<const Structure> Analysis::with_delays(Device& device, const Structure& structure,
                                                       const std::vector<Index>& rows) {
  Placement placement = structure.placement;
  delay_rows(rows, placement);
  Fronts fronts(pattern_, placement, settings_.threads);
  constexpr double kMostGrowth = 3;
  if (fronts.flops() > kMostGrowth * structure.flops + std::pow(4 * kTile, 3)) return nullptr;
  std::shared_ptr<const Structure> delayed = build(device, std::move(placement), std::move(fronts));
  if (structure_.get() == &structure) structure_ = delayed;
  return delayed;
}

std::shared_ptr<const Structure> Analysis::build(Device& device, Placement placement, Fronts fronts) const {
  ScheduleRules rules = settings_.schedule;
  // On an H200, cuBLAS saves a few percent of a factorisation, and takes as long to load as 2e12 flops do.
  if (!rules.library_work && !device.info().has_tensor_tiles) rules.library_work = 1e8;
  if (!rules.library_work && fronts.flops() > 3e13) rules.library_work = 1e10;
  // Teams of one lane would be too few for a GPU.
  if (device.info().is_gpu && device.info().pooled_teams > 0) rules.team_entries = 0;
  return std::make_shared<Structure>(device, std::move(placement), std::move(fronts), rules);
}

bool Analysis::leave_device() {
  structure_.reset();
  return std::exchange(on_device_, std::nullopt).has_value();
}

Needs Solver::take_values(Buffer<Scalar> values, Symmetry declared) {
  outcome_ = Outcome::failed;
  delays_ = last_delayed_ = 0;
  matrix_.emplace(device_, analysis_->pattern_on(device_), std::move(values), declared);
  structure_suits_values_ = !structure_;
  if (!structure_) structure_ = analysis_->structure_for(device_, *matrix_);
  if (factors_ && factors_->sides() != matrix_->sides()) factors_.reset();
  return needs();
}

Needs Solver::needs() const {
  const Schedule& schedule = structure_->schedule;
  const std::size_t sides = matrix_->sides();
  const std::size_t rows = matrix_->rows();
  const std::size_t nonzeros = analysis_->nonzeros();
  const std::size_t entries = sides * structure_->end().panel + rows;
  const std::size_t entry_bytes = bytes_in(precision_);
  const std::size_t matrix = (sizeof(Index) + sides * sizeof(Scalar)) * nonzeros +
                             (sizeof(Index) + 2 * sizeof(Real)) * rows + analysis_->pattern_on(device_).source.bytes();
  // New values arrive while the old ones are held, and are then placed. A probe has three vectors.
  const std::size_t work =
      greatest(entry_bytes * (sides * schedule.contribution_entries + schedule.weighted_entries),
               sizeof(Scalar) * greatest(structure_->end().first_slot + 5 * rows, nonzeros + 2 * rows));
  const TeamLaunch largest{{0, kMaxIndex, nullptr}, 1, EliminateTiles<Scalar>::scratch_bytes(kTile, matrix_->sides())};
  const std::size_t scratch = largest.workers(device_.info().pooled_teams) * largest.scratch_bytes;
  constexpr std::size_t kSmallBlocks = 4096;
  const std::size_t peak = entry_bytes * entries + matrix + structure_->bytes() + work + scratch + kSmallBlocks;
  // Beside its part of a solve's vectors, each column has b, x and a residual. A launch counts its items with an Index.
  constexpr std::size_t kFreeBytes = std::size_t{256} << 20U;
  const std::size_t slots = structure_->end().first_slot + std::size_t{1};
  const std::size_t columns =
      least(greatest(4 * peak, kFreeBytes) / sizeof(Scalar) / (slots + 5 * rows), kMaxIndex / slots);
  return {static_cast<double>(sides) * structure_->flops, entries, precision_, peak,
          static_cast<Index>(std::clamp<std::size_t>(columns, 1, kWidestSolve))};
}

void Solver::factor_with(PivotRule rule) {
  if (!factors_ || factors_->precision() != precision_) factors_.emplace(device_, structure_, *matrix_, precision_);
  counts_ = factors_->factor(*matrix_, rule);
  ++factorisations_;
}

void Solver::allow_single(double steps) {
  steps_left_ = steps;
  precision_ = steps > 0 && !needs_full_precision_ ? Precision::single : Precision::full;
}

// Whatever is doubtful is left to full precision. See Buttari and others, "Using mixed precision for sparse matrix
// computations to enhance the performance while achieving 64-bit accuracy" (2008).
bool Solver::attempt_single() {
  constexpr int kProbeSteps = 6;
  constexpr Index kBitsGained = 24;
  factor_with({16 * FLT_EPSILON, 0});
  // A direction that these factors get wrong may be a small part of the probe, and shows only once the rest is gone.
  return counts_.tiny == 0 && counts_.inverse.exponent() != Greatest::kOfNotFinite &&
         contracts(kProbeSteps, kBitsGained);
}

void Solver::give_up_single() {
  needs_full_precision_ = true;
  precision_ = Precision::full;
  counts_ = {};
  outcome_ = Outcome::failed;
}

// A tiny pivot first counts as null, which is right if the matrix is singular. If it is not, pivots are delayed. At
// last they are replaced, and refinement makes up for that; see Li and Demmel, "Making sparse Gaussian elimination
// scalable by static pivoting" (1998).
Outcome Solver::attempt() {
  outcome_ = Outcome::failed;
  const Real root = std::sqrt(kEpsilon);
  // The errors of all rows add up in a null pivot. They mostly cancel, so the first bound lets more true pivots pass.
  const auto rows = static_cast<Real>(matrix_->rows());
  const Real noise = least(root, 16 * kEpsilon * (was_singular_ ? rows : greatest<Real>(1, std::sqrt(rows) / 16)));
  factor_with(replaces_pivots_ ? PivotRule{root, root} : PivotRule{noise, 0});
  if (counts_.inverse.exponent() == Greatest::kOfNotFinite) return Outcome::failed;
  if (counts_.tiny == 0) return Outcome::regular;
  if (replaces_pivots_) return contracts() ? Outcome::regular : Outcome::failed;
  return is_below(counts_.null_columns, root) ? Outcome::singular : Outcome::failed;
}

bool Solver::try_harder() {
  if (!std::exchange(structure_suits_values_, true)) {
    std::shared_ptr<const Structure> fresh = analysis_->structure_for(device_, *matrix_);
    if (fresh != structure_) {
      factors_.reset();
      structure_ = std::move(fresh);
      replaces_pivots_ = false;
      return true;
    }
  }
  if (replaces_pivots_) return false;
  replaces_pivots_ = !delay_small_pivots();
  return true;
}

// A factorisation with a wider bound finds them, since rounding may have let some pass and spoil the later fronts.
// Delays go on for as long as each leaves far fewer.
bool Solver::delay_small_pivots() {
  constexpr int kMostDelays = 4;
  if (delays_ == kMostDelays) return false;
  factor_with({std::sqrt(std::sqrt(kEpsilon)), 0});
  const bool helps = counts_.tiny > 0 && (delays_ == 0 || 2 * counts_.tiny <= last_delayed_) &&
                     counts_.inverse.exponent() != Greatest::kOfNotFinite;
  last_delayed_ = counts_.tiny;
  std::shared_ptr<const Structure> delayed =
      helps ? analysis_->with_delays(device_, *structure_, null_rows()) : nullptr;
  delays_ = delayed ? delays_ + 1 : kMostDelays;
  if (!delayed) return false;
  factors_.reset();
  structure_ = std::move(delayed);
  return true;
}

Outcome Solver::factor() {
  if (precision_ == Precision::single) {
    if (attempt_single()) return outcome_ = Outcome::regular;
    give_up_single();
  }
  // A wide bound is kept only while it finds what it found before.
  const Index nulls_before = counts_.tiny;
  outcome_ = attempt();
  if (was_singular_ && (outcome_ != Outcome::singular || counts_.tiny != nulls_before)) {
    was_singular_ = false;
    if (counts_.tiny > 0) outcome_ = attempt();
  }
  while (outcome_ == Outcome::failed && try_harder()) outcome_ = attempt();
  // What has helped these values is likely to help the next ones.
  if (outcome_ == Outcome::failed || counts_.tiny == 0) replaces_pivots_ = false;
  return outcome_;
}

std::vector<Measures> Solver::step(Columns<const Scalar> b, Columns<Scalar> x, Index count, bool transposed,
                                   bool is_first, Scalar* residual, Greatest* scaled_correction) {
  const Buffer<Measures> measures = zeroed<Measures>(device_, count);
  const Index rows = matrix_->rows();
  factors_->correct(*matrix_, transposed, is_first ? b : Columns<const Scalar>{residual, rows}, x, count, is_first,
                    measures.data(), scaled_correction);
  const ScaledView scaled = matrix_->view();
  CsrView matrix = scaled.matrix;
  if (transposed && scaled.transposed != nullptr) matrix.value = scaled.transposed;
  const auto measure = [&](auto width) {
    for_teams(
        device_, rows * ceil_div(count, width()), matrix_->lanes(),
        MeasureResidual<width()>{
            matrix, transposed && scaled.is_hermitian, count, b, {x.data, x.ld}, residual, goal(), measures.data()});
  };
  count == 1 ? measure(std::integral_constant<Index, 1>()) : measure(std::integral_constant<Index, kResidualsAtOnce>());
  return measures.fetch();
}

// Factors in full precision leave far less error than the tolerance, and those in single should do no worse.
Real Solver::goal() const { return precision_ == Precision::single ? 16 * kEpsilon : tolerance(); }

// Refinement goes on while the strict error falls. A row in which nothing of x is left but noise may keep that high.
bool Solver::refine(Columns<const Scalar> b, Columns<Scalar> x, Index count, bool transposed) {
  const int most_steps = precision_ == Precision::single ? 20 : 10;
  const Buffer<Scalar> residual(device_, static_cast<std::size_t>(matrix_->rows()) * count);
  Index before = Greatest::kOfNotFinite;
  for (int steps = 0;; ++steps, ++refinements_) {
    const std::vector<Measures> measures = step(b, x, count, transposed, steps == 0, residual.data());
    const Greatest error = worst(measures, &Measures::strict_error);
    if (is_below(error, goal()) || error.exponent() >= before || steps == most_steps) {
      steps_left_ -= steps;
      return is_below(precision_ == Precision::single ? error : worst(measures, &Measures::row_error), tolerance());
    }
    before = error.exponent();
  }
}

bool Solver::solve(Columns<const Scalar> b, Columns<Scalar> x, Index count, bool transposed) {
  const ProfilerRange range(device_, "GraftDirectSolve");
  // Products of tiles take as long for a few columns as for many.
  constexpr Index kFewColumns = 3;
  const Index most = count > kFewColumns ? needs().columns_at_once : 1;
  for (Index first = 0, width = 0; first < count; first += width) {
    width = least(most, count - first) > kFewColumns ? least(most, count - first) : 1;
    if (precision_ == Precision::single && outcome_ == Outcome::regular) {
      if (steps_left_ > 0 && refine(b.from(first), x.from(first), width, transposed)) continue;
      give_up_single();
      factor();
    }
    while (outcome_ == Outcome::failed || !refine(b.from(first), x.from(first), width, transposed)) {
      // Other pivots do not help where the values or this right-hand side are to blame.
      if (outcome_ != Outcome::regular || !has_small_pivots() || !try_harder()) return false;
      outcome_ = attempt();
    }
  }
  return true;
}

// If refinement converges fast for a random right-hand side, no matrix between the given one and the product of the
// factors is singular. So the given one is regular, and has the factors' inertia.
bool Solver::contracts(int steps, Index bits) {
  const Index rows = matrix_->rows();
  const Buffer<Scalar> b(device_, rows);
  const Buffer<Scalar> x(device_, rows);
  const Buffer<Scalar> residual(device_, rows);
  for_items(device_, rows, MakeProbe{matrix_->view().scale[0], b.data()});
  const auto correction = [&](bool is_first) {
    const Buffer<Greatest> found = zeroed<Greatest>(device_);
    step({b.data(), rows}, {x.data(), rows}, 1, false, is_first, residual.data(), found.data());
    return found.fetch(0).exponent();
  };
  const Index first = correction(true);
  if (rows == 0 || first == Greatest::kOfNotFinite) return rows == 0;
  for (int k = 0; k < steps; ++k) {
    if (correction(false) <= first - bits) return true;
  }
  return false;
}

std::optional<Index> Solver::null_pivots() {
  if (outcome_ == Outcome::regular && (precision_ == Precision::single || contracts())) return 0;
  if (!replaces_pivots_ && least_pivot() < std::sqrt(kEpsilon) && !std::exchange(was_singular_, true))
    outcome_ = attempt();
  // Only a wide gap between the null pivots and the others shows that noise has not passed for a pivot.
  if (outcome_ == Outcome::singular && is_below(counts_.inverse, 1 / std::cbrt(kEpsilon))) return counts_.tiny;
  return std::nullopt;
}

std::optional<Inertia> Solver::inertia() {
  const std::optional<Index> zero = symmetry() == Symmetry::hermitian ? null_pivots() : std::nullopt;
  if (!zero) return std::nullopt;
  return Inertia{counts_.negative, *zero, matrix_->rows() - counts_.negative - *zero};
}

}  // namespace graft::direct
