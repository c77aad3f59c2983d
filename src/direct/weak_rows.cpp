#include "direct/weak_rows.hpp"

#include <numeric>

#include "device/teams.hpp"

namespace graft::direct {
namespace {

constexpr Index kNoPartner = -1;

// The free neighbour that serves a weak row best. One that costs no delay may be weaker by some orders of magnitude.
Index best_partner(Index row, const SymmetricPattern& pattern, const std::vector<float>& coupling,
                   const std::vector<Index>& node_of, const std::vector<Index>& is_weak,
                   const std::vector<Index>& partner) {
  constexpr float kCostOfDelay = 100;
  Index best = kNoPartner;
  float best_rating = 0;
  for (Index e = pattern.row_start[row]; e < pattern.row_start[row + 1]; ++e) {
    const Index other = pattern.column[e];
    const bool delays = node_of[other] > node_of[row] || (is_weak[other] != 0 && node_of[other] != node_of[row]);
    const float rating = delays ? coupling[e] / kCostOfDelay : coupling[e];
    if (rating > best_rating && other != row && partner[other] == kNoPartner)
      std::tie(best, best_rating) = std::pair(other, rating);
  }
  return best;
}

}  // namespace

std::vector<Index> find_weak_rows(Device& device, const ScaledMatrix& matrix) {
  const Buffer<Index> is_weak(device, matrix.rows());
  const Buffer<Index> any = zeroed<Index>(device);
  for_teams(device, matrix.rows(), matrix.lanes(), FindWeakRows{matrix.view(), is_weak.data(), any.data()});
  return any.fetch(0) == 0 ? std::vector<Index>() : is_weak.fetch();
}

std::vector<Index> delay_weak_rows(Device& device, const ScaledMatrix& matrix, const SymmetricPattern& pattern,
                                   const std::vector<Index>& is_weak, Dissection& dissection) {
  const Buffer<float> weighed(device, pattern.nonzeros());
  for_teams(device, matrix.rows(), matrix.lanes(), WeighCouplings{matrix.view(), weighed.data()});
  const std::vector<float> coupling = weighed.fetch();

  std::vector<Index>& node_of = dissection.node_of;
  std::vector<Index> weak;
  for (Index row = 0; row < pattern.rows(); ++row) {
    if (is_weak[row] != 0) weak.push_back(row);
  }
  // Rows that are eliminated early have the fewest neighbours before them, and so choose first.
  std::stable_sort(weak.begin(), weak.end(), [&](Index a, Index b) { return node_of[a] < node_of[b]; });
  std::vector<Index> partner(pattern.rows(), kNoPartner);
  // Pairs of weak rows come first in a front, so that no tile's end parts one. Then come strong rows, and then the
  // rest.
  std::vector<Index> precedence;
  std::vector<Index> last;
  for (const Index row : weak) {
    if (partner[row] != kNoPartner) continue;
    const Index other = best_partner(row, pattern, coupling, node_of, is_weak, partner);
    partner[row] = row;
    if (other != kNoPartner) {
      partner[other] = row;
      node_of[row] = greatest(node_of[row], node_of[other]);
    }
    if (other == kNoPartner || is_weak[other] == 0) {
      last.push_back(row);
      continue;
    }
    node_of[other] = node_of[row];
    precedence.insert(precedence.end(), {row, other});
  }
  for (Index row = 0; row < pattern.rows(); ++row) {
    if (is_weak[row] == 0) precedence.push_back(row);
  }
  precedence.insert(precedence.end(), last.begin(), last.end());
  return precedence;
}

}  // namespace graft::direct
