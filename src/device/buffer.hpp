// Owners of device memory and of pinned host memory.
#pragma once

#include <utility>
#include <vector>

#include "device/device.hpp"

namespace graft {

template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size, Reuse reuse = Reuse::unlikely)
      : data_(size == 0 ? nullptr : static_cast<T*>(device().pool().take(size * sizeof(T), reuse))), size_(size) {}
  template <class Allocator>
  explicit Buffer(const std::vector<T, Allocator>& host) : Buffer(host.size()) {
    device().upload(data_, host.data(), bytes());
  }
  ~Buffer() {
    if (data_ == nullptr || !running_device()) return;
    device().queue().retire({data_, bytes()});
    device().pool().give_back(data_);
  }

  Buffer(Buffer&& other) noexcept : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  Buffer& operator=(Buffer other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }

  // T is Index or Scalar.
  static Buffer filled(Index size, T value, Reuse reuse = Reuse::unlikely) {
    Buffer buffer(static_cast<std::size_t>(size), reuse);
    device().for_each(size, Fill<T>{buffer.data(), value});
    return buffer;
  }

  T* data() const { return data_; }
  std::size_t size() const { return size_; }
  std::size_t bytes() const { return size_ * sizeof(T); }

  // Waits for the device.
  T fetch(std::size_t i) const {
    T value{};
    device().download(&value, data_ + i, sizeof value);
    return value;
  }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

// Turns counts into starts. The last entry is no count, and becomes the total, which this waits for.
inline Index scan_to_total(const Buffer<Index>& counts) {
  device().for_each(1, Fill<Index>{counts.data() + counts.size() - 1, 0});
  device().exclusive_scan(counts.data(), static_cast<Index>(counts.size()));
  return counts.fetch(counts.size() - 1);
}

struct ReleasePinned {
  void operator()(void* block) const {
    if (running_device()) device().backend().release_pinned(block);
  }
};

template <class T>
using Pinned = std::unique_ptr<T, ReleasePinned>;

template <class T>
Pinned<T> allocate_pinned(std::size_t size) {
  return Pinned<T>(size == 0 ? nullptr : static_cast<T*>(device().allocate_pinned(size * sizeof(T))));
}

}  // namespace graft
