// Scatters between vectors, of which Graft's stay on the device.
//
// Graft takes over VecScatterBegin and its relatives whole. Device pointers from VecGetArrayAndMemType would reach
// PetscSF too, but also every other caller, and those read them on the host in a PETSc built without a GPU.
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
void redirect_array_scatters();

}  // namespace graft
