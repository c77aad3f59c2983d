// A GPU for machines that have none. Its memory faults when the host touches it, its work runs only when waited for,
// and whatever may not be relied on is NaN, so a missing copy or wait gives a wrong result here too.
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <string_view>

#include "backend/checked/checked_sweep.hpp"
#include "backend/checked/guarded_memory.hpp"
#include "backend/host/loops.hpp"
#include "backend/kernels/list.hpp"
#include "backend/traps.hpp"

namespace graft {
namespace {

// A NaN in any precision, and -1 as an index.
void poison(void* memory, std::size_t bytes) { std::memset(memory, 0xFF, bytes); }

class CheckedBackend final : public Backend {
 public:
  explicit CheckedBackend(int index) {
    info_.device_index = index;
    info_.name = "checked";
    info_.device = "simulated on the CPU";
    info_.runs_strands = info_.serves_other_threads = true;
    info_.combines_inputs = true;
    info_.reductions_after_slices = Program::kMaxReductions;
  }

  void* allocate(std::size_t bytes) override {
    void* block = faults() ? nullptr : memory_.allocate(bytes);
    if (block != nullptr) invalidate(block, bytes);
    return block;
  }

  void release(void* block) noexcept override {
    wait(record());
    memory_.release(block);
  }

  void* allocate_pinned(std::size_t bytes) override {
    void* block = faults() ? nullptr : std::malloc(bytes);
    if (block == nullptr) return nullptr;
    poison(block, least(bytes, kPoisonedPinnedBytes));
    pin(block, bytes);
    return block;
  }

  void release_pinned(void* block) noexcept override {
    unpin(block);
    std::free(block);
  }

  void pin(void* host, std::size_t bytes) override { pinned_[static_cast<char*>(host)] = bytes; }

  void unpin(void* host) noexcept override {
    wait(record());
    pinned_.erase(static_cast<char*>(host));
  }

  void invalidate(void* device, std::size_t bytes) noexcept override {
    work_.emplace_back([=] { poison(device, bytes); });
  }

  void invalidate_host(void* host, std::size_t bytes) noexcept override { poison(host, bytes); }

  void lend_memory(bool lent) noexcept override { lent ? memory_.open() : memory_.close(); }

  bool read_from_other_thread(void* to, const void* from, std::size_t bytes) noexcept override {
    memory_.read(to, from, bytes);
    return true;
  }

  void copy(void* to, const void* from, std::size_t bytes, Direction direction) override {
    attempt("copy");
    require(direction == Direction::to_host ? is_pinned(to, bytes) : memory_.contains(to, bytes), "a copy's target");
    require(direction == Direction::to_device ? is_pinned(from, bytes) : memory_.contains(from, bytes),
            "a copy's source");
    // A queued upload may be from the same place, and must still find its data.
    if (direction == Direction::to_host && last_upload_ <= done_) poison(to, bytes);
    const auto hash = [=] {
      const std::size_t watched = direction == Direction::to_device ? bytes : 0;
      return std::hash<std::string_view>()({static_cast<const char*>(from), watched});
    };
    work_.emplace_back([=, queued = hash()] {
      if (hash() != queued) throw std::logic_error("the host has changed the source of an upload that was under way");
      std::memcpy(to, from, bytes);
    });
    if (direction == Direction::to_device) last_upload_ = record();
  }

  Fence record() override { return done_ + work_.size(); }

  void wait(Fence fence) override {
    if (fence <= done_) return;
    const GuardedMemory::Opening opening(memory_);
    const NoTraps as_on_a_gpu;
    for (; done_ < fence; ++done_) {
      work_.front()();
      work_.pop_front();
    }
  }

  void for_each(const Launch& launch) override {
    attempt("launch");
    Kernels::dispatch(launch.kernel, launch.body, [&](const auto& body) {
      work_.emplace_back([launch, body] { loops::for_each({launch.kernel, launch.count, &body}, 1); });
    });
  }

  void for_teams(const TeamLaunch& teams, const Workspace& /*workspace*/) override {
    attempt("launch");
    work_.push_back(loops::deferred(teams));
  }

  Index sweep(const Sweep& sweep) override {
    attempt("launch");
    work_.push_back(checked_sweep(sweep));
    return 1;
  }

