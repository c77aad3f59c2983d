#include "comm/agreement.hpp"

#include <array>

#include "comm/gpu_aware_mpi.hpp"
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

// Of the attribute that marks a communicator whose ranks have agreed. It holds whether they all have GPUs.
int agreed_key = MPI_KEYVAL_INVALID;

}  // namespace

void forget_agreements() {
  if (agreed_key != MPI_KEYVAL_INVALID) MPI_Comm_free_keyval(&agreed_key);
}

bool start_devices(MPI_Comm comm) {
  if (size_of(comm) == 1) return start_device().info().is_gpu;
  if (agreed_key == MPI_KEYVAL_INVALID) {
    check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &agreed_key, nullptr),
              "make a key");
  }
  void* have_gpus = nullptr;
  int agreed = 0;
  check_mpi(MPI_Comm_get_attr(comm, agreed_key, &have_gpus, &agreed), "read an attribute");
  if (agreed != 0) return have_gpus != nullptr;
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
  have_gpus = all_ranks(comm, device().info().is_gpu) ? &agreed_key : nullptr;
  check_mpi(MPI_Comm_set_attr(comm, agreed_key, have_gpus), "set an attribute");
  return have_gpus != nullptr;
}

}  // namespace graft
