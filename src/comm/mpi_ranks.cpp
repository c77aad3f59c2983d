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
        check_mpi(start(static_cast<char*>(transfer.data) + done, bytes, MPI_BYTE, transfer.rank, kOfLists, comm_,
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

std::shared_ptr<Halo> MpiRanks::make_halo(const Places& read, const Places& ghosts) {
  if (size_ == 1) return nullptr;
  IdleLanes lanes = lanes_.lock();
  if (!lanes) lanes_ = lanes = std::make_shared<std::vector<Lane>>();
  return std::make_shared<Exchange>(comm_, kOfHalos, read, ghosts, std::move(lanes));
}

void MpiRanks::combine(Reduction how, std::vector<double>& values) {
  const auto reduce = how == Reduction::sum_before ? MPI_Exscan : MPI_Allreduce;
  check_mpi(reduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE,
                   how == Reduction::most ? MPI_MAX : MPI_SUM, comm_),
            "reduce");
  if (how == Reduction::sum_before && rank_ == 0) std::fill(values.begin(), values.end(), 0);
}

// See Hoefler, Siebert and Lumsdaine, "Scalable communication protocols for dynamic sparse data exchange" (2010).
// PetscCommBuildTwoSided would by default reduce an array with an entry for each rank.
Ranks::Lengths MpiRanks::announce(const Lengths& lengths) {
  std::vector<MPI_Request> sends;
  for (const auto& [to, length] : lengths)
    check_mpi((MPI_Issend)(&length, 1, MPI_INT64_T, to, kOfLengths, comm_, &sends.emplace_back()),
              "announce a message");
  Lengths announced;
  MPI_Request barrier = MPI_REQUEST_NULL;
  for (int are_sent = 0, is_over = 0; is_over == 0;) {
    int has_come = 0;
    MPI_Status status{};
    check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, kOfLengths, comm_, &has_come, &status), "look for messages");
    if (has_come != 0) {
      check_mpi((MPI_Recv)(&announced[status.MPI_SOURCE], 1, MPI_INT64_T, status.MPI_SOURCE, kOfLengths, comm_,
                           MPI_STATUS_IGNORE),
                "hear of a message");
    } else if (are_sent != 0) {
      check_mpi(MPI_Test(&barrier, &is_over, MPI_STATUS_IGNORE), "wait for the other ranks");
    } else {
      check_mpi(MPI_Testall(static_cast<int>(sends.size()), sends.data(), &are_sent, MPI_STATUSES_IGNORE),
                "announce messages");
      if (are_sent != 0) check_mpi(MPI_Ibarrier(comm_, &barrier), "wait for the other ranks");
    }
  }
  return announced;
}

}  // namespace graft
