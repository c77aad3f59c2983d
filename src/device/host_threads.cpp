#include "device/host_threads.hpp"

#include <cstdlib>
#include <thread>

#include "backend/portable.hpp"

namespace graft {
namespace {

constexpr int kMostThreads = 10;  // enough to keep up with a host-device transfer
constexpr std::size_t kPieceBytes = std::size_t{256} << 10U;
constexpr std::size_t kFewPieces = 8;

int threads = 1;

}  // namespace

void set_host_threads(int ranks_on_node) {
  cpu_set_t allowed;
  const int bound_to = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  const int share = static_cast<int>(std::thread::hardware_concurrency()) / ranks_on_node;
  const char* asked = std::getenv("OMP_NUM_THREADS");
  const long most = asked != nullptr ? least<long>(std::strtol(asked, nullptr, 10), kMostThreads) : kMostThreads;
  threads = greatest(1, least(static_cast<int>(most), least(bound_to, share)));
}

BorrowedCores::BorrowedCores(const cpu_set_t& cores) : threads_(threads) {
  (void)sched_getaffinity(0, sizeof own_, &own_);
  if (sched_setaffinity(0, sizeof cores, &cores) == 0) set_host_threads(1);
}

BorrowedCores::~BorrowedCores() {
  (void)sched_setaffinity(0, sizeof own_, &own_);
  threads = threads_;
}

void share_out(std::size_t total, const std::function<void(std::size_t, std::size_t)>& work) {
  const std::size_t pieces = ceil_div(total, kPieceBytes);
#pragma omp parallel for num_threads(threads) schedule(dynamic) if (threads > 1 && pieces >= kFewPieces)
  for (std::size_t piece = 0; piece < pieces; ++piece) {
    work(piece * kPieceBytes, least(kPieceBytes, total - piece * kPieceBytes));
  }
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
