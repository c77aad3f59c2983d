// What one rank sends, receives and keeps when values flow one way along a PetscSF.
#pragma once

#include <petscsf.h>

#include "comm/moves.hpp"
#include "petsc/boundary.hpp"
#include "sparse/ranks.hpp"

namespace graft {

enum class Flow { roots_to_leaves, leaves_to_roots };

// Entries that lie side by side in a buffer of messages.
struct Stretch {
  Index offset;
  Index size;
  Index place;  // where they start in the vector, if they lie side by side there too; else negative

  std::size_t bytes() const { return Range{0, size}.bytes(); }
};

struct Message : Stretch {
  int rank;
};

// The messages of one direction, and their buffer.
struct Messages {
  std::vector<Message> list;    // none is empty
  Moves moves;                  // between the vector and the buffer
  bool unbroken = true;         // every message has a place
  std::vector<Stretch> copies;  // that do the work of `moves`, if they are few enough to be faster

  Index size() const { return moves.size(); }
};

struct Route {
  Messages out, in;
  Moves local;
  Reach reads, writes;  // of all three
};

// Whether the PetscSF's type lets a route be read from it. The same on every rank.
bool has_routes(PetscSF sf);

bool gathers_on_all(PetscSF sf);

// For a PetscSF that is set up, with `block` scalars at each of its points. Not collective.
Route plan_route(PetscSF sf, Flow flow, Index block);
// For the places that go to other ranks, and those that come from them.
Route plan_route(const Ranks::Places& out, const Ranks::Places& in);

}  // namespace graft
