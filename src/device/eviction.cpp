#include "device/eviction.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace graft {

Evictable::Evictable() : next_(std::exchange(first_, this)) {
  if (next_ != nullptr) next_->previous_ = this;
}

Evictable::~Evictable() {
  (previous_ != nullptr ? previous_->next_ : first_) = next_;
  if (next_ != nullptr) next_->previous_ = previous_;
}

int Evictable::evict_until(const std::function<bool()>& enough) {
  std::vector<Evictable*> idle;
  for (Evictable* one = first_; one != nullptr; one = one->next_) {
    if (one->last_use_ != Visit::current()) idle.push_back(one);
  }
  std::stable_sort(idle.begin(), idle.end(), [](auto* a, auto* b) { return a->last_use_ < b->last_use_; });
  int evicted = 0;
  for (Evictable* one : idle) {
    if (!one->evict()) continue;
    ++evicted;
    if (enough()) break;
  }
  return evicted;
}

}  // namespace graft
