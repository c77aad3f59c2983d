// METIS, kept apart from any METIS that the program has.
#pragma once

#include "direct/ordering/separator.hpp"

namespace graft::direct {

#ifdef GRAFT_METIS_LIBRARY
constexpr bool kHasMetis = true;
#else
constexpr bool kHasMetis = false;
#endif

// Gives the same result for the same graph. Threads take turns in it.
Sides metis_separator(const Graph& graph);

}  // namespace graft::direct
