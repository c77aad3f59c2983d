// The back end for NVIDIA GPUs: one stream, on which everything runs in order.
#include <nvtx3/nvToolsExt.h>

#include <array>
#include <optional>

#include "backend/cuda/cublas.hpp"
#include "backend/cuda/cusparse.hpp"
#include "backend/cuda/generations.hpp"
#include "backend/cuda/ordered_memory.hpp"
#include "backend/cuda/reduction_buffers.hpp"

namespace graft::cuda {
namespace {

Stream create_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  return Stream(stream);
}

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(int index) : stream_(create_stream()), reductions_(stream_.get()) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, index), "describe the GPU");
    if (!kernels_are_loadable())
      throw Error(Cause::device,
                  lack_of_code(properties.name, properties.major * 10 + properties.minor, CUDART_VERSION / 1000));
    info_.name = "cuda";
    info_.device = properties.name;
    info_.device_index = index;
    info_.device_identity = device_identity(properties.uuid.bytes);
    info_.is_gpu = true;
    info_.runs_strands = info_.serves_other_threads = true;
    info_.combines_inputs = true;
    info_.orders_allocations = properties.memoryPoolsSupported != 0;
    if (info_.orders_allocations) ordered_.emplace(index, stream_.get());
    info_.vendor_format = "cusparse";
    info_.reductions_after_slices = Program::kMaxReductions;
    context_ = {stream_.get(), properties.multiProcessorCount, properties.sharedMemPerBlockOptin, kernels_can_overlap(),
                reductions_.space()};
    info_.has_tensor_tiles = kScalarIsDouble && properties.major == 9 && context_.overlaps_launches;
    for (Event& owner : events_) {
      cudaEvent_t event = nullptr;
      check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
      owner.reset(event);
    }
  }

  const char* why_lost() const noexcept override { return why_context_is_lost(); }

  void* allocate(std::size_t bytes) override {
    const InContext in_context;
    void* block = nullptr;
    if (granted(cudaMalloc(&block, bytes))) return block;
    if (ordered_) ordered_->trim();
    return ordered_ && granted(cudaMalloc(&block, bytes)) ? block : nullptr;
  }

  void* allocate_in_order(std::size_t bytes) override {
    const InContext in_context;
    void* block = nullptr;
    return ordered_ && granted(ordered_->take(&block, bytes)) ? block : allocate(bytes);
  }

  void release(void* block) noexcept override {
    bool released = false;
    while_context_lasts([&] { released = ordered_ && ordered_->give_back(block); });
    if (!released) release_after_work<cudaFree>(block);
  }

  void* allocate_pinned(std::size_t bytes) override {
    const InContext in_context;
    void* block = nullptr;
    return granted(cudaHostAlloc(&block, bytes, cudaHostAllocMapped)) ? block : nullptr;
  }

  void release_pinned(void* block) noexcept override { release_after_work<cudaFreeHost>(block); }

  // Copies work without it too, at a fraction of the speed.
  void pin(void* host, std::size_t bytes) override {
    const InContext in_context;
    cudaHostRegister(host, bytes, cudaHostRegisterDefault);
    cudaGetLastError();
  }

  void unpin(void* host) noexcept override {
    release_after_work<cudaHostUnregister>(host);
    while_context_lasts(cudaGetLastError);
  }

  bool read_from_other_thread(void* to, const void* from, std::size_t bytes) noexcept override try {
    const InContext in_context;
    return cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost) == cudaSuccess;
  } catch (const Error&) {
    return false;
  }

  void copy(void* to, const void* from, std::size_t bytes, Direction direction) override {
    const InContext in_context;
    const cudaMemcpyKind kind = direction == Direction::to_device ? cudaMemcpyHostToDevice
                                : direction == Direction::to_host ? cudaMemcpyDeviceToHost
                                                                  : cudaMemcpyDeviceToDevice;
    check(cudaMemcpyAsync(to, from, bytes, kind, stream_.get()), "copy");
  }

  Fence record() override {
    const InContext in_context;
    check(cudaEventRecord(event(latest_ + 1), stream_.get()), "record an event");
    return ++latest_;
  }

  // An event that has been used again stands for a later point, which is as good.
  void wait(Fence fence) override {
    const InContext in_context;
    check(cudaEventSynchronize(event(fence)), "finish its work");
  }

  void for_each(const Launch& launch) override {
    const InContext in_context;
    launch_for_each(launch, stream_.get());
  }

  void for_teams(const TeamLaunch& teams, const Workspace& workspace) override {
    const InContext in_context;
    launch_teams(teams, workspace, context_);
  }

  Index sweep(const Sweep& sweep) override {
    const InContext in_context;
    if (!tickets_) {
      tickets_ = allocate_block(sizeof(unsigned));
      check(cudaMemsetAsync(tickets_.get(), 0, sizeof(unsigned), stream_.get()), "prepare for sweeps");
    }
    launch_sweep(sweep, static_cast<unsigned*>(tickets_.get()), context_);
    return 2;
  }

  void exclusive_scan(Index* data, Index count, const Workspace& workspace) override {
    const InContext in_context;
    launch_scan(data, count, workspace, stream_.get());
  }

  void reduce(const Launch& launch, void* result, const Workspace& workspace) override {
    const InContext in_context;
    launch_reduction(launch, result, workspace, stream_.get());
  }

  void sort(const Pairs& pairs, const Workspace& workspace) override {
    const InContext in_context;
    launch_sort(pairs, workspace, stream_.get());
  }

  void run(const Program& program, Scalar* results) override {
    reducing(program, results, [&] { launch_program(program, context_); });
  }

  void run(const MatrixView& view, const Product& product, const Program& program, Scalar* results) override {
    const auto launch = [&](auto& matrix) { launch_product(matrix, product, program, context_); };
    reducing(program, results, [&] { std::visit(launch, view); });
  }

  void multiply(const DenseProduct& product) override { multiply_by_cublas(product); }
  void multiply_singles(const DenseProductOf<Single>& product) override { multiply_by_cublas(product); }

  std::unique_ptr<VendorMatrix> vendor_matrix(const CsrView& matrix, Index /*longest_row*/) override {
    const InContext in_context;
    if (!cusparse_) cusparse_.emplace(stream_.get());
    return cusparse_->matrix(matrix);
  }

  void* native_stream() override { return stream_.get(); }

  bool is_device_memory(const void* pointer) override {
    const InContext in_context;
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, pointer), "locate an array");
    return attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged;
  }

  void finish_foreign_work() override {
    const InContext in_context;
    check(cudaDeviceSynchronize(), "finish the application's work");
  }

  void push_range(const char* name) override { nvtxRangePushA(name); }
  void pop_range() override { nvtxRangePop(); }

 private:
  static bool granted(cudaError_t status) {
    if (status != cudaErrorMemoryAllocation) check(status, "allocate memory");
    cudaGetLastError();
    return status == cudaSuccess;
  }

  template <auto Free>
  void release_after_work(void* block) noexcept {
    while_context_lasts([&] {
      cudaStreamSynchronize(stream_.get());
      Free(block);
    });
  }

  cudaEvent_t event(Fence fence) const { return events_[fence % events_.size()].get(); }

  template <class T>
  void multiply_by_cublas(const DenseProductOf<T>& product) {
    const InContext in_context;
    if (!cublas_) cublas_.emplace(stream_.get());
    cublas_->multiply(product);
  }

  template <class Launcher>
  void reducing(const Program& program, Scalar* results, Launcher launch) {
    const InContext in_context;
    reductions_.expect(program.reductions);
    launch();
    reductions_.collect(program.reductions, results);
  }

  Stream stream_;
  ReductionBuffers reductions_;
  std::optional<OrderedMemory> ordered_;
  LaunchContext context_{};
  std::array<Event, 64> events_;
  Fence latest_ = 0;
  DeviceBlock tickets_;
  std::optional<Cusparse> cusparse_;
  std::optional<Cublas> cublas_;
};

}  // namespace
}  // namespace graft::cuda

extern "C" __attribute__((visibility("default"))) graft::Backend* graft_make_backend(
    const graft::DeviceChoice& choice) {
  const int index = graft::cuda::take_context(choice);
  const graft::cuda::InContext in_context;
  return new graft::cuda::CudaBackend(index);
}
