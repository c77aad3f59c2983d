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

// Where each row has its diagonal entry; nothing if one has none, or if the matrix is not square.
std::optional<std::vector<Index>> find_diagonal(const HostCsr& pattern);

struct Analysis {
  Analysis(const HostCsr& pattern, std::vector<Index> diagonal);

  // Whether the rows form so long and thin a chain that one CPU core is much faster, transfers included.
  bool is_chain() const;

  std::vector<Index> diagonal;
  Levels lower, upper;

 private:
  Analysis(std::pair<Levels, Levels> both, std::vector<Index>& diagonal);
};

}  // namespace graft
