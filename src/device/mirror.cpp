#include "device/mirror.hpp"

#include <algorithm>
#include <cstdlib>

namespace graft {
namespace {
void keep(void* /*array*/) {}
}  // namespace

Mirror::Mirror(Index size, Scalar* host, Free free)
    : size_(size), host_(host, free != nullptr ? free : keep), host_current_(host != nullptr) {}

void Mirror::allocate_host() {
  if (host_) return;
  // calloc leaves the pages of a large array untouched until they are used.
  const auto count = static_cast<std::size_t>(greatest(size_, 1));
  host_ = {static_cast<Scalar*>(std::calloc(count, sizeof(Scalar))), std::free};
  if (!host_) {
    throw Error(Cause::out_of_memory,
                "out of host memory: " + std::to_string(count * sizeof(Scalar)) + " bytes were asked for");
  }
  host_is_ours_ = true;
}

void Mirror::refresh_host() {
  if (uniform_) {
    std::fill_n(host_.get(), size_, *uniform_);
  } else {
    device().queue().settle(device_region(), Intent::read);
    device().download(host_.get(), device_.data(), device_.bytes());
  }
  host_current_ = true;
}

Scalar* Mirror::open_host(Intent intent) {
  allocate_host();
  // PETSc itself calls VecSet and then reads the array that it asked for only to write.
  if (host_is_stale() && (intent != Intent::write || uniform_)) refresh_host();
  host_current_ = true;
  if (intent != Intent::read) {
    device_current_ = false;
    uniform_.reset();
    open_for_writing_ = true;
  }
  ++openings_;
  return host_.get();
}

void Mirror::close_host() {
  if (openings_ > 0) --openings_;
  if (openings_ == 0) open_for_writing_ = false;
}

void Mirror::publish() {
  if (openings_ == 0) return;
  if (host_is_stale()) refresh_host();
  if (open_for_writing_) device_current_ = false;
}

void Mirror::hand_over() {
  if (host_ && host_is_stale()) refresh_host();
}

Scalar* Mirror::operand(Intent intent) {
  if (device().info().shares_host_memory) {
    allocate_host();
    host_current_ = true;
    return host_.get();
  }
  if (size_ == 0) return nullptr;
  if (device_.data() == nullptr) device_ = Buffer<Scalar>(static_cast<std::size_t>(size_), Reuse::likely);
  if (!device_current_ && intent != Intent::write) {
    if (host_current_) {
      device().queue().settle(device_region(), Intent::write);
      device().upload(device_.data(), host_.get(), device_.bytes());
    } else {
      Operation zero("VecSet", size_, device_.data());
      zero.kind = StepKind::fill;
      zero.term[zero.terms++] = {nullptr, 0};
      device().queue().push(zero);
    }
    device_current_ = !open_for_writing_;
  }
  if (intent != Intent::read) {
    if (host_current_ && host_is_ours_ && openings_ == 0)
      device().backend().invalidate_host(host_.get(), device_.bytes());
    device_current_ = true;
    host_current_ = false;
    uniform_.reset();
  }
  return device_.data();
}

Span Span::part(Index offset, Index size) const {
  Span inner = *this;
  inner.offset_ += offset;
  inner.size_ = size;
  return inner;
}

Scalar* Span::device(Intent intent) const {
  // What is deferred goes first, so that a failure there leaves the values as they were.
  Queue& queue = graft::device().queue();
  if (intent != Intent::write) queue.settle(Region::of(operand(Intent::read), size_), intent);
  Scalar* data = operand(intent);
  if (intent == Intent::write) queue.settle(Region::of(data, size_), intent);
  return data;
}

}  // namespace graft
