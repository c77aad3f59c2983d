// The order in which sweeps take a matrix's rows, worked out on the host from its pattern.
#pragma once

#include <optional>

#include "precond/strands.hpp"
#include "sparse/csr.hpp"

namespace graft {

enum class Side { lower, upper };

// One triangle's nodes in slots, level after level. The pattern is made of blocks of that size, and a node is a row of
// them. Bundles count a slot for each row.
struct Levels {
  Levels(const HostCsr& pattern, Index size, const std::vector<Index>& diagonal, Side side);

  Index count() const { return static_cast<Index>(level_start.size()) - 1; }
  // Of each row of the node in this slot.
  Index entries(Index slot) const { return (block_start[slot + 1] - block_start[slot]) * size; }

  Side side;
  Index size;
  std::vector<Index> node;         // of each slot
  std::vector<Index> block_start;  // of each slot, and then the total
  std::vector<Index> level_start;
  std::vector<Bundle> bundles;
  Index widest = 0;  // in bundles
  Strands strands;
};

// A row with so many entries gets 1 << this many lanes: enough that each has one batch, up to a whole warp.
Index lane_shift(Index entries);

// What the bundle that begins at this slot of the level waits for first, given where the levels' nodes start.
Index gate_of(const std::vector<Index>& start, Index size, Index level, Index slot);

// How many levels the lower triangle has at least. It takes a step for each.
Index least_levels(const HostCsr& pattern, Index size);

// Whether nodes form so long and thin a chain that one CPU core is much faster, transfers included. Both triangles
// count.
bool forms_chain(std::int64_t levels, std::int64_t blocks, Index size);

// Where each node's diagonal block starts; nothing if one has none, or if the matrix is not square.
std::optional<std::vector<Index>> find_diagonal(const HostCsr& pattern, Index size = 1);

struct Analysis {
  Analysis(const HostCsr& pattern, Index size, std::vector<Index> diagonal);

  std::vector<Index> diagonal;
  Levels lower, upper;

 private:
  Analysis(std::pair<Levels, Levels> both, std::vector<Index>& diagonal);
};

// The same on the device.
struct DeviceLevels {
  Side side = Side::lower;
  Index size = 1;
  std::vector<Index> level_start;
  Index blocks = 0;
  Index widest = 0;
  Buffer<Index> node{}, block_start{};
  Buffer<Bundle> bundles{};
  Buffer<Index> strand_start{};  // and the total; empty unless the bundles are by strands
};

struct DeviceAnalysis {
  Buffer<Index> diagonal;
  DeviceLevels lower, upper;
};

DeviceAnalysis upload(Device& device, const Analysis& analysis);

}  // namespace graft
