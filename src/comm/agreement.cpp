// Starts the back end on all ranks of a communicator, which must then agree on who sends their messages.
#include "comm/group.hpp"

#include <array>

#include "comm/exchange.hpp"
#include "petsc/boundary.hpp"
#include "petsc/runtime.hpp"

namespace graft {
namespace {

// These differ in which products and scatters they leave to PETSc.
constexpr std::array<const char*, 4> kKinds = {"failed", "the host back end on one thread",
                                               "the host back end on several threads", "a device"};

int kind_of_this_rank() {
  if (keeps_petsc_kernels()) return 1;
  return device().info().shares_host_memory ? 2 : 3;
}

}  // namespace

bool start_devices(MPI_Comm comm) {
  if (size_of(comm) == 1) return start_device().info().is_gpu;
  std::optional<bool>& have_gpus = Group::alone(comm).have_gpus;
  if (have_gpus) return *have_gpus;

  std::exception_ptr failure;
  int kind = 0;
  try {
    kind = kind_of_this_rank();
  } catch (...) {
    failure = std::current_exception();
  }
  // The least kind and the greatest, each with the first rank that has it.
  std::array<int, 4> ends{kind, rank_in(comm), -kind, rank_in(comm)};
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, ends.data(), 2, MPI_2INT, MPI_MINLOC, comm), "compare back ends");
  if (failure) std::rethrow_exception(failure);
  const std::string first = "rank " + std::to_string(ends[1]);
  if (ends[0] == 0) throw Error(Cause::device, first + " could not start its back end");
  if (ends[0] != -ends[2]) {
    throw Error(Cause::bad_option, first + " uses " + kKinds[ends[0]] + ", but rank " + std::to_string(ends[3]) +
                                       " uses " + kKinds[-ends[2]] +
                                       "; give all ranks the same -graft_backend and OMP_NUM_THREADS");
  }
  try_gpu_aware_mpi(comm);
  return have_gpus.emplace(all_ranks(comm, device().info().is_gpu));
}

}  // namespace graft
