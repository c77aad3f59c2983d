#include "pc/schwarz.hpp"
#include "petsc/arrays.hpp"

namespace graft {

void SchwarzForm::append_points(IS subdomain, IS core, std::vector<PetscInt>& points) {
  std::vector<PetscInt> counted = indices_of(core);
  std::sort(counted.begin(), counted.end());
  for (const PetscInt point : indices_of(subdomain))
    points.push_back(core == nullptr || std::binary_search(counted.begin(), counted.end(), point) ? point : -1);
}

Blocker SchwarzForm::update(Group& group, PC pc) {
  if (watch_.sees_change(group, {}, version(pc))) {
    for (std::optional<Detour>& detour : detours_) detour.reset();
  }
  return BlocksForm::update(group, pc);
}

void SchwarzForm::apply(Group& group, PC pc, const Span* b, const Span* x, bool transposed) {
  std::optional<Detour>& detour = detours_[transposed ? 1 : 0];
  if (!detour) detour.emplace(group, pc->pmat->rmap, points(pc, false, transposed), points(pc, true, transposed));
  detour->apply(group, b, x,
                [&](const Span* from, const Span* to) { BlocksForm::apply(group, pc, from, to, transposed); });
}

}  // namespace graft
