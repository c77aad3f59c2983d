#include "mat/direct/analyses.hpp"

#include "petsc/boundary.hpp"

namespace graft {
namespace {

struct Analyses final : Evictable {
  bool evict() override { return latest.use_count() == 1 && latest->leave_device(); }

  std::unordered_map<std::uint64_t, std::weak_ptr<direct::Analysis>> by_pattern;
  std::shared_ptr<direct::Analysis> latest;
};

}  // namespace

std::shared_ptr<direct::Analysis> find_analysis(std::uint64_t pattern_hash) {
  const auto& known = lasting<Analyses>().by_pattern;
  const auto found = known.find(pattern_hash);
  return found == known.end() ? nullptr : found->second.lock();
}

void keep_analysis(std::uint64_t pattern_hash, const std::shared_ptr<direct::Analysis>& analysis) {
  Analyses& all = lasting<Analyses>();
  all.by_pattern[pattern_hash] = all.latest = analysis;
  for (auto one = all.by_pattern.begin(); one != all.by_pattern.end();)
    one = one->second.expired() ? all.by_pattern.erase(one) : std::next(one);
}

void drop_spare_analysis() { lasting<Analyses>().latest.reset(); }

}  // namespace graft
