#include "device/staging.hpp"

#include <utility>

#include "device/device.hpp"
#include "device/host_threads.hpp"

namespace graft {

void Staging::release() noexcept {
  if (ring_ != nullptr) device_.backend().release_pinned(std::exchange(ring_, nullptr));
}

char* Staging::claim(std::size_t bytes) {
  constexpr std::size_t kAlignment = 64;
  if (const char* reason = device_.backend().why_lost()) throw Error(Cause::device, reason);
  if (ring_ == nullptr) ring_ = static_cast<char*>(device_.allocate_pinned(kChunks * kChunkBytes));
  if (used_ + bytes > kChunkBytes) {
    in_use_until_[chunk_] = device_.record();
    device_.wait(in_use_until_[(chunk_ + 1) % kChunks]);
    chunk_ = (chunk_ + 1) % kChunks;
    used_ = 0;
  }
  char* room = ring_ + chunk_ * kChunkBytes + used_;
  used_ += ceil_div(bytes, kAlignment) * kAlignment;
  return room;
}

void Staging::upload(void* to, std::size_t bytes, const Source& source) {
  for (std::size_t offset = 0; offset < bytes; offset += kChunkBytes) {
    const std::size_t part = least(kChunkBytes, bytes - offset);
    char* room = claim(part);
    share_out(part, [&](std::size_t from, std::size_t count) { source(room + from, offset + from, count); });
    device_.copy(static_cast<char*>(to) + offset, room, part, Direction::to_device);
  }
}

void Staging::download(void* to, const void* from, std::size_t bytes) {
  struct Part {
    char* room = nullptr;
    std::size_t offset = 0;
    std::size_t bytes = 0;
    Fence fence = 0;
  };
  const auto receive = [&](const Part& part) {
    if (part.bytes == 0) return;
    device_.wait(part.fence);
    share_out(part.bytes, [&](std::size_t from, std::size_t count) {
      std::memcpy(static_cast<char*>(to) + part.offset + from, part.room + from, count);
    });
  };
  Part previous;
  for (std::size_t offset = 0; offset < bytes; offset += kChunkBytes) {
    Part part{nullptr, offset, least(kChunkBytes, bytes - offset), 0};
    part.room = claim(part.bytes);
    device_.copy(part.room, static_cast<const char*>(from) + offset, part.bytes, Direction::to_host);
    part.fence = device_.record();
    receive(previous);
    previous = part;
  }
  receive(previous);
}

}  // namespace graft
