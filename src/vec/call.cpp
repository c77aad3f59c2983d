#include "vec/call.hpp"

#include "petsc/fallbacks.hpp"

namespace graft {

const Span& Call::span(Vec v, PetscInt size, Intent intent) {
  if (v->map->n != size) {
    throw Error(Cause::bad_size, std::string(name_) + " needs a vector of local size " + std::to_string(size) +
                                     ", but got one of " + std::to_string(v->map->n));
  }
  touches_named_ = touches_named_ || is_named(v);
  const bool is_there = on_device(v);
  if (!touches_named_) Group::require_working();
  if (!is_there) return stage(v, intent);
  VecState* state = state_of(v);
  if (intent != Intent::read) {
    check(VecSetErrorIfLocked(v, 1));
    // Some of PETSc's functions leave this to VecRestoreArray, and norms are cached by it.
    check(PetscObjectStateIncrease(header(v)));
    written_[written_[0] == nullptr ? 0 : 1] = &state->span.mirror();
  }
  return state->span;
}

const Span& Call::stage(Vec v, Intent intent) {
  const bool written = intent != Intent::read;
  for (const Foreign& known : foreign_) {
    if (known.vector == v && (known.written || !written)) return known.span;
  }
  const Index size = to_index(v->map->n, "vector entries");
  Foreign& staged = foreign_.emplace_back(v, intent);
  staged.span = Span(std::make_shared<Mirror>(device(), size, scalars(staged.array.data())));
  if (!device().info().shares_host_memory) {
    note_fallback(std::string(name_) + " (host vector)", size * static_cast<std::int64_t>(sizeof(Scalar)));
  }
  return staged.span;
}

void Call::finish() {
  for (Mirror* mirror : written_) {
    if (mirror != nullptr) mirror->publish();
  }
  for (; !foreign_.empty(); foreign_.pop_back()) foreign_.back().span.mirror().hand_over();
}

}  // namespace graft
