// The one owner of coherence: an array's host side, its device side, and where each of them is current.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "device/buffer.hpp"
#include "device/eviction.hpp"

namespace graft {

// The entries from `begin` up to `end`.
struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
  std::size_t bytes() const { return static_cast<std::size_t>(size()) * sizeof(Scalar); }
};

// Neither side is allocated before it is used, and an access moves only the stale entries of its own range.
// Vectors reach a mirror through a Span.
class Mirror : public std::enable_shared_from_this<Mirror>, private Evictable {
 public:
  using Free = void (*)(void*);

  // All zeros.
  Mirror(Device& device, Index size) : Mirror(device, size, nullptr) {}
  // Over a host array with the current values. Without `free` it stays the caller's.
  Mirror(Device& device, Index size, Scalar* host, Free free = nullptr);

  // Over the caller's array in the back end's memory, which has the current values.
  static std::shared_ptr<Mirror> over_device_array(Device& device, Index size, Scalar* array);

  Device& device() const { return device_; }
  Index size() const { return size_; }
  // Anywhere.
  bool host_is_stale() const;
  bool device_is_stale() const;

  // While a range of the host array is open its holder may use it at any moment, as with a standard vector. So the
  // device side is then not trusted if it was opened for writing, and publish() brings what the device wrote.
  Scalar* open_host(Range range, Intent intent);
  void close_host(Range range);
  void publish();

  // Brings the host side up to date, if there is one. The array may be used freely afterwards.
  void hand_over();

  // While the host array is shared, all of it counts as open for writing.
  void set_shared(bool shared);
  bool is_shared() const { return shared_; }
  // The bytes that sharing has brought to the host since this was last asked.
  std::int64_t take_shared_bytes() { return std::exchange(shared_bytes_, 0); }

  // Says that the host array holds zeros there, which the device makes faster than they are uploaded.
  void note_zeros(Range range);

  // Says that an application may have the host array's address from now on, and shares it.
  void expose();
  bool is_exposed() const { return exposed_; }

  // For an application that has been given the device side's address.
  void keep_on_device() { evictable_ = false; }

  // A download that fails is an error, unless this function takes the failure: the values are then lost, and read as
  // zeros. It is not asked about a precious array, which nothing could compute again.
  static inline bool (*takes_failure)(const Error&) = nullptr;
  void mark_as_precious() { precious_ = true; }

  // For the queue: deferred work on it may be outstanding.
  Scalar* operand(Range range, Intent intent);
  // Says that the write just deferred gives every entry this value, so that the host side needs no download.
  void note_uniform(Range range, Scalar value);

 private:
  struct State {
    bool host_current = false;  // with neither side current, the values are zeros
    bool device_current = false;
    bool open_for_writing = false;
    int openings = 0;
    std::optional<Scalar> uniform;

    bool host_is_stale() const { return device_current && !host_current; }
    bool operator==(const State& other) const;
  };

  struct Piece {
    Range range;
    State state;
  };

  // Calls visit(piece) for pieces that make up the range exactly.
  template <class Visit>
  void for_pieces(Range range, Visit visit);
  void cut_at(Index place);
  void join_equal_pieces();

  bool evict() override;
  void allocate_host();
  void refresh_host(Piece& piece);
  void refresh_device(Piece& piece);
  Region device_region(Range range) const { return {buffer_.data() + range.begin, range.bytes()}; }

  Device& device_;
  Index size_;
  std::unique_ptr<Scalar, Free> host_;
  Buffer<Scalar> buffer_;
  std::vector<Piece> pieces_;  // in order; just one unless views have used the parts differently
  std::int64_t shared_bytes_ = 0;
  std::optional<std::uint64_t> uploaded_hash_;
  bool is_written_ = false;  // by the device
  bool shared_ = false;
  bool exposed_ = false;
  bool host_is_ours_ = false;
  bool evictable_ = true;
  bool precious_ = false;
};

// A vector's part of a mirror. Several may share one.
class Span {
 public:
  Span() = default;
  explicit Span(std::shared_ptr<Mirror> whole) : mirror_(std::move(whole)), range_{0, mirror_->size()} {}

  Span part(Index offset, Index size) const;
  Mirror& mirror() const { return *mirror_; }
  Index size() const { return range_.size(); }

  Scalar* open_host(Intent intent) const { return mirror_->open_host(range_, intent); }
  void close_host() const { mirror_->close_host(range_); }
  // For an Operation or a Reduction.
  Scalar* operand(Intent intent) const { return mirror_->operand(range_, intent); }
  void note_uniform(Scalar value) const { mirror_->note_uniform(range_, value); }
  void note_zeros() const { mirror_->note_zeros(range_); }
  // For any other kernel or copy: deferred work that must come first has been launched.
  Scalar* device(Intent intent) const;

 private:
  std::shared_ptr<Mirror> mirror_;
  Range range_;
};

}  // namespace graft
