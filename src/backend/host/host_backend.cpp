// The back end for machines without a GPU: it works on the host's own arrays, at once.
#include <cstdlib>
#include <cstring>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "backend/host/loops.hpp"

namespace graft {
namespace {

// MPI ranks usually fill the cores already, so threads must be asked for.
int requested_threads() {
#ifdef _OPENMP
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return omp_get_max_threads();
#endif
  return 1;
}

class HostBackend final : public Backend {
 public:
  explicit HostBackend(bool has_own_memory) {
    info_.name = "host";
    info_.threads = requested_threads();
    info_.device = "CPU, " + std::to_string(info_.threads) + (info_.threads == 1 ? " thread" : " threads");
    info_.shares_host_memory = !has_own_memory;
  }

  void* allocate(std::size_t bytes) override { return std::malloc(bytes); }
  void release(void* block) noexcept override { std::free(block); }
  void* allocate_pinned(std::size_t bytes) override { return allocate(bytes); }
  void release_pinned(void* block) noexcept override { release(block); }

  void copy(void* to, const void* from, std::size_t bytes, Direction /*direction*/) override {
    std::memcpy(to, from, bytes);
  }
  Fence record() override { return 0; }
  void wait(Fence /*fence*/) override {}

  void for_each(const Launch& launch) override { loops::for_each(launch, info_.threads); }
  void for_teams(const TeamLaunch& teams, const Workspace& /*workspace*/) override {
    loops::for_teams(teams, info_.threads);
  }
  void exclusive_scan(Index* data, Index count, const Workspace& /*workspace*/) override {
    loops::exclusive_scan(data, count);
  }
  void reduce(const Launch& launch, void* result, const Workspace& /*workspace*/) override {
    loops::reduce(launch, result);
  }
  void sort(const Pairs& pairs, const Workspace& /*workspace*/) override { loops::sort(pairs); }
  void multiply(const DenseProduct& product) override { loops::multiply(product, info_.threads); }
  void multiply_singles(const DenseProductOf<Single>& product) override { loops::multiply(product, info_.threads); }
  void run(const Program& program, Scalar* results) override { loops::run(program, results, info_.threads); }
  void run(const MatrixView& view, const Product& product, const Program& program, Scalar* results) override {
    std::visit([&](auto& matrix) { loops::run(matrix, product, program, results, info_.threads); }, view);
  }
};

}  // namespace

std::unique_ptr<Backend> make_host_backend(bool has_own_memory) {
  return std::make_unique<HostBackend>(has_own_memory);
}

}  // namespace graft
