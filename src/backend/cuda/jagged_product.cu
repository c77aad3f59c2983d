#include "backend/cuda/slice_kernels.cuh"

namespace graft::cuda {
namespace {

template <JaggedCoding Coding>
struct JaggedSlices {
  using View = JaggedView;
  // A packed entry takes several dependent loads, which many warps hide better than long batches do.
  static constexpr bool kPacked = Coding == JaggedCoding::packed;
  static constexpr int kLoads = kPacked ? 6 : kBatch;
  static constexpr int kResident = kPacked ? 6 : kResidentBlocks;
  static constexpr int kResidentFused = kPacked ? 5 : kResidentBlocks;

  template <class Finish>
  __device__ static void multiply(const View& matrix, const Scalar* x, WarpShare share, Finish finish) {
    const int lane = threadIdx.x % kWarp;
    for (Index s = share.first; s < share.end; s += kWarps) {
      Index row = 0;
      const Scalar sum = lane_sum<Coding, kLoads, true>(matrix, s, lane, x, row);
      finish(row, sum);
    }
  }
};

}  // namespace

void launch_product(const JaggedView& matrix, const Product& product, const Program& program,
                    const LaunchContext& context) {
  with_coding(matrix.coding, [&](auto coding) {
    launch_slices<JaggedSlices<decltype(coding)::value>>(matrix, 32, product, program, context);
  });
}

}  // namespace graft::cuda
