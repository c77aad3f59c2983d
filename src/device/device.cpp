#include "device/device.hpp"

#include "device/buffer.hpp"

namespace graft {
namespace {

// What a back end takes as its Workspace. The pool may hand the memory out again at once, since work runs in order.
class Scratch {
 public:
  explicit Scratch(Device& device) : device_(device) {}

  Workspace workspace() {
    return [this](std::size_t bytes) { return blocks_.emplace_back(device_, bytes).data(); };
  }

 private:
  Device& device_;
  std::vector<Buffer<char>> blocks_;
};

}  // namespace

void Device::close() noexcept {
  if (!is_open()) return;
  queue_.discard();
  staging_.release();
  pool_.release_all();
  backend_.reset();
}

void Device::reduce(const Launch& launch, void* value, std::size_t bytes) {
  const Buffer<char> result(*this, bytes);
  backend_->reduce(launch, result.data(), Scratch(*this).workspace());
  count_launch();
  download(value, result.data(), bytes);
}

void Device::for_teams(const TeamLaunch& teams) {
  if (teams.launch.count == 0) return;
  backend_->for_teams(teams, Scratch(*this).workspace());
  count_launch();
}

void Device::exclusive_scan(Index* data, Index count) {
  backend_->exclusive_scan(data, count, Scratch(*this).workspace());
  count_launch();
}

void Device::sort(const Pairs& pairs) {
  if (pairs.count < 2) return;
  backend_->sort(pairs, Scratch(*this).workspace());
  count_launch();
}

void Device::multiply(const DenseProduct& product) {
  if (product.rows == 0 || product.columns == 0) return;
  // Libraries differ on whether they scale C when there is nothing to add.
  if (product.inner == 0 || product.alpha == Scalar(0)) {
    const Index most = kMaxIndex / product.rows;
    for (std::int64_t first = 0; first < product.columns; first += most) {
      for_each(product.rows * least(most, static_cast<Index>(product.columns - first)),
               CombineDense{product.rows, 0, nullptr, 0, product.beta, product.c + first * product.ldc, product.ldc});
    }
    return;
  }
  backend_->multiply(product);
  count_launch();
}

void Device::run(const Program& program, Scalar* results) {
  if (program.steps + program.reductions == 0) return;
  backend_->run(program, results);
  count_launch(program.reductions);
}

void Device::count_launch(int reductions) {
  ++counters_.kernel_launches;
  if (reductions == 0 || info().shares_host_memory) return;
  ++counters_.host_waits;
  counters_.bytes_to_host += reductions * static_cast<std::int64_t>(sizeof(Scalar));
}

void Device::upload(void* to, const void* from, std::size_t bytes) {
  upload(to, bytes, [&](void* room, std::size_t offset, std::size_t part) {
    std::memcpy(room, static_cast<const char*>(from) + offset, part);
  });
}

void Device::upload(void* to, std::size_t bytes, const Staging::Source& source) {
  if (bytes == 0) return;
  if (info().shares_host_memory) return source(to, 0, bytes);
  const Logged logged(*this, Activity::upload);
  staging_.upload(to, bytes, source);
}

void Device::download(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  if (info().shares_host_memory) return copy(to, from, bytes, Direction::to_host);
  const Logged logged(*this, Activity::download);
  staging_.download(to, from, bytes);
}

void Device::copy(void* to, const void* from, std::size_t bytes, Direction direction) {
  if (bytes == 0) return;
  backend_->copy(to, from, bytes, direction);
  if (direction == Direction::within_device) return count_launch();
  if (info().shares_host_memory) return;
  (direction == Direction::to_device ? counters_.bytes_to_device : counters_.bytes_to_host) +=
      static_cast<std::int64_t>(bytes);
}

void* Device::allocate_pinned(std::size_t bytes) {
  void* block = backend_->allocate_pinned(bytes);
  if (block != nullptr) return block;
  throw Error(Cause::out_of_memory, "out of pinned host memory: " + std::to_string(bytes) + " bytes were asked for");
}

void Device::wait(Fence fence) {
  if (fence <= reached_) return;
  backend_->wait(fence);
  reached_ = fence;
  ++counters_.host_waits;
}

void Device::synchronize() {
  queue_.flush();
  wait(record());
}

}  // namespace graft
