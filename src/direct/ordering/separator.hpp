// A small set of vertices without which a graph falls into two parts of like weight.
#pragma once

#include "direct/ordering/graph.hpp"

namespace graft::direct {

// A vertex lies on side 0, on side 1, or in the separator.
using Side = std::uint8_t;
constexpr Side kInSeparator = 2;
using Sides = std::vector<Side>;

enum class Effort {
  low,     // improves a level of a breadth-first search
  medium,  // does so on a coarse graph, and improves the result on each finer one
  high,    // has METIS find the coarse graph's separator
};

// The graph is connected, and numbered by a breadth-first search.
Sides find_separator(const Graph& graph, Effort effort, HostTasks& tasks);

}  // namespace graft::direct
