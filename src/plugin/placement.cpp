// Which rank has which device.
#include "plugin/summary.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <utility>

namespace graft {
namespace {

// A launcher may show each rank one GPU, which all then call number 0. So the number serves only for want of better.
std::string gpu_of(const RankSummary& rank) {
  return "GPU " + (rank.identity.empty() ? std::to_string(rank.gpu) : rank.identity);
}

std::string device_of(const RankSummary& rank) {
  if (rank.backend.empty())
    return rank.serving_gpu < 0 ? "none" : "the leader's, GPU " + std::to_string(rank.serving_gpu);
  if (rank.gpu < 0) return rank.device;
  return rank.device + ", " + gpu_of(rank) +
         (rank.identity.empty() ? "" : " (its device " + std::to_string(rank.gpu) + ")");
}

std::string range_of(std::size_t first, std::size_t last) {
  return std::to_string(first) + (last > first ? "-" + std::to_string(last) : "");
}

// Such as "0, 2, 4-7", for ranks in rising order.
std::string list_of(const std::vector<std::size_t>& ranks) {
  std::string list;
  for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    list += (first > 0 ? ", " : "") + range_of(ranks[first], ranks[last]);
  }
  return list;
}

}  // namespace

std::string describe_placement(const std::vector<RankSummary>& ranks) {
  if (ranks.size() < 2) return "";
  std::size_t node_width = 4;
  for (const RankSummary& rank : ranks) node_width = std::max(node_width, rank.node.size());
  const int rank_width = std::max(5, 2 * static_cast<int>(std::to_string(ranks.size() - 1).size()) + 1);
  std::ostringstream text;
  const auto row = [&](const std::string& rank, const std::string& node, const std::string& device) {
    text << "  " << std::left << std::setw(rank_width + 2) << rank << std::setw(static_cast<int>(node_width) + 2)
         << node << device << '\n';
  };
  row("ranks", "node", "device");
  std::map<std::string, std::vector<std::size_t>> users;
  std::size_t first_of_row = 0;
  for (std::size_t r = 0; r < ranks.size(); ++r) {
    if (r + 1 == ranks.size() || ranks[r + 1].node != ranks[r].node || device_of(ranks[r + 1]) != device_of(ranks[r]))
      row(range_of(std::exchange(first_of_row, r + 1), r), ranks[r].node, device_of(ranks[r]));
    if (ranks[r].gpu >= 0) users[gpu_of(ranks[r]) + " on " + ranks[r].node].push_back(r);
  }
  for (const auto& [gpu, sharers] : users) {
    if (sharers.size() < 2) continue;
    text << "  warning: ranks " << list_of(sharers) << " share " << gpu << " and take turns on it\n"
         << "      so an iteration can take ten times as long as on one rank. Run one rank for each GPU; or keep "
            "PETSc's own\n"
         << "      types of Mat and Vec behind graft-run, where one rank solves for all\n";
  }
  return text.str();
}

}  // namespace graft
