#include "plan/hardware.hpp"

#include <strings.h>

#include <cmath>
#include <initializer_list>

#include "backend/error.hpp"
#include "backend/scalar.hpp"

namespace graft {
namespace {

// So many operations in single precision take as long as one in double. See the table of arithmetic instructions in
// NVIDIA's CUDA C++ Programming Guide.
double slowness_in_double(int generation) {
  const bool is_for_science = generation % 10 == 0 && generation <= 100;
  return is_for_science ? 2 : generation < 80 ? 32 : 64;
}

// The figures are from NVIDIA's data sheets, for the SXM form where there is one.
constexpr std::pair<const char*, Card> kCards[]{
    {"t4", {75, 2560, 1.59e9, 256, 5.0e9, 16e9, 3, 16}},
    {"v100", {70, 5120, 1.53e9, 4096, 0.877e9, 32e9, 3, 16}},
    {"a100", {80, 6912, 1.41e9, 5120, 1.593e9, 80e9, 4, 16}},
    {"a6000", {86, 10752, 1.80e9, 384, 8.0e9, 48e9, 4, 16}},
    {"l4", {89, 7424, 2.04e9, 192, 6.25e9, 24e9, 4, 16}},
    {"l40s", {89, 18176, 2.52e9, 384, 9.0e9, 48e9, 4, 16}},
    {"rtx4090", {89, 16384, 2.52e9, 384, 10.5e9, 24e9, 4, 16}},
    {"h100", {90, 16896, 1.98e9, 5120, 2.619e9, 80e9, 5, 16}},
    {"h200", {90, 16896, 1.98e9, 6016, 3.2e9, 141e9, 5, 16}},
};

}  // namespace

Card card_named(const std::string& name) {
  for (const auto& [known, card] : kCards) {
    if (strcasecmp(known, name.c_str()) == 0) return card;
  }
  throw Error(Cause::bad_option, "there is no estimate for the card '" + name + "': choose from " + card_names());
}

std::string card_names() {
  std::string names;
  for (const auto& [name, card] : kCards) names.append(names.empty() ? "" : ", ").append(name);
  return names;
}

// The shares of the peak rates are those that Graft's kernels reach on an H100.
void fit_to_card(Machine& machine, const Card& card) {
  if (card.bus_bits * card.memory_hertz > 0)
    machine.device_bytes_a_second = 0.72 * card.share * card.bus_bits / 8 * 2 * card.memory_hertz;
  if (const double single = card.share * 2 * card.cores * card.core_hertz; single > 0) {
    const double slowness = GRAFT_SINGLE != 0 ? 2 : slowness_in_double(card.generation);
    machine.device_flops_a_second = 0.9 * single / slowness;
    machine.single_speedup = slowness / 2;
  }
  // A lane of the third generation carries about 1 GB a second, and each later one doubles that.
  if (card.link_generation * card.link_lanes > 0)
    machine.link_bytes_a_second =
        least(machine.link_bytes_a_second, std::ldexp(0.7e9 * card.link_lanes, card.link_generation - 3));
  machine.memory_bytes = card.memory_bytes;
}

void fit_to_host(Machine& machine, const Host& host) {
  if (host.cores > 0 && host.ranks > host.cores) {
    for (double* rate : {&machine.core_bytes_a_second, &machine.core_flops_a_second})
      *rate *= 1.0 * host.cores / host.ranks;
  }
  // Few systems state their bandwidth. This is that of twelve channels of DDR5, which few sockets pass.
  constexpr double kOfSocket = 450e9;
  if (const double all = host.bytes_a_second > 0 ? host.bytes_a_second : host.sockets * kOfSocket; all > 0)
    machine.core_bytes_a_second = least(machine.core_bytes_a_second, all / host.ranks);
}

}  // namespace graft
