// Undirected graphs with weights, and the two ways in which a dissection makes them smaller.
#pragma once

#include "direct/pattern.hpp"

namespace graft::direct {

struct Vertex {
  Index begin, end;  // of its edges; there may be gaps between one vertex's and the next one's
  Index weight;      // how many unknowns it stands for
  Index name;        // its number in the graph that is being dissected
};

// A view. No vertex is its own neighbour.
struct Graph {
  Index size = 0;
  Index weight = 0;  // of all vertices
  const Vertex* vertex = nullptr;
  const Index* neighbour = nullptr;
  const Index* edge_weight = nullptr;  // This is null if all are 1.

  template <class Visit>
  void for_neighbours(Index v, Visit visit) const {
    for (const Index *u = neighbour + vertex[v].begin, *end = neighbour + vertex[v].end; u != end; ++u) visit(*u);
  }
  Index weight_of_edge(Index edge) const { return edge_weight == nullptr ? 1 : edge_weight[edge]; }
};

// A graph in which each vertex stands for one or more of a finer graph's.
struct Quotient {
  Graph view() const {
    return {static_cast<Index>(vertex.size()), weight, vertex.data(), neighbour.data(),
            edge_weight.empty() ? nullptr : edge_weight.data()};
  }

  Index weight = 0;
  Uncleared<Vertex> vertex;
  Uncleared<Index> neighbour, edge_weight;
  Uncleared<Index> vertex_of;  // each of the finer graph's
};

// Makes one vertex of unknowns that have the same neighbours, as those of a mesh's node do.
// See Ashcraft, "Compressed graphs and the minimum degree algorithm" (1995).
Quotient merge_twins(const SymmetricPattern& pattern, HostTasks& tasks);

// Joins a few vertices each along heavy edges, unless they would weigh more than `heaviest`.
// See Karypis and Kumar, "A fast and high quality multilevel scheme for partitioning irregular graphs" (1998).
Quotient coarsen(const Graph& fine, Index heaviest, HostTasks& tasks);

}  // namespace graft::direct
