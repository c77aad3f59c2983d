// Error checks and owners for what the CUDA runtime hands out.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <type_traits>

#include "backend/cuda/context.hpp"

namespace graft::cuda {

inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would report it again
  throw Error(status == cudaErrorMemoryAllocation ? Cause::out_of_memory : Cause::device,
              std::string("CUDA failed to ") + action + ": " + cudaGetErrorString(status));
}

template <class Work>
void while_context_lasts(Work work) {
  if (why_context_is_lost() != nullptr) return;
  const InContext in_context;
  work();
}

template <auto Destroy>
struct Destroyer {
  template <class Handle>
  void operator()(Handle handle) const {
    while_context_lasts([&] { Destroy(handle); });
  }
};

template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using DeviceBlock = Owned<void*, cudaFree>;
using PinnedBlock = Owned<void*, cudaFreeHost>;

// For the back end's own small needs; all else comes from Graft's pool.
inline DeviceBlock allocate_block(std::size_t bytes) {
  void* block = nullptr;
  check(cudaMalloc(&block, bytes), ("allocate " + std::to_string(bytes) + " bytes of workspace").c_str());
  return DeviceBlock(block);
}

}  // namespace graft::cuda
