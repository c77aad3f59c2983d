// A null space's vectors are often standard ones, and a solver projects them out of named ones in every iteration.
#include "graft.h"
#include "mat/types.hpp"
#include "petsc/attachment.hpp"
#include "petsc/hooks.hpp"
#include "vec/types.hpp"

namespace graft {
namespace {

// A Graft vector with another's values.
class NamedCopy {
 public:
  Vec of(Vec source, Vec model) {
    if (is_named(source)) return source;
    if (copy_ == nullptr) copy_ = vector_over(source->map, graft_type_of(model));
    if (state_ != header(source)->state) {
      check(source->ops->copy(source, copy_));
      state_ = header(source)->state;
    }
    return copy_;
  }

 private:
  OwnedVec copy_;
  PetscObjectState state_ = -1;
};

PetscErrorCode MatNullSpaceRemove_Graft(MatNullSpace space, Vec v) {
  const auto remove = original<MatNullSpaceRemove_Graft>;
  if (space == nullptr || space->n == 0 || v == nullptr || !is_named(v)) return remove(space, v);
  if (device().info().shares_host_memory) return remove(space, v);
  return guarded([&] {
    auto& copies = attached<std::vector<NamedCopy>>(header(space), "GraftNamedCopies");
    copies.resize(static_cast<std::size_t>(space->n));
    std::vector<Vec> vectors(copies.size());
    for (std::size_t i = 0; i < vectors.size(); ++i) vectors[i] = copies[i].of(space->vecs[i], v);
    const ScopedValue named(space->vecs, vectors.data());
    check(remove(space, v));
  });
}

}  // namespace

void redirect_null_spaces() { GRAFT_REDIRECT(MatNullSpaceRemove, MatNullSpaceRemove_Graft); }

}  // namespace graft
