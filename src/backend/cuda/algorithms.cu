// Scans, reductions and sorts, by CUB.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

#include "backend/cuda/launch.hpp"
#include "backend/kernels/list.hpp"

namespace graft::cuda {
namespace {

// Without memory, a call of CUB only says how much it needs.
template <class Call>
void with_memory(const char* action, const Workspace& workspace, Call call) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes), action);
  check(call(workspace(greatest<std::size_t>(bytes, 1)), bytes), action);
}

// CUB sorts back and forth between two arrays, and ends in either.
class Alternating {
 public:
  Alternating(Index* data, Index count, const Workspace& workspace)
      : bytes_(static_cast<std::size_t>(count) * sizeof(Index)),
        arrays_(data, static_cast<Index*>(workspace(bytes_))) {}

  cub::DoubleBuffer<Index>& arrays() { return arrays_; }

  void bring_back(cudaStream_t stream) {
    if (arrays_.selector == 0) return;
    check(cudaMemcpyAsync(arrays_.Alternate(), arrays_.Current(), bytes_, cudaMemcpyDeviceToDevice, stream), "copy");
  }

 private:
  std::size_t bytes_;
  cub::DoubleBuffer<Index> arrays_;
};

template <class Reducer>
struct Join {
  using Value = typename Reducer::Value;

  GRAFT_BODY Value operator()(const Value& a, const Value& b) const { return Reducer::join(a, b); }
};

}  // namespace

void launch_scan(Index* data, Index count, const Workspace& workspace, cudaStream_t stream) {
  with_memory("launch a scan", workspace, [&](void* memory, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(memory, bytes, data, data, count, stream);
  });
}

void launch_reduction(const Launch& launch, void* result, const Workspace& workspace, cudaStream_t stream) {
  Reducers::dispatch(launch.kernel, launch.body, [&](const auto& reducer) {
    using Reducer = std::decay_t<decltype(reducer)>;
    const auto items = thrust::make_transform_iterator(thrust::counting_iterator<Index>(0), reducer);
    with_memory("launch a reduction", workspace, [&](void* memory, std::size_t& bytes) {
      return cub::DeviceReduce::Reduce(memory, bytes, items, static_cast<typename Reducer::Value*>(result),
                                       launch.count, Join<Reducer>{}, Reducer::identity(), stream);
    });
  });
}

void launch_sort(const Pairs& pairs, const Workspace& workspace, cudaStream_t stream) {
  int bits = 1;
  while (std::int64_t{1} << bits < pairs.key_bound) ++bits;
  Alternating keys(pairs.keys, pairs.count, workspace);
  Alternating values(pairs.values, pairs.count, workspace);
  with_memory("launch a sort", workspace, [&](void* memory, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(memory, bytes, keys.arrays(), values.arrays(), pairs.count, 0, bits, stream);
  });
  keys.bring_back(stream);
  values.bring_back(stream);
}

}  // namespace graft::cuda
