#include "device/host_threads.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <memory>
#include <thread>

#include "backend/portable.hpp"

namespace graft {
namespace {

constexpr int kMostThreads = 10;  // enough to keep up with a host-device transfer
constexpr std::size_t kPieceBytes = std::size_t{256} << 10U;
constexpr std::size_t kFewPieces = 8;

int threads = 1;

}  // namespace

int threads_for_ranks(int ranks, int ranks_on_node) {
  cpu_set_t allowed;
  const int bound_to = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  const long share = static_cast<long>(std::thread::hardware_concurrency()) / ranks_on_node;
  const char* asked = std::getenv("OMP_NUM_THREADS");
  const long each = asked != nullptr ? least(std::strtol(asked, nullptr, 10), share) : share;
  return static_cast<int>(least<long>(bound_to, ranks * greatest(1L, each)));
}

void set_host_threads(int ranks_on_node) { threads = least(kMostThreads, threads_for_ranks(1, ranks_on_node)); }

OnCores::OnCores(const cpu_set_t& cores) {
  (void)sched_getaffinity(0, sizeof own_, &own_);
  (void)sched_setaffinity(0, sizeof cores, &cores);
}

OnCores::~OnCores() { (void)sched_setaffinity(0, sizeof own_, &own_); }

BorrowedCores::BorrowedCores(const cpu_set_t& cores) : OnCores(cores), threads_(threads) { set_host_threads(1); }

BorrowedCores::~BorrowedCores() { threads = threads_; }

void share_out(std::size_t total, const std::function<void(std::size_t, std::size_t)>& work) {
  const std::size_t pieces = ceil_div(total, kPieceBytes);
#pragma omp parallel for num_threads(threads) schedule(dynamic) if (threads > 1 && pieces >= kFewPieces)
  for (std::size_t piece = 0; piece < pieces; ++piece) {
    work(piece * kPieceBytes, least(kPieceBytes, total - piece * kPieceBytes));
  }
}

void prefer_huge_pages(void* array, std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20U;
  if (bytes >= 2 * kHugePage && std::align(kHugePage, kHugePage, array, bytes) != nullptr)
    (void)madvise(array, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

int shares_for(std::int64_t items) {
  constexpr std::int64_t kFewItems = 1 << 17;
  return items < kFewItems ? 1 : threads;
}

void for_each_share(int shares, const std::function<void(int)>& work) {
#pragma omp parallel for num_threads(shares) if (shares > 1)
  for (int share = 0; share < shares; ++share) work(share);
}

}  // namespace graft
