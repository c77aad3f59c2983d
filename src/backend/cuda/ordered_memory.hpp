// Memory that is taken and given back in the order of a stream's work. That costs microseconds, where cudaMalloc and
// cudaFree wait for the device and the driver.
#pragma once

#include <unordered_map>

#include "backend/cuda/runtime.hpp"

namespace graft::cuda {

class OrderedMemory {
 public:
  OrderedMemory(int device, cudaStream_t stream) : stream_(stream) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, device};
    cudaMemPool_t pool = nullptr;
    check(cudaMemPoolCreate(&pool, &properties), "create a memory pool");
    pool_.reset(pool);
  }

  cudaError_t take(void** block, std::size_t bytes) {
    const cudaError_t status = cudaMallocFromPoolAsync(block, bytes, pool_.get(), stream_);
    if (status != cudaSuccess) return status;
    in_use_ += sizes_[*block] = bytes;
    keep_in_proportion();
    return status;
  }

  // False for a block that is not from here.
  bool give_back(void* block) noexcept {
    const auto found = sizes_.find(block);
    if (found == sizes_.end()) return false;
    in_use_ -= found->second;
    sizes_.erase(found);
    cudaFreeAsync(block, stream_);
    keep_in_proportion();
    return true;
  }

  // Returns all that is not in use to the driver.
  void trim() {
    check(cudaStreamSynchronize(stream_), "finish its work");
    check(cudaMemPoolTrimTo(pool_.get(), 0), "trim a memory pool");
  }

 private:
  // The driver takes back what is past the threshold at the next wait.
  void keep_in_proportion() noexcept {
    constexpr std::uint64_t kAllowance = std::uint64_t{256} << 20U;
    std::uint64_t threshold = 3 * in_use_ + kAllowance;
    cudaMemPoolSetAttribute(pool_.get(), cudaMemPoolAttrReleaseThreshold, &threshold);
  }

  cudaStream_t stream_;
  Owned<cudaMemPool_t, cudaMemPoolDestroy> pool_;
  std::unordered_map<void*, std::size_t> sizes_;
  std::size_t in_use_ = 0;
};

}  // namespace graft::cuda