  void exclusive_scan(Index* data, Index count, const Workspace& /*workspace*/) override {
    attempt("launch");
    work_.emplace_back([=] { loops::exclusive_scan(data, count); });
  }

  void reduce(const Launch& launch, void* result, const Workspace& /*workspace*/) override {
    attempt("launch");
    Reducers::dispatch(launch.kernel, launch.body, [&](const auto& reducer) {
      work_.emplace_back([=] { loops::reduce({launch.kernel, launch.count, &reducer}, result); });
    });
  }

  // It takes the memory that a GPU's would.
  void sort(const Pairs& pairs, const Workspace& workspace) override {
    workspace(2 * sizeof(Index) * static_cast<std::size_t>(pairs.count));
    attempt("launch");
    work_.emplace_back([=] { loops::sort(pairs); });
  }

  void multiply(const DenseProduct& product) override { submit(product); }
  void multiply_singles(const DenseProductOf<Single>& product) override { submit(product); }

  void run(const Program& program, Scalar* results) override {
    submit(program, [=] { loops::run(program, results, 1); });
  }

  void run(const MatrixView& view, const Product& product, const Program& program, Scalar* results) override {
    require_vector(product.x, 0);
    require_vector(product.y, program.size);
    require_vector(product.z, program.size);
    submit(program, [=] { std::visit([&](auto& matrix) { loops::run(matrix, product, program, results, 1); }, view); });
  }

  void inject_faults(std::int64_t first, std::int64_t length) override {
    before_faults_ = first - 1;
    faults_left_ = first > 0 ? length : 0;
  }

 private:
  // Pages of a large staging area that are never used need not be touched.
  static constexpr std::size_t kPoisonedPinnedBytes = 1 << 16;

  static void require(bool met, const std::string& what) {
    if (!met) throw Error(Cause::device, what + " lies outside the memory that a GPU could use for it");
  }

  bool faults() {
    if (faults_left_ == 0 || before_faults_-- > 0) return false;
    --faults_left_;
    return true;
  }

  void attempt(const char* what) {
    if (faults()) throw Error(Cause::device, std::string("a ") + what + " failed, as -graft_fault asked");
  }

  bool is_pinned(const void* first, std::size_t bytes) const {
    const auto* start = static_cast<const char*>(first);
    auto found = pinned_.upper_bound(start);
    if (found == pinned_.begin()) return false;
    --found;
    return start + bytes <= found->first + found->second;
  }

  void require_vector(const Scalar* x, Index size) const {
    require(x == nullptr || memory_.contains(x, static_cast<std::size_t>(size) * sizeof(Scalar)), "an operand");
  }

  template <class T>
  void require_matrix(const T* first, const DenseShape& shape) const {
    require(shape.ld >= shape.rows && memory_.contains(first, shape.extent() * sizeof(T)), "a dense matrix");
  }

  template <class T>
  void submit(const DenseProductOf<T>& product) {
    attempt("launch");
    require_matrix(product.a, shape_of_a(product));
    require_matrix(product.b, shape_of_b(product));
    require_matrix(product.c, shape_of_c(product));
    work_.emplace_back([=] { loops::multiply(product, 1); });
  }

  void submit(const Program& program, std::function<void()> work) {
    attempt("launch");
    for (int s = 0; s < program.steps; ++s) require_vector(program.step[s].out, program.size);
    for (int t = 0; t < program.terms; ++t) require_vector(program.term[t].x, program.size);
    for (int r = 0; r < program.reductions; ++r) {
      require_vector(program.reduction[r].x, program.size);
      require_vector(program.reduction[r].y, program.size);
    }
    work_.push_back(std::move(work));
    if (program.reductions > 0) wait(record());
  }

  GuardedMemory memory_;
  std::map<const char*, std::size_t> pinned_;
  Fence last_upload_ = 0;
  std::deque<std::function<void()>> work_;
  Fence done_ = 0;
  std::int64_t before_faults_ = 0;
  std::int64_t faults_left_ = 0;
};

}  // namespace

std::unique_ptr<Backend> make_checked_backend(int index) { return std::make_unique<CheckedBackend>(index); }

}  // namespace graft
