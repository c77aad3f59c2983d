// Takes a vector's entries to where a solver wants them, and its result back. Its calls are collective.
#pragma once

#include "mat/shared/gathering.hpp"

namespace graft {

class Detour {
 public:
  // The lists have the point of the vector for each of this rank's places, or -1 where none counts on that way.
  Detour(Group& group, PetscLayout vector, const std::vector<PetscInt>& there, const std::vector<PetscInt>& back) {
    there_.select(group, there, vector);
    if (any_rank(group.comm(), back != there)) back_.emplace().select(group, back, vector);
    group.lead([&] {
      for (Span* span : {&b_, &x_}) *span = Span(std::make_shared<Mirror>(device(), there_.rows()));
    });
  }

  // solve(b, x) is called on all ranks.
  template <class Solve>
  void apply(Group& group, const Span* b, const Span* x, Solve solve) {
    there_.multiply(group, false, [&] { return Product{b->operand(Intent::read), b_.operand(Intent::write)}; });
    solve(&b_, &x_);
    (back_ ? *back_ : there_).multiply(group, true, [&] {
      return Product{x_.operand(Intent::read), x->operand(Intent::write)};
    });
  }

 private:
  GatheredMatrix there_;
  std::optional<GatheredMatrix> back_;
  Span b_, x_;
};

}  // namespace graft
