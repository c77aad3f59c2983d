// Cuts a triangle with narrow levels into strands. kernels/sweep.hpp says what those are.
#pragma once

#include <vector>

#include "backend/kernels/sweep.hpp"
#include "device/mirror.hpp"

namespace graft {

struct Levels;

struct Strands {
  bool empty() const { return start.empty(); }

  std::vector<Bundle> bundles;
  std::vector<Index> start;   // of each strand's bundles
  std::vector<Range> levels;  // that each spans
};

// Whether strands that span these levels, in this order, beat a sweep by levels.
bool strands_pay(const std::vector<Range>& spans);

// None unless they pay.
Strands cut_strands(const Levels& levels, const std::vector<Index>& level_of_node);

}  // namespace graft
