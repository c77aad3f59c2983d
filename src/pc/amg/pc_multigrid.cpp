#include "pc/amg/pc_multigrid.hpp"

#include <sstream>

#include "comm/agreement.hpp"
#include "ksp/supervision.hpp"
#include "mat/types.hpp"
#include "petsc/attachment.hpp"
#include "petsc/type_name.hpp"
#include "vec/call.hpp"
#include "vec/in_place.hpp"

namespace graft {
namespace {
constexpr const char* kName = "GraftMultigrid";
}  // namespace

PcMultigrid& PcMultigrid::renew(PC pc) {
  PcMultigrid& fresh = attach(header(pc), kName, std::make_unique<PcMultigrid>());
  fresh.type_ = type_name(pc);
  return fresh;
}

void PcMultigrid::remove(PC pc) { check(PetscObjectCompose(header(pc), kName, nullptr)); }

PcMultigrid* PcMultigrid::of(PC pc) {
  auto* found = any_exists() ? attachment<PcMultigrid>(header(pc), kName) : nullptr;
  return found != nullptr && found->type_ == type_name(pc) ? found : nullptr;
}

std::shared_ptr<Group> PcMultigrid::group_for(PC pc) {
  return is_named(pc->pmat) || DeviceScope::around(comm_of(pc)) != nullptr ? nullptr : Group::of(comm_of(pc));
}

DistributedCsr PcMultigrid::set_up(PC pc) {
  SharedValues values;
  try {
    std::shared_ptr<Group> group = group_for(pc);
    if (group && !group->start().empty()) group.reset();
    if (group != group_) drop_levels();
    group_ = group;
    if (!group_) start_devices(comm_of(pc));
    if (!ranks_) ranks_.emplace(header(pc));
    const MultigridInput input(pc);
    bool may_refresh = false;
    ranks_->together([&] {
      const std::uint64_t key = input.pattern_key();
      may_refresh = !ranks_->any(std::exchange(pattern_key_, key) != key) && refreshes && !outdated_;
    });
    if (!may_refresh) drop_levels();
    values = group_ ? set_up_on_leaders(input) : set_up_on_ranks(input);
  } catch (...) {
    drop_levels();
    throw;
  }
  DistributedCsr used{{finest_.local.pattern, std::move(values)}, finest_.columns};
  if (outline_.levels > 0) {
    ++refreshes_;
    return used;
  }
  if (multigrid_) {
    const std::deque<amg::Level>& all = multigrid_->levels();
    outline_ = {static_cast<int>(std::count_if(all.begin(), all.end(), [](auto& l) { return !l.only_gathers(); })),
                multigrid_->is_cut_short()};
  }
  if (group_) check_mpi(MPI_Bcast(&outline_, sizeof outline_, MPI_BYTE, 0, comm_of(pc)), "describe the levels");
  outdated_ = false;
  ++builds_;
  refreshes_ = 0;
  iterations_a_digit_ = excess_iterations_ = 0;
  return used;
}

SharedValues PcMultigrid::set_up_on_ranks(const MultigridInput& input) {
  SharedValues values;
  ranks_->together([&] {
    if (multigrid_ && multigrid_->refresh(values = input.values(*ranks_))) return;
    values.reset();
    drop_levels();
    const MultigridInput::Shape shape = input.shape(*ranks_, modes, wants_modes());
    amg::Hints hints = input.hints(shape, nullptr);
    const DistributedCsr matrix = input.matrix(*ranks_, shape.block_size);
    values = matrix.local.values;
    build(*ranks_, matrix, std::move(hints));
  });
  return values;
}

SharedValues PcMultigrid::set_up_on_leaders(const MultigridInput& input) {
  SharedScope scope(group_);
  Group& group = *group_;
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
  MultigridInput::Shape shape;
  ranks_->together([&] { shape = input.shape(*ranks_, modes, wants_modes()); });
  // The order of a row's entries may depend on the block size, by way of the ghosts.
  if (outline_.levels > 0 && shape.block_size == block_size_) {
    SharedValues values = input.gather(scope, shape.block_size, true).local.values;
    bool refreshed = true;
    attempt([&] { refreshed = multigrid_->refresh(values); });
    if (all_ranks(group.comm(), refreshed)) return values;
  }
  drop_levels();
  block_size_ = shape.block_size;
  amg::Hints hints = input.hints(shape, &group);
  const DistributedCsr matrix = input.gather(scope, shape.block_size, false);
  attempt([&] { build(group.leaders(), matrix, std::move(hints)); });
  return matrix.local.values;
}

void PcMultigrid::build(Ranks& ranks, const DistributedCsr& matrix, amg::Hints hints) {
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

void PcMultigrid::run_on_leaders(PC pc, Vec b, Vec x, const Step& step) {
  if (!is_standard(b) || !is_standard(x)) {
    const DeviceScope::Suspension on_host;
    std::array<Handle<Vec, VecDestroy>, 2> standard;
    for (auto& v : standard) check(VecCreateMPI(comm_of(pc), b->map->n, b->map->N, v.out()));
    check(VecCopy(b, standard[0]));
    run_on_leaders(pc, standard[0], standard[1], step);
    return check(VecCopy(standard[1], x));
  }
  std::optional<SharedScope> own_scope;
  SharedScope* scope = SharedScope::around(comm_of(pc));
  // A duplicate of the communicator has groups of its own.
  if (scope != nullptr && &scope->group() != group_.get()) {
    scope->bring_to_host(b, Intent::read);
    scope->bring_to_host(x, Intent::write);
    scope = nullptr;
  }
  if (scope == nullptr) scope = &own_scope.emplace(group_);
  Vec from = scope->use(b, Intent::read);
  Vec to = scope->use(x, Intent::write);
  group_->lead_together([&] {
    const Scalar* source = array_of(from, Intent::read);
    Scalar* target = array_of(to, Intent::write);
    group_->leaders().look_for_failures();
    step(source, target);
  });
  if (!own_scope) return;
  scope->bring_to_host(x, Intent::read);
  group_->raise_failure();
}

void PcMultigrid::run(PC pc, Vec b, Vec x, const Step& step) {
  if (group_) return run_on_leaders(pc, b, x, step);
  // Where the solve is on the host, a cycle is still worth its two transfers.
  std::optional<DeviceScope> scope;
  if (DeviceScope::around(comm_of(pc)) == nullptr && !device().info().shares_host_memory) {
    scope.emplace(comm_of(pc), store_);
  }
  Call call("PCApply");
  const PetscInt rows = multigrid_->levels().front().a->pattern().rows;
  const Scalar* from = nullptr;
  Scalar* to = nullptr;
  ranks_->together([&] {
    from = call.direct(b, rows, Intent::read);
    to = call.direct(x, rows, Intent::write);
    ranks_->look_for_failures();
    step(from, to);
  });
  call.finish();
  if (scope) scope->end();
}

void PcMultigrid::apply(PC pc, Vec b, Vec x, bool transposed) {
  Supervision::note_use(pc);
  run(pc, b, x, [&](const Scalar* from, Scalar* to) {
    multigrid_->apply(from, to, transposed);
    check(PetscLogFlops(multigrid_->flops()));
  });
}

void PcMultigrid::iterate(PC pc, Vec b, Vec x, Vec work, const CycleLimits& limits, PetscInt* cycles,
                          PCRichardsonConvergedReason* reason) {
  Supervision::note_use(pc);
  const CycleOutcome outcome = richardson_.run(pc->useAmat ? pc->mat : pc->pmat, b, x, work, limits,
                                               [&](Vec from, Vec to) { apply(pc, from, to, false); });
  *cycles = outcome.cycles;
  *reason = outcome.reason;
}

void PcMultigrid::weigh(PC pc, Vec residual, Vec weighed) {
  run(pc, residual, weighed, [&](const Scalar* from, Scalar* to) { multigrid_->weigh(from, to); });
}

void PcMultigrid::outdate(PC pc) {
  outdated_ = true;
  compat::outdate_set_up(pc);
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
  if (!multigrid_) return trouble.empty() ? print("no levels yet") : print("no levels: ", trouble);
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
