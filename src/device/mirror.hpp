// The one owner of coherence: an array's host side, its device side, and which of them is current.
#pragma once

#include <memory>
#include <optional>

#include "device/buffer.hpp"

namespace graft {

// Neither side is allocated before it is used. Vectors reach a mirror through a Span.
class Mirror {
 public:
  using Free = void (*)(void*);

  // All zeros.
  explicit Mirror(Index size) : size_(size), host_(nullptr, nullptr) {}
  // Over a host array with the current values. Without `free` it stays the caller's.
  Mirror(Index size, Scalar* host, Free free = nullptr);

  Index size() const { return size_; }
  bool host_is_stale() const { return device_current_ && !host_current_; }
  bool device_is_stale() const { return host_current_ && !device_current_; }

  // While the host array is open its holder may use it at any moment, as with a standard vector. So the device side
  // is then not trusted if it was opened for writing, and publish() brings what the device wrote.
  Scalar* open_host(Intent intent);
  void close_host();
  void publish();

  // Brings the host side up to date, if there is one. The array may be used freely afterwards.
  void hand_over();

  // For the queue: deferred work on it may be outstanding.
  Scalar* operand(Intent intent);
  // Says that the write just deferred gives every entry this value, so that the host side needs no download.
  void note_uniform(Scalar value) { uniform_ = value; }

 private:
  void allocate_host();
  void refresh_host();
  Region device_region() const { return {device_.data(), device_.bytes()}; }

  Index size_;
  std::unique_ptr<Scalar, Free> host_;
  Buffer<Scalar> device_;
  std::optional<Scalar> uniform_;
  bool host_current_ = false;  // with neither side current, the values are zeros
  bool device_current_ = false;
  bool host_is_ours_ = false;
  bool open_for_writing_ = false;
  int openings_ = 0;
};

// A vector's part of a mirror. Several may share one.
class Span {
 public:
  Span() = default;
  explicit Span(std::shared_ptr<Mirror> whole) : mirror_(std::move(whole)), size_(mirror_->size()) {}

  Span part(Index offset, Index size) const;
  Mirror& mirror() const { return *mirror_; }
  Index size() const { return size_; }

  Scalar* open_host(Intent intent) const { return mirror_->open_host(for_whole(intent)) + offset_; }
  // For an Operation or a Reduction.
  Scalar* operand(Intent intent) const { return mirror_->operand(for_whole(intent)) + offset_; }
  // For any other kernel or copy: deferred work that must come first has been launched.
  Scalar* device(Intent intent) const;

 private:
  // Overwriting a part keeps the rest.
  Intent for_whole(Intent intent) const {
    return intent == Intent::write && size_ != mirror_->size() ? Intent::update : intent;
  }

  std::shared_ptr<Mirror> mirror_;
  Index offset_ = 0;
  Index size_ = 0;
};

}  // namespace graft
