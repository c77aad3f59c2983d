// The launches of a factorisation and of a solve, and the places of the contributions.
#pragma once

#include <optional>

#include "backend/kernels/front_products.hpp"
#include "direct/fronts.hpp"

namespace graft::direct {

// A part of the schedule's list of tiles.
struct TileRange {
  Index first = 0, count = 0;
};

// A part of a front that a library updates, with the pivots from `first_source` on.
struct LargeProduct {
  Index front;
  Index row, rows, column, columns, first_source, sources;
};

struct Products {
  TileRange tiles;
  std::vector<LargeProduct> large;
};

// The work for one tile on the diagonal of each front that has so many.
struct Step {
  TileRange diagonal, transformed;
  Index largest_tile = 0;
  Products updated;
};

// Fronts of one depth that are factored together.
struct Batch {
  FrontRange fronts;
  std::vector<Step> steps;
  Products contributed;
};

// The fronts of one depth, and their rows in runs of kRowsOfSum.
struct SolveLevel {
  FrontRange fronts;
  TileRange updates, pivots;
  double mean_pivots, mean_updates;  // over the pivots
  // A team that solves with a whole front should be made for one with this many entries. It is 0 if they are too large.
  double front_entries;
};

struct ScheduleRules {
  std::optional<double> library_work{};  // A product with this many multiplications goes to the library.
  std::int64_t free_entries = 1 << 24;   // Contributions may always take this much room.
  double team_entries = 1 << 15;         // One team may solve with a panel this large, or a larger one among very many.
};

struct Schedule {
  // Also gives the fronts' contributions their places.
  Schedule(Fronts& fronts, const ScheduleRules& rules);

  std::vector<Batch> batches;
  std::vector<SolveLevel> levels;
  std::vector<Tile> tiles;
  std::int64_t contribution_entries = 0;  // of one side
  std::int64_t weighted_entries = 0;      // of the largest operand that a library's product needs written out
};

}  // namespace graft::direct
