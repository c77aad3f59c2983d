#include "ksp/amg/pc_multigrid.hpp"

#include <sstream>

#include "comm/agreement.hpp"
#include "ksp/amg/supervision.hpp"
#include "petsc/attachment.hpp"
#include "petsc/type_name.hpp"
#include "vec/call.hpp"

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

void PcMultigrid::set_up(PC pc) {
  std::unique_ptr<amg::Multigrid> old = std::move(multigrid_);
  start_devices(comm_of(pc));
  if (!ranks_) ranks_.emplace(header(pc));
  const MultigridInput input(pc);
  try {
    ranks_->together([&] {
      const std::uint64_t key = input.pattern_key();
      const bool same_pattern = !ranks_->any(std::exchange(pattern_key_, key) != key);
      if (old && same_pattern && refreshes && !outdated_ && old->refresh(input.values(*ranks_))) {
        multigrid_ = std::move(old);
        ++refreshes_;
        return;
      }
      old.reset();
      build(input);
    });
  } catch (...) {
    drop_levels();
    throw;
  }
}

void PcMultigrid::build(const MultigridInput& input) {
  auto [matrix, hints] = input.read(*ranks_, modes, settings.coarsening != amg::Coarsening::classical);
  multigrid_ = std::make_unique<amg::Multigrid>(settings, std::move(matrix), std::move(hints));
  sizes_.clear();
  for (const amg::Level& level : multigrid_->levels()) {
    const CsrPattern& pattern = level.a->pattern();
    const Nodes& nodes = *level.a->columns();
    sizes_.push_back({nodes.total() * pattern.block_size, ranks_->sum<std::int64_t>(pattern.nonzeros),
                      nodes.active_ranks(), !ranks_->any(!level.a->is_single())});
  }
  outdated_ = false;
  ++builds_;
  refreshes_ = 0;
  iterations_a_digit_ = 0;
}

void PcMultigrid::apply(PC pc, Vec b, Vec x, bool transposed) {
  Supervision::note_use(pc);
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
    multigrid_->apply(from, to, transposed);
  });
  call.finish();
  if (scope) scope->end();
  check(PetscLogFlops(multigrid_->flops()));
}

void PcMultigrid::outdate(PC pc) {
  outdated_ = true;
  compat::outdate_set_up(pc);
}

void PcMultigrid::note_solve(PC pc, PetscInt iterations, PetscReal reduction) {
  constexpr double kTolerated = 1.5;
  constexpr double kSlack = 2;
  const double digits = std::log10(reduction);
  const auto taken = static_cast<double>(iterations);
  if (iterations_a_digit_ == 0) {
    if (digits >= 1 && std::isfinite(digits)) iterations_a_digit_ = taken / digits;
  } else if (is_refreshed() && !(taken <= kTolerated * iterations_a_digit_ * greatest(digits, 1.0) + kSlack)) {
    outdate(pc);
  }
}

void PcMultigrid::view(PetscViewer viewer) const {
  if (!has_type(viewer, PETSCVIEWERASCII)) return;
  const auto print = [&](const auto&... parts) {
    std::ostringstream line;
    line.precision(3);
    (line << ... << parts);
    check(PetscViewerASCIIPrintf(viewer, "  %s\n", line.str().c_str()));
  };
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
