// The back end for whatever Kokkos's default execution space is. Its memory counts as apart from the host's even on a
// CPU, so that a machine without a GPU runs the same paths.
#include <unordered_map>
#include <unordered_set>

#include "backend/kokkos/kernels.hpp"
#include "backend/kokkos/session.hpp"

namespace graft::kokkos {
namespace {

template <class In>
void* allocate_in(const char* label, std::size_t bytes) {
  try {
    return Session::use([&] { return Kokkos::kokkos_malloc<In>(label, bytes); });
  } catch (const Error& error) {
    if (error.cause() != Cause::out_of_memory) throw;
    return nullptr;
  }
}

// For releases, which cannot fail. The next wait meets the same failure, and reports it.
template <class Work>
void when_idle(Work work) noexcept {
  try {
    Session::use([&] {
      Space().fence();
      work();
    });
  } catch (const Error&) {
    return;
  }
}

template <class To, class From>
void copy_bytes(void* to, const void* from, std::size_t bytes) {
  Kokkos::deep_copy(Space(), Borrowed<char, To>(static_cast<char*>(to), bytes),
                    Borrowed<const char, From>(static_cast<const char*>(from), bytes));
}

// The back end owns the products, since their users may outlive Kokkos.
using Products = std::unordered_map<const void*, std::unique_ptr<VendorMatrix>>;

class LentProduct final : public VendorMatrix {
 public:
  LentProduct(std::unique_ptr<VendorMatrix> product, const std::shared_ptr<Products>& owner)
      : product_(product.get()), bytes_(product->workspace_bytes()), owner_(owner) {
    owner->emplace(this, std::move(product));
  }
  ~LentProduct() override {
    if (const auto owner = owner_.lock()) when_idle([&] { owner->erase(this); });
  }

  void multiply(Scalar alpha, const Scalar* x, Scalar beta, Scalar* y) override {
    if (owner_.expired() && !Session::ended()) throw Error(Cause::wrong_state, "a matrix outlived PetscFinalize");
    Session::use([&] { product_->multiply(alpha, x, beta, y); });
  }
  std::size_t workspace_bytes() const override { return bytes_; }

 private:
  VendorMatrix* product_;
  std::size_t bytes_;
  std::weak_ptr<Products> owner_;
};

class KokkosBackend final : public Backend {
 public:
  explicit KokkosBackend(const DeviceChoice& choice)
      : session_(choice, [this, finish = choice.finish_work] {
          finish();
          let_go();
        }) {
    info_.name = "kokkos";
    info_.device = "Kokkos " + std::to_string(KOKKOS_VERSION / 10000) + "." +
                   std::to_string(KOKKOS_VERSION / 100 % 100) + ", " + Space::name();
    info_.device_index = Session::device_index();
#ifdef KOKKOS_ENABLE_CUDA
    info_.device_identity = device_identity(Space().cuda_device_prop().uuid.bytes);
#endif
    info_.is_gpu = kOnGpu;
    if (!kOnGpu) info_.threads = Space().concurrency();
    info_.pooled_teams = Space().concurrency();
    info_.vendor_format = "kokkos";
    info_.prefers_vendor = true;
  }
  ~KokkosBackend() override { let_go(); }

  void* allocate(std::size_t bytes) override {
    void* block = allocate_in<Memory>("Graft", bytes);
    if (block != nullptr) blocks_.insert(block);
    return block;
  }

  void release(void* block) noexcept override {
    if (blocks_.erase(block) != 0) when_idle([&] { Kokkos::kokkos_free<Memory>(block); });
  }

  void* allocate_pinned(std::size_t bytes) override { return allocate_in<PinnedMemory>("Graft pinned", bytes); }

  // The host may use pinned memory after Kokkos has ended, so what is out then stays until the process ends.
  void release_pinned(void* block) noexcept override {
    when_idle([&] { Kokkos::kokkos_free<PinnedMemory>(block); });
  }

  void copy(void* to, const void* from, std::size_t bytes, Direction direction) override {
    Session::use([&] {
      if (direction == Direction::to_device) return copy_bytes<Memory, PinnedMemory>(to, from, bytes);
      if (direction == Direction::to_host) return copy_bytes<PinnedMemory, Memory>(to, from, bytes);
      copy_bytes<Memory, Memory>(to, from, bytes);
    });
  }

  Fence record() override { return ++recorded_; }

  // Kokkos has no events, so a wait is for all the work so far. What came before its end was waited for then.
  void wait(Fence fence) override {
    if (fence <= reached_ || Session::ended()) return;
    Session::use([] { Space().fence(); });
    reached_ = recorded_;
  }

  void for_each(const Launch& launch) override {
    Session::use([&] { kokkos::for_each(launch); });
  }

  void for_teams(const TeamLaunch& teams, const Workspace& workspace) override {
    Session::use([&] { kokkos::for_teams(teams, workspace); });
  }

  void exclusive_scan(Index* data, Index count, const Workspace& /*workspace*/) override {
    Session::use([&] { kokkos::exclusive_scan(data, count); });
  }

  void reduce(const Launch& launch, void* result, const Workspace& workspace) override {
    Session::use([&] { kokkos::reduce(launch, result, workspace); });
  }

  void sort(const Pairs& pairs, const Workspace& workspace) override {
    Session::use([&] { kokkos::sort(pairs, workspace); });
  }

  void run(const Program& program, Scalar* results) override {
    Session::use([&] { passes_.run(program, results); });
  }

  void run(const MatrixView& view, const Product& product, const Program& program, Scalar* results) override {
    Session::use([&] { std::visit([&](auto& matrix) { passes_.run(matrix, product, program, results); }, view); });
  }

  void multiply(const DenseProduct& product) override {
    Session::use([&] { gemm(product); });
  }

  void multiply_singles(const DenseProductOf<Single>& product) override {
    Session::use([&] { gemm(product); });
  }

  std::unique_ptr<VendorMatrix> vendor_matrix(const CsrView& matrix, Index longest_row) override {
    return Session::use([&] { return std::make_unique<LentProduct>(make_spmv(matrix, longest_row), products_); });
  }

  void finish_foreign_work() override {
    Session::use([] { Kokkos::fence(); });
  }

  void push_range(const char* name) override {
    if (!Session::ended()) Kokkos::Profiling::pushRegion(name);
  }

  void pop_range() override {
    if (!Session::ended()) Kokkos::Profiling::popRegion();
  }

 private:
  // Gives back all that Kokkos must see freed before it ends.
  void let_go() noexcept {
    when_idle([&] {
      products_.reset();
      passes_ = Passes();
      for (void* block : std::exchange(blocks_, {})) Kokkos::kokkos_free<Memory>(block);
    });
  }

  Session session_;
  std::unordered_set<void*> blocks_;
  std::shared_ptr<Products> products_ = std::make_shared<Products>();
  Passes passes_;
  Fence recorded_ = 0;
  Fence reached_ = 0;
};

}  // namespace
}  // namespace graft::kokkos

extern "C" __attribute__((visibility("default"))) graft::Backend* graft_make_backend(
    const graft::DeviceChoice& choice) {
  return new graft::kokkos::KokkosBackend(choice);
}
