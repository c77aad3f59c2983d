// Scatters between vectors, of which Graft's stay on the device.
//
// Graft takes over VecScatterBegin and its relatives whole, or where it cannot, the operations of the PetscSF below.
#pragma once

#include "comm/route.hpp"

namespace graft {

class Exchange;

struct Scatter {
  PetscSF forest;
  Vec from, to;
  Flow flow;
  Combine how;
  bool local;  // leaves out the edges between ranks
};

// PETSc takes each rank's own copy back from a gather on all ranks.
bool stays_local(PetscSF forest, Flow flow, Combine how);

// Whether Graft does this scatter, or else PETSc with host arrays. Unless it is local, all ranks ask and agree.
bool graft_takes(const Scatter& scatter);

void begin_scatter(const Scatter& scatter);
// Whether begin_scatter() has begun one that has not ended.
bool is_under_way(PetscSF forest, Vec from, Vec to);
void end_scatter(PetscSF forest, Vec from, Vec to);

// For a forest that is set up.
Exchange& exchange_of(PetscSF forest);
const Route& route_of(PetscSF forest, Flow flow);

void redirect_scatters();
void redirect_section_scatters();
void hook_forests();

}  // namespace graft
