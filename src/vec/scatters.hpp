// Scatters between vectors, of which Graft's stay on the device.
//
// Graft takes over VecScatterBegin and its relatives whole, or where it cannot, the operations of the PetscSF below.
//
// Values for one target are combined in a fixed order: the rank's own first, then the others' by rising rank. These go
// through the host arrays of whole vectors:
//   - PetscSF calls with another unit or operation than scalars' replace, sum, max and min, or on an array from
//     VecGetArrayAndMemType, which a PETSc without GPU support reads on the host;
//   - forests of the types window and alltoall, which list no roots to send;
//   - a standard parallel vector with a sequential Graft one, since all ranks must choose alike;
//   - a parallel scatter between two sequential vectors that was first used with no Graft vector;
//   - a DM with hanging-node constraints or a change of basis.
#pragma once

#include "comm/route.hpp"

namespace graft {

class Exchange;

struct Scatter {
  PetscSF sf;
  Vec from, to;
  Flow flow;
  Combine how;
  bool local;  // leaves out the edges between ranks
};

// PETSc takes each rank's own copy back from a gather on all ranks.
bool stays_local(PetscSF sf, Flow flow, Combine how);

// Whether Graft does this scatter, or else PETSc with host arrays. Unless it is local, all ranks ask and agree.
bool graft_takes(const Scatter& scatter);

void begin_scatter(const Scatter& scatter);
// Whether begin_scatter() has begun one that has not ended.
bool is_under_way(PetscSF sf, Vec from, Vec to);
void end_scatter(PetscSF sf, Vec from, Vec to);

// For a PetscSF that is set up.
Exchange& exchange_of(PetscSF sf);
const Route& route_of(PetscSF sf, Flow flow);

void redirect_scatters();
void redirect_section_scatters();
void hook_star_forests();

}  // namespace graft
