// Owners of device memory and of pinned host memory.
#pragma once

#include <utility>
#include <vector>

#include "device/device.hpp"

namespace graft {

// A host copy of a device array. Waits for the device.
template <class T>
std::vector<T> fetch_array(Device& device, const T* array, std::size_t size) {
  std::vector<T> host(size);
  device.download(host.data(), array, size * sizeof(T));
  return host;
}

template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Device& device, std::size_t size, Reuse reuse = Reuse::unlikely)
      : device_(&device),
        data_(size == 0 ? nullptr : static_cast<T*>(device.pool().take(size * sizeof(T), reuse))),
        size_(size) {}
  template <class Allocator>
  Buffer(Device& device, const std::vector<T, Allocator>& host) : Buffer(device, host.size()) {
    device.upload(data_, host.data(), bytes());
  }
  ~Buffer() {
    if (data_ == nullptr) return;
    device_->queue().retire({data_, bytes()});
    if (owns_) device_->pool().give_back(data_);
  }

  Buffer(Buffer&& other) noexcept
      : device_(other.device_),
        data_(std::exchange(other.data_, nullptr)),
        size_(std::exchange(other.size_, 0)),
        owns_(other.owns_) {}
  Buffer& operator=(Buffer other) noexcept {
    std::swap(device_, other.device_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(owns_, other.owns_);
    return *this;
  }

  // Memory that stays the caller's.
  static Buffer over(Device& device, T* data, std::size_t size) {
    Buffer buffer(device, 0);
    buffer.data_ = data;
    buffer.size_ = size;
    buffer.owns_ = false;
    return buffer;
  }

  // T is Index or Scalar.
  static Buffer filled(Device& device, Index size, T value, Reuse reuse = Reuse::unlikely) {
    Buffer buffer(device, static_cast<std::size_t>(size), reuse);
    device.for_each(size, Fill<T>{buffer.data(), value});
    return buffer;
  }

  T* data() const { return data_; }
  std::size_t size() const { return size_; }
  std::size_t bytes() const { return size_ * sizeof(T); }

  // These wait for the device.
  T fetch(std::size_t i) const { return fetch_array(*device_, data_ + i, 1)[0]; }
  std::vector<T> fetch() const { return size_ == 0 ? std::vector<T>() : fetch_array(*device_, data_, size_); }

 private:
  Device* device_ = nullptr;
  T* data_ = nullptr;
  std::size_t size_ = 0;
  bool owns_ = true;
};

// Turns counts into starts. The last entry is no count, and becomes the total, which this waits for.
inline Index scan_to_total(Device& device, const Buffer<Index>& counts) {
  device.for_each(1, Fill<Index>{counts.data() + counts.size() - 1, 0});
  device.exclusive_scan(counts.data(), static_cast<Index>(counts.size()));
  return counts.fetch(counts.size() - 1);
}

// The values at the listed places.
inline Buffer<Scalar> gather(Device& device, const Scalar* values, const Buffer<Index>& places) {
  Buffer<Scalar> result(device, places.size());
  device.for_each(static_cast<Index>(places.size()),
                  MoveEntries{values, Places::listed(places.data()), result.data(), {}});
  return result;
}

struct ReleasePinned {
  void operator()(void* block) const {
    if (device->is_open()) device->backend().release_pinned(block);
  }

  Device* device = nullptr;
};

template <class T>
using Pinned = std::unique_ptr<T, ReleasePinned>;

template <class T>
Pinned<T> allocate_pinned(Device& device, std::size_t size) {
  return Pinned<T>(size == 0 ? nullptr : static_cast<T*>(device.allocate_pinned(size * sizeof(T))), {&device});
}

}  // namespace graft
