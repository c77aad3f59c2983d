#include "pc/amg/pc_multigrid.hpp"

#include <sstream>

#include "comm/machines.hpp"
#include "mat/types.hpp"

namespace graft {

Group& PcMultigrid::group_for_levels() const {
  MPI_Comm comm = comm_of(pc_);
  return is_named(pc_->pmat) || DeviceScope::around(comm) != nullptr ? Group::alone(comm) : Group::of(comm);
}

DistributedCsr PcMultigrid::set_up() {
  const std::uint64_t old_values = values_key_;
  SharedValues values;
  try {
    Group* group = &group_for_levels();
    if (group->start()) (group = &Group::alone(comm_of(pc_)))->start();
    if (std::exchange(group_, group) != group) drop_levels();
    values = refresh_or_build(MultigridInput(pc_));
  } catch (...) {
    drop_levels();
    throw;
  }
  DistributedCsr used{{finest_.local.pattern, std::move(values)}, finest_.columns};
  if (outline_.levels == 0 || values_key_ != old_values) {
    add_predicted_seconds(
        rates_of(comm_of(pc_)).device_seconds(multigrid_set_up(finest_.local.pattern.nonzeros, outline_.levels > 0)));
  }
  if (outline_.levels > 0) {
    ++refreshes_;
    return used;
  }
  if (multigrid_) {
    const std::deque<amg::Level>& all = multigrid_->levels();
    outline_ = {static_cast<int>(std::count_if(all.begin(), all.end(), [](auto& l) { return !l.only_gathers(); })),
                multigrid_->is_cut_short()};
  }
  fewest_rows_served = least(fewest_rows_served, pc_->pmat->rmap->N);
  check_mpi(MPI_Bcast(&outline_, sizeof outline_, MPI_BYTE, 0, comm_of(pc_)), "describe the levels");
  outdated_ = false;
  ++builds_;
  refreshes_ = 0;
  iterations_a_digit_ = excess_iterations_ = 0;
  return used;
}

SharedValues PcMultigrid::refresh_or_build(const MultigridInput& input) {
  Group& group = *group_;
  const Group::Trial trial(group);
  std::optional<SharedScope> scope;
  if (group.is_shared()) scope.emplace(group);
  bool broke_down = false;
  const auto attempt = [&](auto work) {
    group.lead_together([&] {
      try {
        work();
      } catch (const amg::Breakdown&) {
        broke_down = true;
        throw;
      }
    });
    try {
      group.raise_failure();
    } catch (const Error& failure) {
      if (all_ranks(group.comm(), !broke_down)) throw;
      throw amg::Breakdown(failure.what());
    }
  };
  MpiRanks ranks(group.comm());
  MultigridInput::Shape shape;
  bool may_refresh = false;
  bool has_new_values = true;
  ranks.together([&] {
    const auto has_changed = [&](std::uint64_t& kept, std::uint64_t key) {
      return ranks.any(std::exchange(kept, key) != key);
    };
    may_refresh = !has_changed(pattern_key_, input.pattern_key()) && refreshes && !outdated_;
    has_new_values = has_changed(values_key_, input.values_key());
    shape = input.shape(ranks, modes, settings.coarsening != amg::Coarsening::classical);
  });
  // The order of a row's entries may depend on the block size, by way of the ghosts.
  if (may_refresh && outline_.levels > 0 && shape.block_size == block_size_) {
    SharedValues values = input.matrix(group, shape.block_size, true).local.values;
    bool refreshed = true;
    attempt([&] { refreshed = !has_new_values || multigrid_->refresh(values); });
    if (all_ranks(group.comm(), refreshed)) return values;
  }
  drop_levels();
  block_size_ = shape.block_size;
  amg::Hints hints = input.hints(shape, group);
  const DistributedCsr matrix = input.matrix(group, shape.block_size, false);
  attempt([&] { build(matrix, std::move(hints)); });
  return matrix.local.values;
}

void PcMultigrid::build(const DistributedCsr& matrix, amg::Hints hints) {
  Ranks& ranks = group_->leaders();
  const Timing on_device(Timed::on_device);
  amg::Settings chosen = settings;
  // To find that out again would take half a set-up.
  chosen.single_precision = settings.single_precision && !floats_;
  multigrid_ = std::make_unique<amg::Multigrid>(chosen, matrix, std::move(hints));
  floats_ = multigrid_->floats();
  finest_ = {{matrix.local.pattern, nullptr}, matrix.columns};
  sizes_.clear();
  for (const amg::Level& level : multigrid_->levels()) {
    const CsrPattern& pattern = level.a->pattern();
    const Nodes& nodes = *level.a->columns();
    sizes_.push_back({nodes.total() * pattern.block_size, ranks.sum<std::int64_t>(pattern.nonzeros),
                      nodes.active_ranks(), !ranks.any(!level.a->is_single())});
  }
}

void PcMultigrid::apply(Vec b, Vec x, bool transposed) {
  Group& group = *group_;
  apply_in_group(group, b, x, [&](const Span* from, const Span* to) {
    if (transposed && multigrid_ && !multigrid_->has_adjoints())
      group.lead_together([&] { multigrid_->make_adjoints(); });
    group.lead_with_neighbours([&] {
      const auto vectors = [&]() -> amg::Multigrid::Vectors {
        group.raise_own_failure();
        return {from->device(Intent::read), to->device(Intent::write)};
      };
      multigrid_->apply(vectors, transposed);
      check(PetscLogFlops(multigrid_->flops()));
    });
  });
}

void PcMultigrid::scale_rows(Vec residual, Vec scaled) {
  apply_in_group(*group_, residual, scaled, [&](const Span* from, const Span* to) {
    group_->lead([&] {
      const Scalar* source = from->device(Intent::read);
      multigrid_->weigh(source, to->device(Intent::write));
    });
  });
}

void PcMultigrid::renew() {
  outdated_ = true;
  compat::outdate_set_up(pc_);
}

// New levels are made when a solve has slowed since the last ones were. A problem may also have become easier, so they
// are made too when solves have spent several set-ups' worth of iterations above those of a good multigrid.
void PcMultigrid::note_solve(PetscInt iterations, double digits) {
  constexpr double kGood = 1.5;  // iterations for a digit
  constexpr double kTolerated = 1.5;
  constexpr double kMostExcess = 60;
  const auto taken = static_cast<double>(iterations);
  if (!is_refreshed()) {
    if (digits >= 1) iterations_a_digit_ = taken / digits;
    return;
  }
  digits = greatest(digits, 1.0);
  excess_iterations_ += greatest(0.0, taken - kGood * digits);
  const double expected = iterations_a_digit_ > 0 ? kTolerated * iterations_a_digit_ : kGood;
  outdated_ = outdated_ || taken > expected * digits + 1 || excess_iterations_ > kMostExcess;
}

void PcMultigrid::view(PetscViewer viewer) const {
  if (!has_type(viewer, PETSCVIEWERASCII)) return;
  const auto print = [&](const auto&... parts) {
    std::ostringstream line;
    line.precision(3);
    (line << ... << parts);
    check(PetscViewerASCIIPrintf(viewer, "  %s\n", line.str().c_str()));
  };
  // Only the first rank prints, and that is a leader.
  if (!multigrid_) return trouble ? print("no levels: ", trouble.detail) : print("no levels yet");
  const amg::Settings& chosen = multigrid_->settings();
  const std::deque<amg::Level>& levels = multigrid_->levels();
  double rows = 0;
  double nonzeros = 0;
  std::vector<std::size_t> shown;
  for (std::size_t l = 0; l < levels.size(); ++l) {
    if (levels[l].only_gathers()) continue;
    shown.push_back(l);
    rows += static_cast<double>(sizes_[l].rows) / greatest<double>(1, sizes_[0].rows);
    nonzeros += static_cast<double>(sizes_[l].nonzeros) / greatest<double>(1, sizes_[0].nonzeros);
  }
  print(chosen.coarsening == amg::Coarsening::classical ? "classical" : "aggregation",
        " coarsening, levels=", shown.size(), ", ", chosen.w_cycle ? "W" : "V", " cycle");
  print(chosen.smoother == amg::Smoother::chebyshev ? "chebyshev" : "l1jacobi", " smoother, sweeps=", chosen.sweeps);
  print("Complexity: grid = ", rows, ", operator = ", nonzeros);
  print("builds=", builds_, ", refreshes since the last=", refreshes_);
  for (std::size_t n = 0; n < shown.size(); ++n) {
    const LevelSize& size = sizes_[shown[n]];
    const amg::Level& level = levels[shown[n]];
    print("level ", n, ": rows=", size.rows, ", nonzeros=", size.nonzeros, ", ranks=", size.ranks, ", ",
          level.inverse    ? "inverted"
          : size.is_single ? "single precision"
                           : "full precision",
          level.is_aggressive ? ", aggressive" : "");
  }
}

}  // namespace graft
