// Device memory that can be given up when it runs short, because the host's data can rebuild it: matrices' copies, and
// vectors whose values the host also has. The least recently used go first. What the running call uses stays; so do
// factors, multigrid's levels, a group's matrices, and vectors with views, ghosts or a device array that was handed
// out.
#pragma once

#include <cstdint>
#include <functional>

namespace graft {

// Marks a call into Graft. What has been used since the outermost one began may still be referred to, and so stays.
class Visit {
 public:
  Visit() { visits_ += depth_++ == 0 ? 1 : 0; }
  ~Visit() { --depth_; }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;

  static std::uint64_t current() { return visits_; }

 private:
  static inline int depth_ = 0;
  static inline std::uint64_t visits_ = 0;
};

class Evictable {
 public:
  Evictable();
  virtual ~Evictable();
  Evictable(const Evictable&) = delete;
  Evictable& operator=(const Evictable&) = delete;

  // Before any pointer to the memory is handed out.
  void note_use() const { last_use_ = Visit::current(); }

  // Evicts, least recently used first, until enough() or until nothing is left. Returns how many it evicted.
  static int evict_until(const std::function<bool()>& enough);

 private:
  // False if it holds nothing that it can give up. No work on its memory is queued.
  virtual bool evict() = 0;

  static inline Evictable* first_ = nullptr;
  Evictable* previous_ = nullptr;
  Evictable* next_;
  mutable std::uint64_t last_use_ = Visit::current();
};

}  // namespace graft
