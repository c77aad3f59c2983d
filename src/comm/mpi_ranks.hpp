// The ranks of a communicator, for the code that knows no MPI.
#pragma once

#include "comm/exchange.hpp"

namespace graft {

class MpiRanks final : public Ranks {
 public:
  // No one else may send messages on the communicator, if this one does.
  explicit MpiRanks(MPI_Comm comm) : comm_(comm), rank_(rank_in(comm)), size_(size_of(comm)) {}

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  void exchange(const std::vector<Transfer>& out, const std::vector<Transfer>& in) override;
  std::shared_ptr<Halo> make_halo(const Places& read, const Places& ghosts) override;
  std::unique_ptr<Error> first_failure(const Error* own) override;

 private:
  enum Tag { kOfLists, kOfLengths, kOfHalos };

  void combine(Reduction how, std::vector<double>& values) override;
  Lengths announce(const Lengths& lengths) override;

  MPI_Comm comm_;
  int rank_, size_;
  IdleLanes::weak_type lanes_;
};

}  // namespace graft
