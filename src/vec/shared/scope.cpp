#include "vec/shared/scope.hpp"

#include "vec/in_place.hpp"
#include "vec/nests.hpp"

namespace graft {

SharedScope::SharedScope(Group& group) : GroupCopies(group), outer_(std::exchange(active_, this)) {}

SharedScope::~SharedScope() {
  active_ = outer_;
  touch_nests(group().comm());
}

SharedScope* SharedScope::of(Vec v) {
  SharedScope* scope = around(comm_of(v));
  return scope != nullptr && is_standard(v) ? scope : nullptr;
}

void SharedScope::distrust_copies() {
  epoch_ = ++epochs_;
  set_on_demand(false);
  distrust_device();
}

}  // namespace graft
