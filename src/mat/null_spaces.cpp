// A null space's vectors are often standard ones, and a solver projects them out in every iteration.
#include "graft.h"
#include "mat/types.hpp"
#include "petsc/attachment.hpp"
#include "petsc/redirect.hpp"
#include "vec/types.hpp"

namespace graft {
namespace {

// A Graft vector with another's values.
class Twin {
 public:
  Vec of(Vec source, Vec model) {
    if (state_of(source) != nullptr) return source;
    if (twin_ == nullptr) {
      check(VecCreate(comm_of(source), twin_.out()));
      check(PetscLayoutReference(source->map, &static_cast<Vec>(twin_)->map));
      check(VecSetType(twin_, graft_type_of(model)));
    }
    if (state_ != header(source)->state) {
      check(source->ops->copy(source, twin_));
      state_ = header(source)->state;
    }
    return twin_;
  }

 private:
  Handle<Vec, VecDestroy> twin_;
  PetscObjectState state_ = -1;
};

PetscErrorCode MatNullSpaceRemove_Graft(MatNullSpace space, Vec v) {
  const auto remove = original<MatNullSpaceRemove_Graft>;
  if (space == nullptr || space->n == 0 || v == nullptr || state_of(v) == nullptr) return remove(space, v);
  if (device().info().shares_host_memory) return remove(space, v);
  return guarded([&] {
    constexpr const char* kName = "Graft_twins";
    auto* twins = attachment<std::vector<Twin>>(header(space), kName);
    if (twins == nullptr) twins = &attach(header(space), kName, std::make_unique<std::vector<Twin>>(space->n));
    std::vector<Vec> vectors(twins->size());
    for (std::size_t i = 0; i < vectors.size(); ++i) vectors[i] = (*twins)[i].of(space->vecs[i], v);
    Vec* const own = std::exchange(space->vecs, vectors.data());
    const PetscErrorCode code = remove(space, v);
    space->vecs = own;
    check(code);
  });
}

}  // namespace

void redirect_null_spaces() { GRAFT_REDIRECT(MatNullSpaceRemove, MatNullSpaceRemove_Graft); }

}  // namespace graft
