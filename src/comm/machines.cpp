#include "comm/machines.hpp"

#include "comm/group.hpp"
#include "petsc/hardware.hpp"

namespace graft {

Machine rates_of(MPI_Comm comm) {
  const Group* group = Group::known_alone(comm);
  return group != nullptr ? group->rates.value_or(Machine()) : Machine();
}

bool learn_rates(MPI_Comm comm) {
  if (!neighbours().any_sees_gpu) return false;
  std::optional<Machine>& rates = Group::alone(comm).rates;
  if (rates) return false;
  constexpr std::array kRates{&Machine::core_bytes_a_second,   &Machine::core_flops_a_second,
                              &Machine::device_bytes_a_second, &Machine::device_flops_a_second,
                              &Machine::link_bytes_a_second,   &Machine::single_speedup,
                              &Machine::memory_bytes};
  // Ranks that leave their GPU to another leave the question to it too.
  const bool asks = may_lead() || rank_in(comm) == 0;
  Machine own = asks ? own_machine() : Machine();
  std::array<double, kRates.size() + 1> least{};
  for (std::size_t r = 0; r < kRates.size(); ++r) least[r] = asks && own.*kRates[r] > 0 ? own.*kRates[r] : HUGE_VAL;
  least.back() = seat().gpu >= 0 ? 1 : 0;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, least.data(), static_cast<int>(least.size()), MPI_DOUBLE, MPI_MIN, comm),
            "compare machines");
  for (std::size_t r = 0; r < kRates.size(); ++r) own.*kRates[r] = least[r] < HUGE_VAL ? least[r] : 0;
  own.lacks_gpu = least.back() == 0;
  rates = own;
  return true;
}

}  // namespace graft
