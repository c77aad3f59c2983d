// The set-up of a Multigrid.
#include "backend/traps.hpp"
#include "device/teams.hpp"
#include "precond/amg/multigrid.hpp"
#include "precond/amg/steps.hpp"

namespace graft::amg {
namespace {

// What a coarse matrix is measured against on this rank.
std::int64_t fair_nonzeros(const Grid& grid) {
  constexpr std::int64_t kFew = 1 << 15;
  const std::int64_t share = grid.all_nonzeros() / grid.nodes().active_ranks();
  return greatest<std::int64_t>(grid.a.local.pattern.nonzeros, share) + kFew;
}

// Records of the nodes that a gathering brings to this rank, whose ghosts follow its own nodes in order.
template <class T>
void move_records(Shared<T>& records, const DistributedCsr& r, Index width) {
  if (records) records = with_ghosts(*r.columns, records, width);
}

void invert(Level& level, Grid& grid) {
  level.inverse.emplace(inverse(grid), false);
  level.refines = grid.floats;
}

bool shrinks(const Grid& from, const DistributedCsr& p) {
  const std::int64_t rows = p.columns->total() * p.local.pattern.column_block_size;
  return rows > 0 && rows < from.all_rows() - from.all_rows() / 10;
}

}  // namespace

// The way to a coarser grid, and that grid.
struct Multigrid::Transfer {
  // Nothing if its matrix would have more than `most` nonzeros on a rank.
  static std::optional<Transfer> by(DistributedCsr p, const Grid& fine, std::int64_t most = INT64_MAX) {
    DistributedCsr r = adjoint(p, fine.nodes().share());
    std::optional<DistributedCsr> a = multiply_within(most, r, fine.a, p);
    if (!a) return std::nullopt;
    Grid coarse(std::move(*a), fine, r);
    return Transfer{std::move(p), std::move(r), std::move(coarse)};
  }

  // On a graph whose neighbourhoods grow fast the coarse matrix fills in, so this drops weights until it does not. With
  // one a row it cannot.
  static Transfer sparse_enough(DistributedCsr p, const Grid& fine, Index weights, std::int64_t most) {
    for (;;) {
      if (std::optional<Transfer> down = by(p, fine, weights == 1 ? INT64_MAX : most)) return std::move(*down);
      weights = weights > 0 ? weights / 2 : Settings().max_weights;
      p = multiply(p, gathering(*p.columns, 1, 1), weights);
    }
  }

