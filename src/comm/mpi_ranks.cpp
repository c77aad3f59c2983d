#include "comm/mpi_ranks.hpp"

namespace graft {

// MPI's calls are in parentheses, past PETSc's logging macros, which differ in what they evaluate.
void MpiRanks::exchange(const std::vector<Transfer>& out, const std::vector<Transfer>& in) {
  constexpr std::size_t kLongestMessage = std::size_t{1} << 30U;
  std::vector<MPI_Request> requests;
  const auto post = [&](const std::vector<Transfer>& transfers, auto start) {
    for (const Transfer& transfer : transfers) {
      for (std::size_t done = 0; done < transfer.bytes; done += kLongestMessage) {
        const auto bytes = static_cast<int>(least(kLongestMessage, transfer.bytes - done));
        check_mpi(start(static_cast<char*>(transfer.data) + done, bytes, MPI_BYTE, transfer.rank, 0, comm_,
                        &requests.emplace_back()),
                  "start a message");
      }
    }
  };
  post(in, MPI_Irecv);
  post(out, MPI_Isend);
  check_mpi((MPI_Waitall)(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE), "pass messages");
}

std::unique_ptr<Error> MpiRanks::first_failure(const Error* own) {
  if (size_ == 1) return nullptr;
  int first = own != nullptr ? rank_ : size_;
  check_mpi((MPI_Allreduce)(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm_), "look for failures");
  if (first == size_) return nullptr;
  Cause cause = own != nullptr ? own->cause() : Cause::other_rank;
  std::string message = own != nullptr ? own->what() : "";
  check_mpi((MPI_Bcast)(&cause, sizeof cause, MPI_BYTE, first, comm_), "tell of a failure");
  broadcast(comm_, first, message);
  return std::make_unique<Error>(cause, "on rank " + std::to_string(first) + ": " + message);
}

void MpiRanks::gather_bytes(const void* own, void* all, std::size_t bytes) {
  const auto count = static_cast<int>(bytes);
  check_mpi((MPI_Allgather)(own, count, MPI_BYTE, all, count, MPI_BYTE, comm_), "gather sizes");
}

void MpiRanks::swap_counts(std::vector<std::int64_t>& counts) {
  check_mpi((MPI_Alltoall)(MPI_IN_PLACE, 1, MPI_INT64_T, counts.data(), 1, MPI_INT64_T, comm_), "announce messages");
}

}  // namespace graft
