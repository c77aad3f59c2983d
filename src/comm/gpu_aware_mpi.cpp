// Whether MPI is handed device memory.
#include "comm/exchange.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "device/buffer.hpp"
#include "petsc/boundary.hpp"
#include "petsc/runtime.hpp"

namespace graft {
namespace {

std::optional<bool> messages_arrive;  // in all trials so far

// This tells how MPI was built, and not what the transport in use can do. By name, since the MPI that runs need not be
// the one that Graft was built with.
bool claims_cuda_support() {
  // Kokkos names its execution space, which may be another vendor's.
  const BackendInfo& info = device().info();
  const bool is_pretended = info.name == "checked" && options().pretence.has_gpus();
  if (info.name != "cuda" && info.device.find("Cuda") == std::string::npos && !is_pretended) return false;
  // MPICH has both functions, and in version 3.4 the other one fails an assertion. Its 0 is MPIX_GPU_SUPPORT_CUDA.
  if (const auto of_mpich = reinterpret_cast<int (*)(int, int*)>(dlsym(RTLD_DEFAULT, "MPIX_GPU_query_support"))) {
    int is_supported = 0;
    return of_mpich(0, &is_supported) == MPI_SUCCESS && is_supported != 0;
  }
  const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
  // Open MPI 4 says yes even where its parameter of this name has turned the support off.
  const auto* enabled = static_cast<const bool*>(dlsym(RTLD_DEFAULT, "opal_cuda_support"));
  return query != nullptr && query() == 1 && (enabled == nullptr || *enabled);
}

// Round a ring, which has neighbours on one node and on two. Transports treat short and long messages differently.
bool ring_works(MPI_Comm comm) {
  constexpr Index kLong = 1 << 18;
  constexpr Index kShort = 8;
  constexpr Index kMark = 1;
  constexpr std::size_t kBytes = 2 * sizeof(Index) * kLong;
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  // Past the pool, whose limit and counts are the user's.
  Backend& backend = device().backend();
  const auto release = [&](void* memory) { backend.release(memory); };
  const std::unique_ptr<void, decltype(release)> block(backend.allocate(kBytes + page), release);
  if (!all_ranks(comm, block != nullptr)) return false;
  auto* sent = reinterpret_cast<Index*>(ceil_div(reinterpret_cast<std::uintptr_t>(block.get()), page) * page);
  Index* received = sent + kLong;
  device().for_each(kLong, Fill<Index>{sent, kMark});
  device().for_each(kLong, Fill<Index>{received, 0});
  device().wait(device().record());
  const int next = (rank_in(comm) + 1) % size_of(comm);
  const int previous = (rank_in(comm) + size_of(comm) - 1) % size_of(comm);
  MPI_Comm own = MPI_COMM_NULL;
  {
    // The host's addresses of device memory are reserved, and fault. While they are open, a transport that reads and
    // writes there as a CPU does finds blank pages in place of a crash, and the message just fails to arrive.
    const bool is_gpu = device().info().is_gpu;
    const bool is_open = !is_gpu || mprotect(sent, kBytes, PROT_READ | PROT_WRITE) == 0;
    backend.lend_memory(true);
    const ScopeExit close([&] {
      if (is_gpu && is_open) mprotect(sent, kBytes, PROT_NONE);
      backend.lend_memory(false);
    });
    if (!all_ranks(comm, is_open)) return false;
    check_mpi(MPI_Comm_dup(comm, &own), "make a communicator");
    for (const auto& [first, count] : {std::pair(0, kShort), std::pair(kShort, kLong - kShort)}) {
      check_mpi((MPI_Sendrecv)(sent + first, count, MPI_INT32_T, next, 0, received + first, count, MPI_INT32_T,
                               previous, 0, own, MPI_STATUS_IGNORE),
                "try a message from device memory");
    }
    check_mpi(MPI_Comm_free(&own), "free a communicator");
  }
  return all_ranks(comm, device().reduce(kLong, SumCounts{received}) == std::int64_t{kMark} * kLong);
}

}  // namespace

void try_gpu_aware_mpi(MPI_Comm comm) {
  // Between ranks that a scheduler keeps from each other's GPUs, a trial would not just fail, but end the job.
  const bool worth_trying =
      !options().gpu_aware_mpi && !neighbours().are_isolated && messages_arrive != false && claims_cuda_support();
  messages_arrive = all_ranks(comm, worth_trying) && ring_works(comm);
}

bool mpi_takes_device_memory() {
  if (device().info().shares_host_memory) return true;
  return options().gpu_aware_mpi.value_or(messages_arrive == true);
}

}  // namespace graft
