// The table of ranks and devices, for machines that the suite does not run on.
#include "plugin/summary.hpp"

#include "support.hpp"

namespace test {
namespace {

graft::RankSummary on_gpu(const char* node, int index, const char* identity) {
  graft::RankSummary rank;
  rank.node = node;
  rank.backend = "cuda";
  rank.device = "Some GPU";
  rank.gpu = index;
  rank.identity = identity;
  return rank;
}

TEST_CASE("Ranks share a GPU when its identity is the same, whatever its number", "[placement][serial]") {
  const std::string apart = graft::describe_placement({on_gpu("a", 0, "aa"), on_gpu("a", 0, "bb"), on_gpu("b", 0, "")});
  CHECK(contains(apart, "Some GPU, GPU bb (its device 0)"));
  CHECK(!contains(apart, "warning"));
  CHECK(contains(graft::describe_placement({on_gpu("a", 0, "aa"), on_gpu("a", 0, "bb"), on_gpu("a", 1, "aa")}),
                 "warning: ranks 0, 2 share GPU aa on a"));
  CHECK(contains(graft::describe_placement({on_gpu("a", 1, ""), on_gpu("b", 1, ""), on_gpu("b", 1, "")}),
                 "warning: ranks 1, 2 share GPU 1 on b"));
}

}  // namespace
}  // namespace test
