// An order of rows in which a sweep has few levels.
#include "precond/factor_pattern.hpp"

#include <array>
#include <numeric>

namespace graft {

std::vector<Index> multicolor_order(const HostCsr& pattern, Index size) {
  constexpr unsigned kColours = 64;
  const Index nodes = pattern.rows / size;
  std::vector<std::uint8_t> colour(static_cast<std::size_t>(nodes));
  std::vector<std::uint64_t> taken(colour.size());  // by earlier nodes that refer to this one
  std::array<Index, kColours + 1> start{};
  for (Index node = 0; node < nodes; ++node) {
    const HostIndex* row_start = pattern.row_start + std::int64_t{node} * size;
    std::uint64_t near = taken[node];
    HostIndex e = row_start[0];
    for (; e < row_start[1] && pattern.column[e] / size < node; e += size)
      near |= 1ULL << colour[pattern.column[e] / size];
    colour[node] = static_cast<std::uint8_t>(__builtin_ctzll(~near | 1ULL << (kColours - 1)));
    for (; e < row_start[1]; e += size) taken[pattern.column[e] / size] |= 1ULL << colour[node];
    start[colour[node] + 1] += size;
  }
  std::partial_sum(start.begin(), start.end(), start.begin());
  std::vector<Index> order(static_cast<std::size_t>(pattern.rows));
  for (Index row = 0; row < pattern.rows; ++row) order[start[colour[row / size]]++] = row;
  return order;
}

}  // namespace graft
