// Kernels that pack and unpack what ranks know of each other's nodes.
#pragma once

#include "backend/kernels/team.hpp"

namespace graft {

// For each word of some nodes' records.
struct PackWords {
  const Index* node;
  Index words;
  const char* from;
  char* to;

  template <class Team>
  GRAFT_BODY void operator()(Index i, const Team& /*team*/) const {
    memcpy(to + i * sizeof(Index), from + (std::int64_t{node[i / words]} * words + i % words) * sizeof(Index),
           sizeof(Index));
  }
};

// For each of some nodes, which may repeat.
struct AddCounts {
  const Index* node;
  const Index* from;
  Index* to;

  template <class Team>
  GRAFT_BODY void operator()(Index i, const Team& /*team*/) const {
    atomic_add(to + node[i], from[i]);
  }
};

}  // namespace graft
