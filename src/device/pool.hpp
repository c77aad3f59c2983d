// Device memory. Freed blocks are kept for reuse, which is safe because all work runs in one order.
#pragma once

#include <map>
#include <unordered_map>

#include "backend/backend.hpp"
#include "device/counters.hpp"

namespace graft {

class Queue;

enum class Reuse {
  likely,   // vectors come and go in the same sizes; only such memory is for MPI or the application
  unlikely  // a large block of a matrix, or of its construction, goes straight back to the device
};

class Pool {
 public:
  // What is deferred may refer to memory that is to be evicted, so `queue` is flushed first.
  Pool(Backend& backend, Queue& queue, Counters& counters) : backend_(backend), queue_(queue), counters_(counters) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  void* take(std::size_t bytes, Reuse reuse);
  void give_back(void* block) noexcept;
  void release_all() noexcept;
  // Whether the address lies in a block that is in use.
  bool holds(const void* address) const;

  // Zero for none. Frees the blocks that are kept.
  void set_limit(std::size_t bytes);
  std::size_t bytes_in_use() const { return in_use_; }
  std::size_t peak_bytes() const { return peak_; }

 private:
  struct Lease {
    std::size_t bytes;
    bool keep;
  };

  void* try_to_take(std::size_t bytes, Reuse reuse);
  bool allows(std::size_t bytes) const { return limit_ == 0 || in_use_ + bytes <= limit_; }
  void* fresh_block(std::size_t bytes, bool in_order);
  void trim() noexcept;

  Backend& backend_;
  Queue& queue_;
  Counters& counters_;
  std::multimap<std::size_t, void*> idle_;
  std::unordered_map<void*, Lease> leases_;
  std::size_t limit_ = 0;
  std::size_t in_use_ = 0;
  std::size_t idle_bytes_ = 0;
  std::size_t peak_ = 0;
};

}  // namespace graft
