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
    if (copy_ == nullptr) {
      check(VecCreate(comm_of(source), copy_.out()));
      check(PetscLayoutReference(source->map, &static_cast<Vec>(copy_)->map));
      check(VecSetType(copy_, graft_type_of(model)));
    }
    if (state_ != header(source)->state) {
      check(source->ops->copy(source, copy_));
      state_ = header(source)->state;
    }
    return copy_;
  }

 private:
  Handle<Vec, VecDestroy> copy_;
  PetscObjectState state_ = -1;
};

PetscErrorCode MatNullSpaceRemove_Graft(MatNullSpace space, Vec v) {
  const auto remove = original<MatNullSpaceRemove_Graft>;
  if (space == nullptr || space->n == 0 || v == nullptr || !is_named(v)) return remove(space, v);
  if (device().info().shares_host_memory) return remove(space, v);
  return guarded([&] {
    constexpr const char* kName = "Graft_copies";
    auto* copies = attachment<std::vector<NamedCopy>>(header(space), kName);
    if (copies == nullptr) copies = &attach(header(space), kName, std::make_unique<std::vector<NamedCopy>>(space->n));
    std::vector<Vec> vectors(copies->size());
    for (std::size_t i = 0; i < vectors.size(); ++i) vectors[i] = (*copies)[i].of(space->vecs[i], v);
    Vec* const own = std::exchange(space->vecs, vectors.data());
    const PetscErrorCode code = remove(space, v);
    space->vecs = own;
    check(code);
  });
}

}  // namespace

void redirect_null_spaces() { GRAFT_REDIRECT(MatNullSpaceRemove, MatNullSpaceRemove_Graft); }

}  // namespace graft
