// The rates of the cost model, from what a driver and a system state of their hardware.
#pragma once

#include <string>

#include "plan/cost.hpp"

namespace graft {

struct Card {
  int generation = 0;  // ten times the compute capability
  double cores = 0, core_hertz = 0;
  double bus_bits = 0, memory_hertz = 0, memory_bytes = 0;
  int link_generation = 0, link_lanes = 0;  // of PCI Express
  double share = 1;                         // of its cores and its bandwidth that a MIG slice has
};

struct Host {
  int ranks = 1;  // on the node
  int cores = 0;  // Hyperthreads do not count.
  int sockets = 0;
  double bytes_a_second = 0;
};

// These are the cards that an estimate can be made for. The first throws for another name.
Card card_named(const std::string& name);
std::string card_names();

// What is 0 in either is not known, and leaves the machine's rate as it was.
void fit_to_card(Machine& machine, const Card& card);
void fit_to_host(Machine& machine, const Host& host);

}  // namespace graft
