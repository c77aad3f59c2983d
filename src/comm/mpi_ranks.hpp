// The ranks of a communicator, for the code that knows no MPI.
#pragma once

#include "petsc/boundary.hpp"
#include "sparse/ranks.hpp"

namespace graft {

class MpiRanks final : public Ranks {
 public:
  // No one else may send messages on the communicator, if exchange() is used.
  explicit MpiRanks(MPI_Comm comm) : comm_(comm), rank_(rank_in(comm)), size_(size_of(comm)) {}

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  void exchange(const std::vector<Transfer>& out, const std::vector<Transfer>& in) override;
  std::unique_ptr<Error> first_failure(const Error* own) override;

 private:
  void gather_bytes(const void* own, void* all, std::size_t bytes) override;
  void swap_counts(std::vector<std::int64_t>& counts) override;

  MPI_Comm comm_;
  int rank_, size_;
};

}  // namespace graft
