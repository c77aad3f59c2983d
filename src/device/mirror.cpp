#include "device/mirror.hpp"

#include "device/hash.hpp"

#include <algorithm>
#include <cstdlib>

namespace graft {
namespace {
void keep(void* /*array*/) {}
}  // namespace

Mirror::Mirror(Device& device, Index size, Scalar* host, Free free)
    : device_(device), size_(size), host_(host, free != nullptr ? free : keep) {
  if (size == 0) return;
  pieces_.push_back({{0, size}, {}});
  pieces_[0].state.host_current = host != nullptr;
}

std::shared_ptr<Mirror> Mirror::over_device_array(Device& device, Index size, Scalar* array) {
  if (device.info().shares_host_memory || size == 0) return std::make_shared<Mirror>(device, size, array);
  auto mirror = std::make_shared<Mirror>(device, size);
  mirror->buffer_ = Buffer<Scalar>::over(device, array, static_cast<std::size_t>(size));
  mirror->pieces_[0].state.device_current = true;
  mirror->keep_on_device();
  return mirror;
}

bool Mirror::State::operator==(const State& other) const {
  const bool same_uniform =
      uniform && other.uniform ? ScalarBits(*uniform) == ScalarBits(*other.uniform) : !uniform && !other.uniform;
  return same_uniform && host_current == other.host_current && device_current == other.device_current &&
         open_for_writing == other.open_for_writing && openings == other.openings;
}

void Mirror::cut_at(Index place) {
  const auto piece = std::find_if(pieces_.begin(), pieces_.end(), [&](const Piece& p) { return place < p.range.end; });
  if (piece == pieces_.end() || piece->range.begin == place) return;
  const auto front = pieces_.insert(piece, Piece(*piece));
  front->range.end = std::next(front)->range.begin = place;
}

void Mirror::join_equal_pieces() {
  std::size_t last = 0;
  for (std::size_t p = 1; p < pieces_.size(); ++p) {
    if (pieces_[p].state == pieces_[last].state) {
      pieces_[last].range.end = pieces_[p].range.end;
    } else {
      pieces_[++last] = pieces_[p];
    }
  }
  pieces_.resize(last + 1);
}

template <class Visit>
void Mirror::for_pieces(Range range, Visit visit) {
  if (range.size() == 0) return;
  if (pieces_.size() == 1 && range.size() == size_) return visit(pieces_[0]);
  cut_at(range.begin);
  cut_at(range.end);
  for (Piece& piece : pieces_) {
    if (range.begin <= piece.range.begin && piece.range.end <= range.end) visit(piece);
  }
  join_equal_pieces();
}

bool Mirror::host_is_stale() const {
  return std::any_of(pieces_.begin(), pieces_.end(), [](const Piece& piece) { return piece.state.host_is_stale(); });
}

bool Mirror::device_is_stale() const {
  return std::any_of(pieces_.begin(), pieces_.end(),
                     [](const Piece& piece) { return piece.state.host_current && !piece.state.device_current; });
}

// A second owner may be a scatter, whose messages MPI reads from the device side.
bool Mirror::evict() {
  if (!evictable_ || buffer_.data() == nullptr || host_is_stale() || weak_from_this().use_count() > 1) return false;
  buffer_ = {};
  uploaded_hash_.reset();
  for (Piece& piece : pieces_) piece.state.device_current = false;
  return true;
}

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

void Mirror::refresh_host(Piece& piece) {
  if (!piece.state.host_is_stale()) return;
  const Range range = piece.range;
  if (piece.state.uniform) {
    std::fill_n(host_.get() + range.begin, range.size(), *piece.state.uniform);
  } else {
    try {
      device_.queue().settle(device_region(range), Intent::read);
      device_.download(host_.get() + range.begin, buffer_.data() + range.begin, range.bytes());
    } catch (const Error& error) {
      if (precious_ || takes_failure == nullptr || !takes_failure(error)) throw;
      std::fill_n(host_.get() + range.begin, range.size(), Scalar(0));
      piece.state.device_current = false;
    }
  }
  piece.state.host_current = true;
}

void Mirror::refresh_device(Piece& piece) {
  if (piece.state.device_current) return;
  const Range range = piece.range;
  if (piece.state.host_current) {
    // A shared array that the device only reads, such as a right-hand side, seldom changes.
    std::optional<std::uint64_t> hash;
    if (shared_ && !is_written_ && range.size() == size_) hash = hash_bytes(host_.get(), range.bytes());
    if (std::exchange(uploaded_hash_, std::nullopt) != hash || !hash) {
      device_.queue().settle(device_region(range), Intent::write);
      device_.upload(buffer_.data() + range.begin, host_.get() + range.begin, range.bytes());
    }
    uploaded_hash_ = hash;
  } else {
    uploaded_hash_.reset();
    Operation zero("VecSet", range.size(), buffer_.data() + range.begin);
    zero.kind = StepKind::fill;
    zero.term[zero.terms++] = {nullptr, 0};
    device_.queue().push(zero);
    piece.state.uniform = Scalar(0);
  }
  piece.state.device_current = !piece.state.open_for_writing && !shared_;
}

Scalar* Mirror::open_host(Range range, Intent intent) {
  allocate_host();
  // All is fetched first, so that a failure leaves nothing open.
  for_pieces(range, [&](Piece& piece) {
    // PETSc itself calls VecSet and then reads the array that it asked for only to write.
    if (intent != Intent::write || piece.state.uniform) refresh_host(piece);
  });
  for_pieces(range, [&](Piece& piece) {
    State& state = piece.state;
    state.host_current = true;
    state.uniform.reset();
    ++state.openings;
    if (intent == Intent::read) return;
    state.device_current = false;
    state.open_for_writing = true;
  });
  return host_.get() + range.begin;
}

void Mirror::close_host(Range range) {
  for_pieces(range, [](Piece& piece) {
    if (piece.state.openings > 0) --piece.state.openings;
    if (piece.state.openings == 0) piece.state.open_for_writing = false;
  });
}

void Mirror::publish() {
  for (Piece& piece : pieces_) {
    if (shared_ && piece.state.host_is_stale() && !piece.state.uniform) {
      shared_bytes_ += static_cast<std::int64_t>(piece.range.bytes());
    }
    if (shared_ || piece.state.openings > 0) refresh_host(piece);
    if (shared_ || piece.state.open_for_writing) piece.state.device_current = false;
  }
}

void Mirror::set_shared(bool shared) {
  if (shared == shared_) return;
  allocate_host();
  for_pieces({0, size_}, [&](Piece& piece) {
    refresh_host(piece);
    piece.state.host_current = true;
    piece.state.device_current = false;
    piece.state.uniform.reset();
  });
  shared_ = shared;
}

void Mirror::expose() {
  set_shared(true);
  exposed_ = true;
}

void Mirror::note_zeros(Range range) {
  if (shared_) return;
  for_pieces(range, [](Piece& piece) {
    if (piece.state.openings == 0 && !piece.state.device_current) piece.state.host_current = false;
  });
}

void Mirror::hand_over() {
  if (host_) for_pieces({0, size_}, [&](Piece& piece) { refresh_host(piece); });
}

Scalar* Mirror::operand(Range range, Intent intent) {
  if (device_.info().shares_host_memory) {
    allocate_host();
    return host_.get() + range.begin;
  }
  if (range.size() == 0) return nullptr;
  note_use();
  if (buffer_.data() == nullptr) buffer_ = Buffer<Scalar>(device_, static_cast<std::size_t>(size_), Reuse::likely);
  if (intent != Intent::write) for_pieces(range, [&](Piece& piece) { refresh_device(piece); });
  if (intent != Intent::read) {
    is_written_ = true;
    for_pieces(range, [&](Piece& piece) {
      State& state = piece.state;
      if (state.host_current && host_is_ours_ && state.openings == 0) {
        device_.backend().invalidate_host(host_.get() + piece.range.begin, piece.range.bytes());
      }
      state.device_current = true;
      state.host_current = false;
      state.uniform.reset();
    });
  }
  return buffer_.data() + range.begin;
}

void Mirror::note_uniform(Range range, Scalar value) {
  for_pieces(range, [&](Piece& piece) {
    if (piece.state.host_is_stale()) piece.state.uniform = value;
  });
}

Span Span::part(Index offset, Index size) const {
  Span inner = *this;
  inner.range_ = {range_.begin + offset, range_.begin + offset + size};
  return inner;
}

Scalar* Span::device(Intent intent) const {
  // What is deferred goes first, so that a failure there leaves the values as they were.
  Queue& queue = mirror_->device().queue();
  if (intent != Intent::write) queue.settle(Region::of(operand(Intent::read), size()), intent);
  Scalar* data = operand(intent);
  if (intent == Intent::write) queue.settle(Region::of(data, size()), intent);
  return data;
}

}  // namespace graft
