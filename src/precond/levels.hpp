// The order in which sweeps take a matrix's rows, worked out on the host from its pattern.
#pragma once

#include <optional>

#include "sparse/csr.hpp"

namespace graft {

enum class Side { lower, upper };

// One triangle's rows in slots, level after level.
struct Levels {
  Levels(const HostCsr& pattern, const std::vector<Index>& diagonal, Side side);

  Index count() const { return static_cast<Index>(level_start.size()) - 1; }

  Side side;
  std::vector<Index> row;          // of each slot
  std::vector<Index> entry_start;  // of each slot, and then the total
  std::vector<Index> level_start;
  std::vector<Bundle> bundles;
  Index widest = 0;  // in bundles
};

// What the bundle that begins at this slot of the level waits for first, given where the levels start.
Index gate_of(const std::vector<Index>& start, Index level, Index slot);

// How many levels the lower triangle has at least. It takes a step for each.
Index least_levels(const HostCsr& pattern);

// Whether rows form so long and thin a chain that one CPU core is much faster, transfers included. Both triangles
// count.
bool forms_chain(std::int64_t levels, std::int64_t entries);

// Where each row has its diagonal entry; nothing if one has none, or if the matrix is not square.
std::optional<std::vector<Index>> find_diagonal(const HostCsr& pattern);

struct Analysis {
  Analysis(const HostCsr& pattern, std::vector<Index> diagonal);

  bool is_chain() const;

  std::vector<Index> diagonal;
  Levels lower, upper;

 private:
  Analysis(std::pair<Levels, Levels> both, std::vector<Index>& diagonal);
};

// The same on the device.
struct DeviceLevels {
  Side side = Side::lower;
  std::vector<Index> level_start;
  Index entries = 0;
  Index widest = 0;
  Buffer<Index> row{}, entry_start{};
  Buffer<Bundle> bundles{};
};

struct DeviceAnalysis {
  Buffer<Index> diagonal;
  DeviceLevels lower, upper;
};

DeviceAnalysis upload(Device& device, const Analysis& analysis);

}  // namespace graft
