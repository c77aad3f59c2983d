// A stretch of device memory, as deferred work refers to it.
#pragma once

#include <cstddef>

#include "backend/scalar.hpp"

namespace graft {

enum class Intent { read, write, update };

class Region {
 public:
  Region(const void* start, std::size_t bytes)
      : begin_(reinterpret_cast<std::uintptr_t>(start)), end_(start == nullptr ? 0 : begin_ + bytes) {}

  static Region of(const Scalar* start, Index size) { return {start, static_cast<std::size_t>(size) * sizeof(Scalar)}; }

  bool overlaps(const Region& other) const { return begin_ < other.end_ && other.begin_ < end_; }
  // Then element i of one is not element i of the other.
  bool overlaps_askew(const Region& other) const { return overlaps(other) && begin_ != other.begin_; }

 private:
  std::uintptr_t begin_, end_;
};

}  // namespace graft
