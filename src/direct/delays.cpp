#include "direct/delays.hpp"

#include <numeric>

namespace graft::direct {

void delay_rows(const std::vector<Index>& rows, Placement& placement) {
  const std::vector<Index>& parent = placement.dissection.parent;
  std::vector<Index>& node_of = placement.dissection.node_of;
  std::vector<std::vector<Index>> found(parent.size());
  std::vector<bool> is_delayed(node_of.size());
  for (const Index row : rows) {
    found[node_of[row]].push_back(row);
    is_delayed[row] = true;
  }
  // Each node passes on its own rows, and the most that one of its children has passed on.
  std::vector<std::vector<Index>> passed_to(parent.size());
  for (std::size_t node = 0; node < parent.size(); ++node) {
    if (parent[node] == Dissection::kNoParent) continue;
    std::vector<Index> passed = std::move(passed_to[node]);
    passed.insert(passed.end(), found[node].begin(), found[node].end());
    for (const Index row : passed) node_of[row] = parent[node];
    if (passed.size() > passed_to[parent[node]].size()) passed_to[parent[node]] = std::move(passed);
  }
  std::vector<Index>& precedence = placement.precedence;
  if (precedence.empty()) {
    precedence.resize(node_of.size());
    std::iota(precedence.begin(), precedence.end(), 0);
  }
  std::stable_partition(precedence.begin(), precedence.end(), [&](Index row) { return !is_delayed[row]; });
}

}  // namespace graft::direct
