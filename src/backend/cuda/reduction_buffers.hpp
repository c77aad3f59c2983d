// Brings reductions back without a stream synchronisation: the kernel writes mapped memory that the host watches.
#pragma once

#include "backend/cuda/launch.hpp"

namespace graft::cuda {

class ReductionBuffers {
 public:
  explicit ReductionBuffers(cudaStream_t stream);

  ReductionSpace space() const;
  // Before the launch, and after it.
  void expect(int count);
  void collect(int count, Scalar* results);

 private:
  cudaStream_t stream_;
  DeviceBlock partials_;
  PinnedBlock results_;
};

}  // namespace graft::cuda
