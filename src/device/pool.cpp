#include "device/pool.hpp"

#include <algorithm>

#include "device/eviction.hpp"
#include "device/queue.hpp"

namespace graft {
namespace {
constexpr std::size_t kGranule = 16;
constexpr std::size_t kLargeBlock = std::size_t{8} << 20U;
constexpr std::size_t kIdleAllowance = std::size_t{64} << 20U;
}  // namespace

void Pool::release_all() noexcept {
  trim();
  for (const auto& [block, lease] : leases_) backend_.release(block);
  leases_.clear();
}

void Pool::set_limit(std::size_t bytes) {
  limit_ = bytes;
  trim();
}

void* Pool::take(std::size_t bytes, Reuse reuse) {
  const std::size_t size = ceil_div(bytes, kGranule) * kGranule;
  void* block = try_to_take(size, reuse);
  if (block == nullptr && !queue_.is_running() && (limit_ == 0 || size <= limit_)) {
    queue_.flush();
    counters_.evictions += Evictable::evict_until([&] { return (block = try_to_take(size, reuse)) != nullptr; });
  }
  if (block != nullptr) return block;
  throw Error(Cause::out_of_memory, "out of device memory: " + std::to_string(bytes) + " bytes were asked for, with " +
                                        std::to_string(in_use_) + " in use by this rank" +
                                        (allows(size) ? "" : " and -graft_memory_limit " + std::to_string(limit_)));
}

void* Pool::try_to_take(std::size_t bytes, Reuse reuse) {
  if (!allows(bytes)) return nullptr;
  std::size_t size = bytes;
  void* block = nullptr;
  // Such a back end reuses memory by itself, whatever the sizes.
  const bool in_order = reuse == Reuse::unlikely && backend_.info().orders_allocations;
  const auto idle = in_order ? idle_.end() : idle_.lower_bound(size);
  if (idle != idle_.end() && idle->first <= size + size / 32 && allows(idle->first)) {
    size = idle->first;
    block = idle->second;
    idle_bytes_ -= size;
    idle_.erase(idle);
  } else {
    block = fresh_block(size, in_order);
  }
  if (block == nullptr) return nullptr;
  leases_[block] = {size, !in_order && (reuse == Reuse::likely || size < kLargeBlock)};
  in_use_ += size;
  peak_ = greatest(peak_, in_use_);
  return block;
}

void Pool::give_back(void* block) noexcept {
  const auto found = leases_.find(block);
  if (found == leases_.end()) return;  // its owner outlived the back end
  const Lease lease = found->second;
  leases_.erase(found);
  in_use_ -= lease.bytes;
  if (!lease.keep) return backend_.release(block);
  backend_.invalidate(block, lease.bytes);
  idle_.emplace(lease.bytes, block);
  idle_bytes_ += lease.bytes;
}

bool Pool::holds(const void* address) const {
  return std::any_of(leases_.begin(), leases_.end(), [&](const auto& lease) {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(lease.first) <
           lease.second.bytes;
  });
}

void* Pool::fresh_block(std::size_t bytes, bool in_order) {
  const bool hoarding = idle_bytes_ > kIdleAllowance + in_use_;
  if (hoarding || (limit_ != 0 && in_use_ + idle_bytes_ + bytes > limit_)) trim();
  if (void* block = in_order ? backend_.allocate_in_order(bytes) : backend_.allocate(bytes)) return block;
  trim();
  return backend_.allocate(bytes);
}

void Pool::trim() noexcept {
  for (const auto& [bytes, block] : idle_) backend_.release(block);
  idle_.clear();
  idle_bytes_ = 0;
}

}  // namespace graft