  DistributedCsr p, r;
  Grid coarse;
};

Multigrid::Multigrid(const Settings& settings, DistributedCsr a, Hints hints)
    : ranks_(a.columns->ranks()), settings_(settings) {
  const ProfilerRange range(a.columns->device(), "GraftMultigridSetUp");
  const NoTraps quietly;
  Grid grid(std::move(a));
  if (grid.block_size() == 1 && hints.modes <= 1) row_scales_ = even_out_rows(grid);
  first_slack_ = {grid.device(), static_cast<std::size_t>(grid.rows())};
  for_teams(grid.device(), grid.rows(), grid.lanes,
            MeasureSlack{grid.a.local.view(), grid.weight.data(), first_slack_.data()});
  const Grid::Kind kind = grid.kind();
  if (settings_.coarsening == Coarsening::automatic) {
    const bool scalar = grid.block_size() == 1 && hints.modes == 0;
    settings_.coarsening = scalar && kind.like_m_matrix ? Coarsening::classical : Coarsening::aggregation;
  }
  // A polynomial that is made for real eigenvalues may magnify others.
  if (settings_.smoother == Smoother::automatic) {
    settings_.smoother = kind.asymmetric ? Smoother::l1_jacobi : Smoother::chebyshev;
  }
  // For the matrices that classical coarsening suits, the bound of 1 is as good.
  estimates_ = !kind.asymmetric && settings_.coarsening == Coarsening::aggregation;
  if (settings_.coarsening == Coarsening::classical) {
    hints = {0, nullptr, grid.block_size(), nullptr};
    grid.a = as_scalars(grid.a);
  }
  const DistributedCsr finest = grid.a;
  if (!build(std::move(grid), hints)) {
    levels_.clear();
    settings_.single_precision = false;
    build(Grid(finest), std::move(hints));
  }
  make_vectors();
}

bool Multigrid::build(Grid grid, Hints hints) {
  for (Index smoothed = 0;;) {
    Level& level = levels_.emplace_back();
    const bool at_limit = smoothed + 1 >= settings_.max_levels;
    const bool is_small = grid.all_rows() <= (at_limit ? kMostCoarseRows : settings_.coarse_rows);
    const std::int64_t active = grid.nodes().active_ranks();
    const bool gathers = active > 1 && (is_small || (smoothed > 0 && grid.all_rows() < active * settings_.gather_rows));
    std::optional<Transfer> down;
    if (gathers) {
      const std::int64_t fewer = is_small ? 1 : greatest<std::int64_t>(1, grid.all_rows() / 2 / settings_.gather_rows);
      const DistributedCsr r =
          gathering(grid.nodes(), static_cast<int>(ceil_div<std::int64_t>(ranks_.size(), fewer)), grid.block_size());
      down = Transfer::by(adjoint(r, Nodes::Share::of(ranks_, r.local.pattern.rows / grid.block_size())), grid);
      move_records(hints.near_null, down->r, grid.block_size() * hints.modes);
      move_records(hints.unknown_of_row, down->r, 1);
    } else if (is_small) {
      invert(level, grid);
    } else {
      estimate(level, grid);
      cut_short_ = at_limit;
      if (!at_limit) down = settings_.coarsening == Coarsening::classical ? split(grid, hints) : aggregate(grid, hints);
      ++smoothed;
    }
    floats_ = floats_ || grid.floats;
    if (!has_precision_for(grid)) return false;
    store(level, grid, !gathers && !is_small);
    if (!down) return true;
    level.p.emplace(std::exchange(down->p, {}), settings_.single_precision);
    level.r.emplace(std::exchange(down->r, {}), settings_.single_precision);
    grid = std::move(down->coarse);
  }
}

std::optional<Multigrid::Transfer> Multigrid::aggregate(const Grid& grid, Hints& hints) const {
  // Coarse nodes with more unknowns than fine ones have larger blocks.
  const std::int64_t most = (hints.modes > grid.block_size() ? 3 : 1) * fair_nonzeros(grid);
  const Hints fine = hints;
  std::optional<Transfer> down;
  // Without smoothing the coarse matrix cannot fill in.
  for (Settings settings = settings_; !down; --settings.smoothing_steps) {
    hints = fine;
    DistributedCsr p = aggregated_interpolation(grid, settings, levels_.back().largest, hints);
    if (!shrinks(grid, p)) break;
    down = Transfer::by(std::move(p), grid, settings.smoothing_steps == 0 ? INT64_MAX : most);
  }
  return down;
}

std::optional<Multigrid::Transfer> Multigrid::split(const Grid& grid, Hints& hints) {
  const Index weights = settings_.max_weights;
  const std::int64_t fair = fair_nonzeros(grid);
  DistributedCsr p = classical_interpolation(grid, settings_, hints, false);
  if (!shrinks(grid, p)) return std::nullopt;
  std::optional<Transfer> down = Transfer::sparse_enough(std::move(p), grid, weights, 2 * fair);
  const auto above = std::count_if(levels_.begin(), levels_.end(), [](const Level& l) { return !l.omega.empty(); });
  const double share = static_cast<double>(down->coarse.all_nonzeros()) / static_cast<double>(grid.all_nonzeros());
  const bool wanted =
      settings_.aggressive_levels >= 0 ? above < settings_.aggressive_levels : share > settings_.aggressive_above;
  if (!wanted || down->coarse.all_rows() <= settings_.coarse_rows) return down;

  // An aggressive level coarsens twice, and drops the grid in between.
  down->r = {};
  Hints coarser = hints;
  DistributedCsr second = classical_interpolation(down->coarse, settings_, coarser, true);
  levels_.back().is_aggressive = shrinks(down->coarse, second);
  p = std::move(down->p);
  down.reset();
  if (!levels_.back().is_aggressive) return Transfer::by(std::move(p), grid);
  hints = coarser;
  p = multiply(p, std::exchange(second, {}), weights > 0 ? weights : kMaxIndex, settings_.truncation);
  return Transfer::sparse_enough(std::move(p), grid, weights, fair);
}

void Multigrid::estimate(Level& level, const Grid& grid) const {
  level.largest = estimates_ ? largest_eigenvalue(grid) : 1;
}

// A W-cycle takes residuals of smooth vectors on its coarse levels, in which single precision would lose what counts.
void Multigrid::store(Level& level, Grid& grid, bool smooths) const {
  const bool is_finest = &level == &levels_.front();
  level.a.emplace(std::exchange(grid.a, {}), settings_.single_precision && (is_finest || !settings_.w_cycle));
  level.weight = std::move(grid.weight);
  if (!smooths) return;
  level.omega = smoothing_steps(settings_.smoother, settings_.sweeps, level.largest);
  for_items(level.a->columns()->device(), level.a->pattern().rows,
            SolveFixedRows{level.omega.front(), grid.diagonal->data(), level.weight.data()});
}

bool Multigrid::refresh(SharedValues values) {
  const StoredMatrix& finest = *levels_.front().a;
  const ProfilerRange range(finest.columns()->device(), "GraftMultigridRefresh");
  const NoTraps quietly;
  const std::int64_t all_rows = finest.columns()->total() * finest.pattern().block_size;
  // An interpolation that was made for more slack damps the smooth vectors, and its levels end too soon. The smoothest
  // has an energy of about one over the number of rows, or more.
  const Changes changes = finest.changes(values, first_slack_.data(), 10 / static_cast<Real>(all_rows + 1));
  if (ranks_.sum<std::int64_t>(changes.unbalanced) > all_rows / 1000) return false;
  if (ranks_.sum<std::int64_t>(changes.tightened) > all_rows / 10) return false;
  DistributedCsr a{{finest.pattern(), std::move(values)}, finest.columns()};
  has_adjoints_ = false;
  // Room for the products is made first.
  std::vector<CsrPattern> patterns;
  for (Level& level : levels_) {
    patterns.push_back(level.a->pattern());
    level.a.reset();
    level.adjoint.reset();
    for (Buffer<Scalar>* vector : {&level.weight, &level.adjoint_weight, &level.b, &level.x, &level.other_x})
      *vector = {};
  }
  std::optional<Grid> grid(std::in_place, std::move(a));
  if (row_scales_) row_scales_ = even_out_rows(*grid);
  for (std::size_t l = 0; l < levels_.size(); ++l) {
    Level& level = levels_[l];
    const bool smooths = !level.omega.empty();
    if (smooths) estimate(level, *grid);
    if (level.inverse) invert(level, *grid);
    if (!has_precision_for(*grid)) return false;
    std::optional<Grid> coarse;
    if (level.p) {
      const DistributedCsr r = std::exchange(level.r, std::nullopt)->matrix();
      DistributedCsr p = std::exchange(level.p, std::nullopt)->matrix();
      DistributedCsr product = multiply_into(patterns[l + 1], r, grid->a, p);
      level.p.emplace(std::exchange(p, {}), settings_.single_precision);
      level.r.emplace(r, settings_.single_precision);
      coarse.emplace(std::move(product), *grid, r);
    }
    store(level, *grid, smooths);
    grid = std::move(coarse);
  }
  make_vectors();
  return true;
}

}  // namespace graft::amg
