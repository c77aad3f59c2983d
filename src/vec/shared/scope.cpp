#include "vec/shared/scope.hpp"

#include "vec/in_place.hpp"
#include "vec/nests.hpp"

namespace graft {

SharedScope::SharedScope(Group& group) : GroupCopies(group), outer_(std::exchange(active_, this)) {}

SharedScope::~SharedScope() {
  active_ = outer_;
  if (showing_ == this) showing_ = nullptr;
  touch_nests(group().comm());
}

SharedScope* SharedScope::of(Vec v) {
  SharedScope* scope = around(comm_of(v));
  return scope != nullptr && is_standard(v) ? scope : nullptr;
}

std::int64_t SharedScope::show(const std::vector<Vec>& vectors) {
  const std::int64_t bytes = lend(vectors);
  set_on_demand(true);
  showing_ = this;
  return bytes;
}

void SharedScope::distrust_copies() {
  epoch_ = ++epochs_;
  if (showing_ == this) showing_ = nullptr;
  take_back();
  set_on_demand(false);
}

void SharedScope::resume_for(const std::function<std::vector<Vec>()>& step) {
  const Resumption on_devices(*this);
  distrust_copies();
  show(step());
  // Once the ranks have met, each may read what is lent. A leader that has failed lends nothing, and the solve finds
  // that after the callback.
  if (!group().has_failed()) return;
  take_back();
  bring_shown_to_host();
}

}  // namespace graft
