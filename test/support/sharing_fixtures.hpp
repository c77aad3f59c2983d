// Ranks in groups that share a device.
#pragma once

#include <list>

#include "amg_fixtures.hpp"

namespace test {

// Runs the body with all ranks in one group; with all but the last in one; and in pairs.
inline void with_each_grouping(const std::function<void(int size)>& body) {
  for (int size = ranks(); size >= std::max(2, ranks() - 2); --size) {
    CAPTURE(size);
    const ScopedSetting shares("-graft_share", "1", "0");
    const ScopedSetting groups("-graft_ranks_per_device", std::to_string(size), "0");
    body(size);
  }
}

// Whether the work was done on devices, and on no other than those of the groups' first ranks.
inline bool was_shared(const GraftCounters& cost, int size) {
  const bool works = cost.kernel_launches > 0 || cost.bytes_to_device > 0;
  return anywhere(works) && !anywhere(works && rank() % size != 0);
}

// From words such as "-pc_asm_type basic -sub_pc_type icc".
inline std::list<ScopedOption> scoped_options(const std::string& words) {
  std::list<ScopedOption> all;
  std::istringstream text(words);
  for (std::string name, value; text >> name >> value;) all.emplace_back(name, value);
  return all;
}

}  // namespace test
