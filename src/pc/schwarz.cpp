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
  if (watch_.sees_change(group, {}, version(pc))) ways_ = {};
  return BlocksForm::update(group, pc);
}

void SchwarzForm::apply(Group& group, PC pc, const Span* b, const Span* x, bool transposed) {
  Ways& ways = ways_[transposed ? 1 : 0];
  if (!std::exchange(ways.are_made, true)) {
    ways.in.select(group, points(pc, false, transposed), pc->pmat->rmap);
    ways.back.select(group, points(pc, true, transposed), pc->pmat->rmap);
    group.lead([&] {
      for (Span* span : {&b_, &x_}) *span = Span(std::make_shared<Mirror>(device(), ways.in.rows()));
    });
  }
  ways.in.multiply(group, false, [&] { return Product{b->operand(Intent::read), b_.operand(Intent::write)}; });
  BlocksForm::apply(group, pc, &b_, &x_, transposed);
  ways.back.multiply(group, true, [&] { return Product{x_.operand(Intent::read), x->operand(Intent::write)}; });
}

}  // namespace graft
