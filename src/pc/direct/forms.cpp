#include "pc/direct/forms.hpp"

#include "pc/direct/parts.hpp"
#include "pc/weighing.hpp"

namespace graft {
namespace {

void solve_or_fail(GatheredSolver& solver, const Span& b, const Span& x, bool transposed) {
  if (b.size() > 0 && !solver.solve(b, x, transposed))
    throw Error(Cause::unsupported, "a solution of graftlu's has failed its check");
}

class Forest final : public BlockSolver {
  void update(Group& group, const std::vector<PC>& blocks) override {
    std::vector<double> serials(blocks.size());
    std::transform(blocks.begin(), blocks.end(), serials.begin(),
                   [](PC pc) { return part_of(pc) != nullptr ? part_of(pc)->serial() : 0; });
    if (!watch_.sees_change(group, {}, serials)) return;
    if (std::exchange(group_, &group) != &group) solver_.emplace(group);
    trouble_ = serve_parts(group, solver_.value(), blocks, [&] {
      std::vector<HostCsr> matrices;
      DirectWork work;
      const Machine own = machine(group.comm());
      for (PC pc : blocks) {
        matrices.push_back(part_of(pc)->rows().csr());
        if (own.weighs) work += part_of(pc)->work_of_part();
      }
      solver_.value().read(matrices);
      return !own.weighs || DirectGain(work, own).pays_within_solve();
    });
  }
  Blocker trouble() const override { return trouble_; }

  void solve(Group& group, const Span* b, const Span* x, bool transposed) override {
    group.lead([&] { solve_or_fail(solver_.value(), *b, *x, transposed); });
  }

  Watch watch_;
  const Group* group_ = nullptr;
  std::optional<GatheredSolver> solver_;
  Blocker trouble_;
};

}  // namespace

std::unique_ptr<BlockSolver> make_forest() { return std::make_unique<Forest>(); }

void WholeSolve::update(Group& group, PetscLayout rows) {
  if (group.is_only_one() || !watch_.sees_change(group, {}, {1.0 * rows->N, 1.0 * rows->n})) return;
  std::vector<PetscInt> points(rank_in(group.comm()) == 0 ? rows->N : 0);
  std::iota(points.begin(), points.end(), 0);
  to_root_.emplace(group, rows, points, points);
}

void WholeSolve::apply(Group& group, GatheredSolver& solver, const Span* b, const Span* x, bool transposed) {
  const auto solve = [&](const Span* from, const Span* to) {
    group.lead([&] { solve_or_fail(solver, *from, *to, transposed); });
  };
  group.is_only_one() ? solve(b, x) : to_root_.value().apply(group, b, x, solve);
}

}  // namespace graft
