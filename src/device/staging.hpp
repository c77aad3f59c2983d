// Copies between ordinary host memory and the device, through a ring of pinned chunks. The host fills one chunk while
// the device reads another.
#pragma once

#include <array>
#include <functional>

#include "backend/backend.hpp"

namespace graft {

class Device;

class Staging {
 public:
  explicit Staging(Device& device) : device_(device) {}
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  // Writes bytes [offset, offset + bytes) of an upload to `to`. Both are multiples of 16, but for the end. Several
  // threads may call it at once, and it does not throw.
  using Source = std::function<void(void* to, std::size_t offset, std::size_t bytes)>;

  // The source is no longer needed on return.
  void upload(void* to, std::size_t bytes, const Source& source);
  void download(void* to, const void* from, std::size_t bytes);
  void release() noexcept;

 private:
  static constexpr std::size_t kChunkBytes = std::size_t{8} << 20U;
  static constexpr std::size_t kChunks = 3;

  char* claim(std::size_t bytes);

  Device& device_;
  char* ring_ = nullptr;
  std::array<Fence, kChunks> in_use_until_{};
  std::size_t chunk_ = 0;
  std::size_t used_ = 0;
};

}  // namespace graft
