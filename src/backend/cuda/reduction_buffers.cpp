#include "backend/cuda/reduction_buffers.hpp"

namespace graft::cuda {
namespace {

using Word = ReductionSpace::Word;
constexpr Word kAbsent = ReductionSpace::kAbsent;
constexpr std::size_t kPartialBytes = ReductionSpace::kPartials * sizeof(Scalar);
constexpr int kWordsEach = GRAFT_COMPLEX != 0 ? 2 : 1;
constexpr int kSpinsBetweenQueries = 1 << 16;

}  // namespace

ReductionBuffers::ReductionBuffers(cudaStream_t stream) : stream_(stream), partials_(allocate_block(kPartialBytes)) {
  check(cudaMemsetAsync(partials_.get(), 0xFF, kPartialBytes, stream), "prepare for reductions");
  void* results = nullptr;
  check(cudaHostAlloc(&results, Program::kMaxReductions * sizeof(Scalar), cudaHostAllocMapped), "map host memory");
  results_.reset(results);
}

ReductionSpace ReductionBuffers::space() const {
  return {static_cast<Scalar*>(partials_.get()), static_cast<Scalar*>(results_.get())};
}

void ReductionBuffers::expect(int count) {
  auto* word = static_cast<Word*>(results_.get());
  for (int w = 0; w < count * kWordsEach; ++w) __atomic_store_n(word + w, kAbsent, __ATOMIC_RELEASE);
}

void ReductionBuffers::collect(int count, Scalar* results) {
  const auto* word = static_cast<const Word*>(results_.get());
  for (int w = 0, spins = 0; w < count * kWordsEach;) {
    if (__atomic_load_n(word + w, __ATOMIC_ACQUIRE) != kAbsent) {
      ++w;
    } else if (++spins == kSpinsBetweenQueries) {
      // A kernel that failed writes nothing.
      spins = 0;
      const cudaError_t status = cudaStreamQuery(stream_);
      if (status == cudaErrorNotReady) continue;
      check(status, "finish a reduction");
      break;
    }
  }
  if (count > 0) std::memcpy(results, results_.get(), static_cast<std::size_t>(count) * sizeof(Scalar));
}

}  // namespace graft::cuda
